//! A child process that listens, and what Linux says that it has used.

use std::fs::{self, File};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

/// It runs until this is dropped.
pub struct Process {
    child: Child,
    log: NamedTempFile,
}

impl Process {
    /// Returns once `address` takes connections.
    pub fn start(command: &mut Command, address: SocketAddr) -> Result<Self> {
        let log = NamedTempFile::new()?;
        let child = (command.stdout(Stdio::null()).stderr(File::create(&log)?))
            .spawn()
            .with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let mut process = Self { child, log };
        let deadline = Instant::now() + Duration::from_secs(30);
        while TcpStream::connect(address).is_err() {
            let is_starting = process.child.try_wait()?.is_none() && Instant::now() < deadline;
            ensure!(
                is_starting,
                "{command:?} failed:\n{}",
                fs::read_to_string(&process.log)?
            );
            std::thread::sleep(Duration::from_micros(500));
        }
        Ok(process)
    }

    /// User and system time of all its threads, by the scheduler's own nanosecond count.
    pub fn cpu_time(&self) -> Result<Duration> {
        let of_thread = |thread: fs::DirEntry| {
            let counts = fs::read_to_string(thread.path().join("schedstat")).ok()?;
            counts.split(' ').next()?.parse::<u64>().ok()
        };
        let threads = fs::read_dir(format!("/proc/{}/task", self.child.id()))?;
        Ok(Duration::from_nanos(
            threads.flatten().filter_map(of_thread).sum(),
        ))
    }

    /// The most that has been resident.
    pub fn peak_mib(&self) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        let kib = line.context("no VmHWM")?.trim_end_matches("kB").trim();
        Ok(kib.parse::<f64>()? / 1024.0)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?)
}
