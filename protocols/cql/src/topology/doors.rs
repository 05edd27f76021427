//! The loopback address that stands for each node.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, SocketAddrV4};

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

/// Past this many, a node is still given its address, but nothing listens there.
const MOST_DOORS: usize = 4096;

/// Translates the nodes' addresses, as a router would.
///
/// A door follows from the node's address alone. So it is the same after a restart and on every
/// replica, and an event that names nothing but an address can be translated too.
pub struct Doors {
    /// The port that the nodes listen on, and the gateway's. Most drivers assume one for all.
    ports: (u16, u16),
    listen: Box<dyn Fn(SocketAddrV4, SocketAddr) + Send + Sync>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    nodes: HashMap<Ipv4Addr, IpAddr>,
    open: HashSet<SocketAddrV4>,
}

impl Doors {
    /// `listen` is called once with each door and its node, before any driver hears of the door.
    pub fn new(
        node_port: u16,
        listen_port: u16,
        listen: impl Fn(SocketAddrV4, SocketAddr) + Send + Sync + 'static,
    ) -> Self {
        Self {
            ports: (node_port, listen_port),
            listen: Box::new(listen),
            state: Mutex::default(),
        }
    }

    /// The node's door, which listens from now on.
    pub fn open(&self, node: SocketAddr) -> SocketAddrV4 {
        let mut state = self.state.lock();
        let real = node.ip().to_canonical();
        let mut hash = crc32fast::hash(&super::ip_bytes(real));
        // Two nodes in sixteen million get the same address. The later one takes the next.
        while state
            .nodes
            .get(&loopback(hash))
            .is_some_and(|taken| *taken != real)
        {
            hash = hash.wrapping_add(1);
        }
        let door = SocketAddrV4::new(loopback(hash), self.port(node.port()));
        if state.open.len() < MOST_DOORS && state.open.insert(door) {
            state.nodes.insert(*door.ip(), real);
            (self.listen)(door, node);
        }
        door
    }

    pub(super) fn behind(&self, door: IpAddr) -> Option<IpAddr> {
        let IpAddr::V4(door) = door else { return None };
        self.state.lock().nodes.get(&door).copied()
    }

    pub(super) fn node_port(&self) -> u16 {
        self.ports.0
    }

    /// The two usual ports trade places, and any other stays as it is.
    pub(super) fn port(&self, port: u16) -> u16 {
        match self.ports {
            (node, listen) if port == node => listen,
            (node, listen) if port == listen => node,
            _ => port,
        }
    }
}

/// An address in 127.1.0.0 to 127.254.255.255, clear of those that people use.
fn loopback(hash: u32) -> Ipv4Addr {
    const CHOICES: u32 = 254 << 16;
    Ipv4Addr::from_bits(Ipv4Addr::new(127, 1, 0, 0).to_bits() + hash % CHOICES)
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_door_opens_once_and_never_moves() {
        let (opened, log) = mpsc::channel();
        let doors = Doors::new(9042, 19042, move |door, node| {
            opened.send((door, node)).unwrap()
        });
        let node = "10.0.0.1:9042".parse().unwrap();
        let door = doors.open(node);
        // Drivers keep this address while gateways are upgraded.
        assert_eq!(door.to_string(), "127.115.15.238:19042");
        assert_eq!(doors.open(node), door);
        assert_eq!(doors.behind((*door.ip()).into()), Some(node.ip()));
        assert_eq!(Vec::from_iter(log.try_iter()), [(door, node)]);
    }

    #[test]
    fn nodes_on_one_host_get_a_port_each() {
        let doors = Doors::new(9042, 9043, |_, _| {});
        let ports = [9042, 9043, 9044].map(|port| doors.open(([10, 0, 0, 1], port).into()).port());
        assert_eq!(ports, [9043, 9042, 9044]);
    }
}
