//! One gateway process in front of every part.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tempfile::TempDir;

use crate::Part;

const START_TIMEOUT: Duration = Duration::from_secs(60);
const SETTLE_TIMEOUT: Duration = Duration::from_secs(10);

/// The gateway, enforcing each part's map until this is dropped.
pub struct Gateway {
    /// Where each part's application connects, in the order of the parts.
    pub listeners: Vec<String>,
    pub admin: String,
    process: Child,
    folder: TempDir,
}

impl Gateway {
    pub fn start(binary: &Path, parts: &[Box<dyn Part>]) -> Result<Self> {
        let mut listeners = free_addresses(parts.len() + 1)?;
        let admin = listeners.pop().context("no address")?;
        let upstreams = parts.iter().zip(&listeners).map(|(part, listen)| {
            json!({
                "upstream": part.upstream(),
                "listen": listen,
                "mode": "enforce",
                "map": shapegate_tests::root().join(part.map()),
            })
        });
        let config = json!({"version": 1, "admin": admin, "upstreams": Vec::from_iter(upstreams)});

        let folder = tempfile::tempdir()?;
        let config_file = folder.path().join("shapegate.yaml");
        fs::write(&config_file, format!("{config:#}"))?;
        let process = Command::new(binary)
            .args(["serve", "--config"])
            .arg(config_file)
            // The secret for hot keys goes there, and not into the reader's home.
            .env("XDG_STATE_HOME", folder.path())
            .stdout(Stdio::null())
            .stderr(File::create(folder.path().join("log"))?)
            .spawn()?;
        let mut gateway = Self {
            listeners,
            admin,
            process,
            folder,
        };
        gateway.wait_until_ready()?;
        Ok(gateway)
    }

    /// The body of an admin page.
    pub fn get(&self, path: &str) -> Result<String> {
        let mut stream = TcpStream::connect(&self.admin)?;
        let request = format!("GET {path} HTTP/1.0\r\nHost: {}\r\n\r\n", self.admin);
        stream.write_all(request.as_bytes())?;
        let mut response = String::new();
        stream.read_to_string(&mut response)?;
        let (head, body) = response.split_once("\r\n\r\n").context("no HTTP answer")?;
        ensure!(head.split(' ').nth(1) == Some("200"), "{path}: {head}");
        Ok(body.to_owned())
    }

    /// `/metrics`, once the gateway has found each part's hot key. It looks once a second.
    pub fn settled_metrics(&self) -> Result<String> {
        let deadline = Instant::now() + SETTLE_TIMEOUT;
        loop {
            let metrics = self.get("/metrics")?;
            let hot_keys = metrics.matches("rule=\"hot-key\"").count();
            if hot_keys >= self.listeners.len() || Instant::now() > deadline {
                return Ok(metrics);
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    fn wait_until_ready(&mut self) -> Result<()> {
        let deadline = Instant::now() + START_TIMEOUT;
        while self.get("/readyz").is_err() {
            ensure!(
                self.process.try_wait()?.is_none() && Instant::now() < deadline,
                "the gateway did not start:\n{}",
                fs::read_to_string(self.folder.path().join("log"))?
            );
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn free_addresses(count: usize) -> Result<Vec<String>> {
    // All are held at once, so that they differ.
    let held = (0..count).map(|_| TcpListener::bind("127.0.0.1:0"));
    let held = held.collect::<Result<Vec<_>, _>>()?;
    held.iter()
        .map(|listener| Ok(listener.local_addr()?.to_string()))
        .collect()
}
