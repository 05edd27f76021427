//! The nodes that the upstream's URL names, for a client that any node will do for.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::net::lookup_host;

use crate::config::Address;
use crate::net::Stream;
use crate::server::Upstream;

/// For this long after a failure, a node is tried last.
const SHUNNED_FOR: Duration = Duration::from_secs(5);

pub(super) struct Seeds {
    addresses: Vec<Address>,
    /// Whether connections take turns among the nodes, or all go to the first that answers.
    spreads: bool,
    state: Mutex<State>,
}

struct State {
    first: usize,
    failed_at: Vec<Option<Instant>>,
}

impl Seeds {
    pub fn new(addresses: Vec<Address>, spreads: bool) -> Self {
        let state = Mutex::new(State {
            first: 0,
            failed_at: vec![None; addresses.len()],
        });
        Self {
            addresses,
            spreads,
            state,
        }
    }

    /// Connects to a node, unless none answers.
    pub async fn dial(&self, upstream: &Upstream) -> Option<Stream> {
        for seed in self.order() {
            let dialled = upstream.dial(&self.addresses[seed]).await;
            self.state.lock().failed_at[seed] = dialled.is_err().then(Instant::now);
            if let Ok(stream) = dialled {
                return Some(stream);
            }
        }
        None
    }

    fn order(&self) -> Vec<usize> {
        let mut state = self.state.lock();
        let mut order: Vec<_> = (0..self.addresses.len()).collect();
        order.rotate_left(state.first);
        order.sort_by_key(|seed| {
            state.failed_at[*seed].is_some_and(|at| at.elapsed() < SHUNNED_FOR)
        });
        if self.spreads {
            state.first = (order[0] + 1) % order.len();
        }
        order
    }
}

/// The addresses of these hosts, each with what to dial for it. A name that stands for one node
/// is kept, since its certificate will have that name. Names that do not resolve are left out.
pub(super) async fn resolve(hosts: &[Address]) -> Vec<(SocketAddr, Address)> {
    let mut resolved = Vec::new();
    for host in hosts {
        let found = lookup_host((host.host.as_str(), host.port)).await;
        let found: Vec<_> = found.into_iter().flatten().collect();
        for address in &found {
            let siblings = found
                .iter()
                .filter(|other| other.is_ipv4() == address.is_ipv4());
            let dialled = if siblings.count() == 1 {
                host.clone()
            } else {
                (*address).into()
            };
            resolved.push((*address, dialled));
        }
    }
    resolved
}
