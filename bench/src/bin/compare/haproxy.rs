//! HAProxy with one thread and no log: the yardstick, and the other end of TLS.

use std::fs;
use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use shapegate_bench::workload::Engine;
use tempfile::NamedTempFile;

use crate::process::Process;

/// One side of a proxy.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub address: SocketAddr,
    /// For TLS: a file with a certificate and its key, which is also the authority to trust.
    pub certificate: Option<&'a Path>,
}

impl From<SocketAddr> for Side<'_> {
    fn from(address: SocketAddr) -> Self {
        Self {
            address,
            certificate: None,
        }
    }
}

pub fn start(engine: Engine, listen: Side, upstream: Side) -> Result<Process> {
    let mode = if engine == Engine::Dynamodb {
        "http"
    } else {
        "tcp"
    };
    let side = |side: Side, option: &str| match side.certificate {
        Some(file) => format!("{} ssl {option} {}", side.address, file.display()),
        None => side.address.to_string(),
    };
    let (bind, server) = (side(listen, "crt"), side(upstream, "ca-file"));
    let config = NamedTempFile::new()?;
    let text = format!(
        "global
             nbthread 1
             maxconn 4000
         listen bench
             mode {mode}
             timeout connect 1m
             timeout client 1m
             timeout server 1m
             bind {bind}
             server engine {server}\n"
    );
    fs::write(&config, text)?;
    Process::start(
        Command::new("haproxy").arg("-f").arg(config.path()),
        listen.address,
    )
}
