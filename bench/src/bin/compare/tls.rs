//! TLS on both sides of a proxy, between a load and an engine that speak none.

use std::net::SocketAddr;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use shapegate_bench::workload::Engine;
use tempfile::NamedTempFile;

use crate::haproxy::{self, Side};
use crate::process::{Process, free_address};

/// A certificate for loopback, and the adapters that have been put around proxies.
pub struct Tls {
    pub certificate: NamedTempFile,
    adapters: Vec<Process>,
}

impl Tls {
    pub fn new() -> Result<Self> {
        let certificate = NamedTempFile::new()?;
        let request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=bench \
                       -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -keyout -";
        let output = Command::new("openssl").args(request.split(' ')).output();
        let output = output.context("cannot run openssl")?;
        ensure!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        std::fs::write(&certificate, output.stdout)?;
        Ok(Self {
            certificate,
            adapters: Vec::new(),
        })
    }

    /// An address that takes TLS for a server that does not.
    pub fn in_front_of(&mut self, engine: Engine, server: SocketAddr) -> Result<SocketAddr> {
        let address = free_address()?;
        self.adapters
            .push(haproxy::start(engine, self.side(address), server.into())?);
        Ok(address)
    }

    /// An address that takes plain connections for a server that wants TLS.
    pub fn tunnel_to(&mut self, engine: Engine, server: SocketAddr) -> Result<SocketAddr> {
        let address = free_address()?;
        self.adapters
            .push(haproxy::start(engine, address.into(), self.side(server))?);
        Ok(address)
    }

    pub fn side(&self, address: SocketAddr) -> Side<'_> {
        Side {
            address,
            certificate: Some(self.certificate.path()),
        }
    }
}
