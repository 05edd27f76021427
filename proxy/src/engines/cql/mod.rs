//! Cassandra and ScyllaDB: one address for any node, and where it can be had, one for each.

mod seeds;

use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4, TcpListener};
use std::rc::Rc;
use std::sync::{Arc, OnceLock, Weak};

use anyhow::Context;
use ring::digest::{SHA256, digest};
use shapegate_cql::{Cluster, CqlSession, Doors, Topology, Worker};

use crate::config::{Address, UpstreamConfig};
use crate::net::Stream;
use crate::relay::relay;
use crate::server::{Client, Upstream};
use seeds::{Seeds, resolve};

/// The gateway as the drivers of one cluster see it.
struct Front {
    upstream: Arc<Upstream>,
    seeds: Seeds,
    /// Set as soon as the port is known, which may be the system's choice.
    cluster: OnceLock<Arc<Cluster>>,
}

/// Starts listening, and returns the contact point.
pub(super) async fn start(upstream: &Arc<Upstream>) -> anyhow::Result<String> {
    let config = &upstream.config;
    let per_node = can_open_doors(config);
    let known = resolve(&config.upstream.hosts).await;
    let public_ip = match per_node {
        true => config.listen_address().ip(),
        false => {
            let advertised = config.advertised(0);
            let found = resolve(std::slice::from_ref(&advertised)).await;
            let ips = found.iter().map(|(address, _)| address.ip());
            let context = || {
                format!(
                    "cannot resolve {}, which CQL must give drivers as an IP",
                    advertised.host
                )
            };
            ips.min_by_key(|ip| ip.is_ipv6()).with_context(context)?
        }
    };

    let seeds = Seeds::new(config.upstream.hosts.clone(), !per_node);
    let front = Arc::new(Front {
        upstream: Arc::clone(upstream),
        seeds,
        cluster: OnceLock::new(),
    });
    let port = front.listen(config.listen_address(), None)?.port();
    let topology = match per_node {
        true => Topology::PerNode(front.doors(port, known)),
        false => Topology::OneNode {
            address: (public_ip, port).into(),
            host_id: host_id(config),
        },
    };
    front.cluster.get_or_init(|| Cluster::new(topology));
    Ok(config.advertised(port).to_string())
}

impl Front {
    /// Listens for clients of one node, or else of any.
    fn listen(
        self: &Arc<Self>,
        address: SocketAddr,
        node: Option<Address>,
    ) -> anyhow::Result<SocketAddr> {
        let front = Arc::clone(self);
        self.upstream.listen(address, move |client| {
            Arc::clone(&front).serve(client, node.clone())
        })
    }

    async fn serve(self: Arc<Self>, client: Client, node: Option<Address>) {
        let Some(server) = self.dial(node).await else {
            return client.stream.reset();
        };
        let cluster = Arc::clone(self.cluster.wait());
        let worker = self
            .upstream
            .on_this_thread(|gate| Worker::new(cluster, Rc::new(gate)));
        relay(client, server, CqlSession::new(worker));
    }

    async fn dial(&self, node: Option<Address>) -> Option<Stream> {
        match node {
            Some(node) => self.upstream.dial(&node).await.ok(),
            None => self.seeds.dial(&self.upstream).await,
        }
    }

    /// The doors of the `known` nodes open at once, so that drivers find them after a restart.
    fn doors(self: &Arc<Self>, port: u16, known: Vec<(SocketAddr, Address)>) -> Doors {
        let nodes: Vec<_> = known.iter().map(|(node, _)| *node).collect();
        let front = Arc::downgrade(self);
        let listen = move |door: SocketAddrV4, node: SocketAddr| {
            let named = known.iter().find(|(address, _)| *address == node);
            let node = named.map_or_else(|| node.into(), |(_, name)| name.clone());
            if let Some(Err(error)) =
                Weak::upgrade(&front).map(|front| front.listen(door.into(), Some(node)))
            {
                tracing::error!("a node cannot be reached through the gateway: {error:#}");
            }
        };
        let doors = Doors::new(self.upstream.config.upstream.hosts[0].port, port, listen);
        for node in nodes {
            doors.open(node);
        }
        doors
    }
}

/// Doors need drivers on this machine, no certificate to match them, and a system on which all of
/// 127.0.0.0/8 is loopback, which macOS is not.
fn can_open_doors(config: &UpstreamConfig) -> bool {
    config.listen_address().ip().is_loopback()
        && config.advertise.is_none()
        && config.tls.is_none()
        && TcpListener::bind((Ipv4Addr::new(127, 1, 0, 1), 0)).is_ok()
}

/// A UUID that is the same after a restart, and on every replica behind the advertised name.
fn host_id(config: &UpstreamConfig) -> [u8; 16] {
    let name = config
        .advertised(config.listen_address().port())
        .to_string();
    let mut id = [0; 16];
    id.copy_from_slice(&digest(&SHA256, name.as_bytes()).as_ref()[..16]);
    // The bits of version 4, as the servers' own ids have.
    (id[6], id[8]) = (id[6] & 0x0F | 0x40, id[8] & 0x3F | 0x80);
    id
}
