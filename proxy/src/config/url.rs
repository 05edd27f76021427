//! The URL that names an upstream.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;
use shapegate_policy::Mistake;

use super::Address;

/// The database: mongodb://host:port[,host:port], mongodb+srv://name, cql://host:port[,host:port],
/// dynamodb://REGION, dynamodb+http://host:port or dynamodb+https://host:port.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(!try_from, with = "String")]
pub struct UpstreamUrl {
    pub scheme: Scheme,
    /// At least one. For `dynamodb://` the host is the region, and for `mongodb+srv://` the name.
    pub hosts: Vec<Address>,
    /// Whether the scheme, or the option `tls=true`, asks for TLS.
    pub tls: bool,
    /// What follows the hosts: a database or a keyspace, without its slash.
    pub path: String,
    /// The other `name=value` options. They are the driver's, so they are only printed back.
    pub options: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    Mongodb,
    MongodbSrv,
    Cql,
    DynamodbRegion,
    DynamodbEndpoint,
}

/// Each spelling, with its default port and whether it has TLS.
const SCHEMES: [(&str, Scheme, u16, bool); 6] = [
    ("mongodb", Scheme::Mongodb, 27017, false),
    ("mongodb+srv", Scheme::MongodbSrv, 27017, true),
    ("cql", Scheme::Cql, 9042, false),
    ("dynamodb", Scheme::DynamodbRegion, 443, true),
    ("dynamodb+http", Scheme::DynamodbEndpoint, 80, false),
    ("dynamodb+https", Scheme::DynamodbEndpoint, 443, true),
];

impl Scheme {
    pub fn engine(self) -> &'static str {
        match self {
            Self::Mongodb | Self::MongodbSrv => "mongodb",
            Self::Cql => "cql",
            Self::DynamodbRegion | Self::DynamodbEndpoint => "dynamodb",
        }
    }

    /// Clear of the engine's own ports, so that both can run on one machine.
    pub(super) fn listen_port(self) -> u16 {
        match self {
            Self::Mongodb | Self::MongodbSrv => 27100,
            Self::Cql => 9142,
            Self::DynamodbRegion | Self::DynamodbEndpoint => 8100,
        }
    }
}

impl FromStr for UpstreamUrl {
    type Err = Mistake;

    fn from_str(url: &str) -> Result<Self, Mistake> {
        if url.contains('@') {
            return Err(Mistake::new(
                "the URL holds a user or a password; leave them out, since the gateway passes \
                 each application's own login through",
            ));
        }
        let (name, rest) = url.trim().split_once("://").ok_or_else(|| {
            Mistake::new(format!(
                "`{url}` has no scheme; write it as in mongodb://127.0.0.1:27017"
            ))
        })?;
        let &(_, scheme, port, mut tls) = (SCHEMES.iter())
            .find(|(known, ..)| known.eq_ignore_ascii_case(name))
            .ok_or_else(|| Mistake::unknown("scheme", name, SCHEMES.map(|(known, ..)| known)))?;
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (hosts, path) = rest.split_once('/').unwrap_or((rest, ""));

        let host = |text| {
            Address::parse(text, port).ok_or_else(|| {
                Mistake::new(format!("`{text}` is not a host with an optional port"))
            })
        };
        let hosts = hosts.split(',').map(host).collect::<Result<Vec<_>, _>>()?;
        if hosts.len() > 1 && !matches!(scheme, Scheme::Mongodb | Scheme::Cql) {
            return Err(Mistake::new(format!("{name}:// takes one host")));
        }

        let mut options = Vec::new();
        for option in query.split('&').filter(|option| !option.is_empty()) {
            match option.to_lowercase().as_str() {
                "tls=true" | "ssl=true" => tls = true,
                "tls=false" | "ssl=false" => tls = false,
                other if other.starts_with("tls") || other.starts_with("ssl") => {
                    let name = option.split('=').next().unwrap_or_default();
                    let message =
                        format!("set `upstream_tls` in a configuration, in place of `{name}`");
                    return Err(Mistake::new(message));
                }
                _ => options.push(option.to_owned()),
            }
        }
        Ok(Self {
            scheme,
            hosts,
            tls,
            path: path.to_owned(),
            options,
        })
    }
}

impl TryFrom<String> for UpstreamUrl {
    type Error = Mistake;

    fn try_from(url: String) -> Result<Self, Mistake> {
        url.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_hosts_and_options() {
        let url: UpstreamUrl = "MongoDB://A,[::1]:7/shop?replicaSet=rs0&tls=true"
            .parse()
            .unwrap();
        let hosts: Vec<_> = url.hosts.iter().map(Address::to_string).collect();
        assert_eq!(hosts, ["a:27017", "[::1]:7"]);
        assert_eq!(
            (url.tls, &url.path[..], &url.options[0][..]),
            (true, "shop", "replicaSet=rs0")
        );
    }

    #[test]
    fn a_password_is_refused_and_not_repeated() {
        let mistake = "mongodb://app:hunter2@db"
            .parse::<UpstreamUrl>()
            .unwrap_err();
        assert!(!mistake.message.contains("hunter2"));
    }
}
