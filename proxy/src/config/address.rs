//! Hosts and ports.

use std::fmt;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;
use shapegate_policy::Mistake;

/// A host and a port. The host is in lower case, and an IPv6 address has no brackets.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

impl Address {
    /// Reads `host`, `host:port` or `[v6]:port`.
    pub fn parse(text: &str, default_port: u16) -> Option<Self> {
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !text.ends_with(']') => (host, port.parse().ok()?),
            _ => (text, default_port),
        };
        let host = host.trim_matches(['[', ']']).to_lowercase();
        is_host(&host).then_some(Self { host, port })
    }
}

impl From<SocketAddr> for Address {
    fn from(address: SocketAddr) -> Self {
        Self {
            host: address.ip().to_string(),
            port: address.port(),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') {
            write!(f, "[{host}]:{port}")
        } else {
            write!(f, "{host}:{port}")
        }
    }
}

pub(super) fn is_host(text: &str) -> bool {
    let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_');
    (!text.is_empty() && text.chars().all(is_name)) || text.parse::<IpAddr>().is_ok()
}

/// An address to listen on, such as 127.0.0.1:27100. A port alone is on 127.0.0.1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(!try_from, with = "String")]
pub struct Listen(pub SocketAddr);

impl FromStr for Listen {
    type Err = Mistake;

    fn from_str(text: &str) -> Result<Self, Mistake> {
        let on_loopback = text.parse::<u16>().map(|port| format!("127.0.0.1:{port}"));
        let addresses = on_loopback.as_deref().unwrap_or(text).to_socket_addrs();
        let address = addresses
            .ok()
            .and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
        address.map(Self).ok_or_else(|| {
            Mistake::new(format!(
                "`{text}` is not an address to listen on, such as 127.0.0.1:27100"
            ))
        })
    }
}

impl TryFrom<String> for Listen {
    type Error = Mistake;

    fn try_from(text: String) -> Result<Self, Mistake> {
        text.parse()
    }
}
