//! What stands between the load and the engine.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use shapegate_bench::workload::{Twist, Warnings, Workload};
use tempfile::TempDir;

use crate::haproxy::Side;
use crate::process::{Process, free_address};
use crate::tls::Tls;
use crate::{gateway, haproxy};

#[derive(Clone, PartialEq)]
pub enum Contender {
    Direct,
    Haproxy,
    BareRelay,
    Gateway(PathBuf, Warnings),
    /// A shell command, with `{listen}` and `{upstream}` where the addresses go.
    Other(String),
}

/// A contender that runs until this is dropped.
pub struct Running {
    pub address: SocketAddr,
    pub process: Option<Process>,
    _files: (TempDir, Option<Tls>),
}

impl Contender {
    pub fn name(&self) -> &str {
        match self {
            Self::Direct => "direct",
            Self::Haproxy => "HAProxy",
            Self::BareRelay => "bare relay",
            Self::Gateway(_, Warnings::On) => "shapegate",
            Self::Gateway(_, Warnings::Off) => "warnings off",
            Self::Other(command) => command.split(' ').next().unwrap_or_default(),
        }
    }

    /// The wide workloads are only for the gateway and its yardstick.
    pub fn takes(&self, workload: &Workload) -> bool {
        workload.target.is_some() || matches!(self, Self::Haproxy | Self::Gateway(_, Warnings::On))
    }

    pub fn start(&self, workload: &Workload, mut upstream: SocketAddr) -> Result<Running> {
        let (engine, folder) = (workload.engine, TempDir::new()?);
        let mut tls = (workload.twist == Some(Twist::Tls))
            .then(Tls::new)
            .transpose()?;
        if let Some(tls) = &mut tls {
            upstream = tls.in_front_of(engine, upstream)?;
        }
        let listen = free_address()?;
        let side = |address| {
            tls.as_ref()
                .map_or(Side::from(address), |tls| tls.side(address))
        };
        let process = match self {
            Self::Direct => None,
            Self::Haproxy => Some(haproxy::start(engine, side(listen), side(upstream))?),
            Self::BareRelay => {
                let mut relay = Command::new(std::env::current_exe()?);
                relay.args(["--relay", &listen.to_string(), &upstream.to_string()]);
                Some(Process::start(&mut relay, listen)?)
            }
            Self::Gateway(binary, warnings) => {
                let sides = [listen, upstream].map(side);
                let config = gateway::config(workload, *warnings, sides, folder.path())?;
                Some(gateway::start(binary, &config, folder.path())?)
            }
            Self::Other(command) => {
                let line = format!("exec {command}")
                    .replace("{listen}", &listen.to_string())
                    .replace("{upstream}", &upstream.to_string());
                Some(Process::start(
                    Command::new("sh").args(["-c", &line]),
                    listen,
                )?)
            }
        };
        let address = match &mut tls {
            Some(tls) => tls.tunnel_to(engine, listen)?,
            None if process.is_some() => listen,
            None => upstream,
        };
        Ok(Running {
            address,
            process,
            _files: (folder, tls),
        })
    }
}
