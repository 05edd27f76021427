//! Which of the gateway's ports leads to which member.
//!
//! Ports count up from the listening one: first the hosts of the upstream's URL in its order, then
//! the members that are only discovered, by name. So they are the same after a restart and on
//! every replica. A port that is live is never given to another member.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::Context;
use parking_lot::Mutex;
use shapegate_mongodb::topology::{self, Topology};

use super::{DEFAULT_PORT, Deployment, MongodbConfig, serve};
use crate::config::Address;
use crate::log;

/// A set has up to 50 members, and over the gateway's life some are replaced.
const MOST_PORTS: u16 = 256;

pub(super) struct Members {
    configured: BTreeMap<Address, u16>,
    /// By each name that a member goes by.
    ports: Mutex<BTreeMap<Address, u16>>,
}

/// The way to one member.
#[derive(Clone)]
pub(super) struct Door {
    pub deployment: Arc<Deployment>,
    pub member: Address,
}

impl Members {
    pub fn new(config: &MongodbConfig) -> anyhow::Result<Self> {
        let entry = |(name, port): (&String, &u16)| {
            let member = Address::parse(name, DEFAULT_PORT);
            Ok((
                member.with_context(|| format!("`members`: `{name}` is not a host:port"))?,
                *port,
            ))
        };
        let configured = config
            .members
            .iter()
            .map(entry)
            .collect::<anyhow::Result<_>>()?;
        Ok(Self {
            configured,
            ports: Mutex::default(),
        })
    }
}

impl Deployment {
    /// Opens the ports of the seeds and of the configured members, and returns those of the seeds.
    pub(super) fn listen_for_seeds(
        self: &Arc<Self>,
        seeds: &[Address],
    ) -> anyhow::Result<Vec<Address>> {
        let mut ports = self.members.ports.lock();
        for member in seeds.iter().chain(self.members.configured.keys()) {
            if !ports.contains_key(member) {
                let port = self
                    .members
                    .configured
                    .get(member)
                    .copied()
                    .or_else(|| self.free_ports(&ports).next());
                ports.insert(
                    member.clone(),
                    self.listen(member, port.context("no port is left for a member")?)?,
                );
            }
        }
        Ok(seeds
            .iter()
            .map(|seed| self.upstream.config.advertised(ports[seed]))
            .collect())
    }

    /// Takes in what some members, each dialled by the address beside it, say of their set.
    pub(super) fn learn(self: &Arc<Self>, reports: &[(&Address, &topology::Members)]) {
        let mut ports = self.members.ports.lock();
        for (dialled, report) in reports {
            let own_name = report
                .me
                .as_deref()
                .and_then(|me| Address::parse(me, DEFAULT_PORT));
            if let Some((name, &port)) = own_name.zip(ports.get(dialled)) {
                ports.entry(name).or_insert(port);
            }
        }
        let named = reports.iter().flat_map(|(_, report)| &report.all);
        let mut members: Vec<_> = named
            .filter_map(|name| Address::parse(name, DEFAULT_PORT))
            .collect();
        members.sort();
        for member in members {
            if !ports.contains_key(&member) {
                let opened = self.listen_on_first_free(&member, &ports);
                ports.extend(opened.map(|port| (member, port)));
            }
        }
    }

    /// A member on an unexpected port is better than one that drivers cannot reach.
    fn listen_on_first_free(
        self: &Arc<Self>,
        member: &Address,
        ports: &BTreeMap<Address, u16>,
    ) -> Option<u16> {
        let upstream = &self.upstream.post.name;
        let port = self.free_ports(ports).find_map(|port| {
            let report = |error: &anyhow::Error| {
                if log::sparingly("member port", 3).is_some() {
                    tracing::warn!(upstream, %member, "{error:#}; trying the next port");
                }
            };
            self.listen(member, port).inspect_err(report).ok()
        })?;
        tracing::info!(upstream, %member, port, "discovered a member");
        Some(port)
    }

    fn free_ports<'a>(
        &'a self,
        ports: &'a BTreeMap<Address, u16>,
    ) -> impl Iterator<Item = u16> + 'a {
        let first = self.upstream.config.listen_address().port();
        // Port zero asks the system for any.
        let candidates = (0..MOST_PORTS)
            .filter_map(move |offset| first.checked_add(if first == 0 { 0 } else { offset }));
        let taken = || ports.values().chain(self.members.configured.values());
        candidates.filter(move |port| {
            ports.len() < MOST_PORTS.into() && taken().all(|taken| taken != port)
        })
    }

    fn listen(self: &Arc<Self>, member: &Address, port: u16) -> anyhow::Result<u16> {
        let address = SocketAddr::new(self.upstream.config.listen_address().ip(), port);
        let door = Door {
            deployment: Arc::clone(self),
            member: member.clone(),
        };
        Ok(self
            .upstream
            .listen(address, move |client| serve(door.clone(), client))?
            .port())
    }
}

impl Topology for Door {
    fn learn(&self, members: &topology::Members) {
        self.deployment.learn(&[(&self.member, members)]);
    }

    fn public_address(&self, member: &str) -> Option<String> {
        let port = *self
            .deployment
            .members
            .ports
            .lock()
            .get(&Address::parse(member, DEFAULT_PORT)?)?;
        Some(self.deployment.upstream.config.advertised(port).to_string())
    }
}
