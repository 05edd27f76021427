//! Keeps drivers behind the gateway: no list of nodes and no event holds a real address.

mod doors;
mod rows;

use std::net::{IpAddr, SocketAddr};

pub use doors::Doors;
pub use rows::{Listing, Rewrite};

use crate::wire::{Reader, WireError, Writer};

/// What drivers are told of the cluster.
pub enum Topology {
    /// Each node has a loopback address of its own, so drivers still route by token.
    PerNode(Doors),
    /// The cluster is one node at this address, and the gateway spreads the connections.
    OneNode {
        address: SocketAddr,
        host_id: [u8; 16],
    },
}

impl Topology {
    /// Rewrites what follows the type of a `STATUS_CHANGE` or `TOPOLOGY_CHANGE` event.
    /// `None` if drivers are not to hear of it.
    pub(crate) fn node_event(
        &self,
        kind: &str,
        mut event: Reader,
    ) -> Result<Option<Vec<u8>>, WireError> {
        let Self::PerNode(doors) = self else {
            return Ok(None);
        };
        let change = event.string()?;
        let length = event.byte()?;
        let ip =
            read_ip(event.take(length.into())?).ok_or(WireError::Malformed("a strange address"))?;
        let door = doors.open(SocketAddr::new(ip, event.int()? as u16));
        let mut body = Writer::default();
        body.string(kind)
            .string(change)
            .raw(&[4])
            .raw(&door.ip().octets())
            .int(door.port().into());
        Ok(Some(body.0))
    }

    /// A request's body with the real addresses in place of the doors that are bound at `offsets`.
    pub(crate) fn with_real_addresses(&self, body: &[u8], offsets: &[usize]) -> Vec<u8> {
        const DOOR_LENGTH: [u8; 4] = 4i32.to_be_bytes();
        let Self::PerNode(doors) = self else {
            return body.to_vec();
        };
        let (mut restored, mut copied) = (Writer::default(), 0);
        for &offset in offsets {
            let real = body
                .get(copied..offset)
                .and_then(|before| before.strip_suffix(&DOOR_LENGTH))
                .zip(
                    body.get(offset..offset + 4)
                        .and_then(read_ip)
                        .and_then(|door| doors.behind(door)),
                );
            if let Some((before, real)) = real {
                restored.raw(before).long_bytes(&ip_bytes(real));
                copied = offset + 4;
            }
        }
        restored.raw(&body[copied..]);
        restored.0
    }
}

fn read_ip(bytes: &[u8]) -> Option<IpAddr> {
    let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from))
        .ok()
}

fn ip_bytes(ip: IpAddr) -> Vec<u8> {
    match ip {
        IpAddr::V4(ip) => ip.octets().into(),
        IpAddr::V6(ip) => ip.octets().into(),
    }
}
