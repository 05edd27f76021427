//! What to serve, from flags or from a file. Doc comments here become the JSON Schema's.

mod address;
mod limits;
mod source;
mod url;

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Context;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use shapegate_policy::yaml::Source;
use shapegate_policy::{Mistake, Policy};

pub use address::{Address, Listen};
pub use limits::Limits;
pub use source::ConfigSource;
pub use url::{Scheme, UpstreamUrl};

use crate::engines;
use crate::engines::dynamodb::DynamodbConfig;
use crate::engines::mongodb::MongodbConfig;

const VERSION: u32 = 1;

/// A shapegate configuration. Paths are relative to this file.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "shapegate configuration")]
pub struct Config {
    /// The version of this format.
    #[schemars(range(min = 1, max = 1))]
    version: u32,
    /// Where metrics and the status page are served. The default is 127.0.0.1:9464.
    pub admin: Option<Listen>,
    /// A file with the token that the status page and the API ask for.
    #[serde(default, deserialize_with = "not_blank")]
    pub admin_token_file: Option<PathBuf>,
    /// Threads that relay traffic. The default is one per core, up to 4.
    pub threads: Option<NonZeroUsize>,
    #[serde(default)]
    pub limits: Limits,
    /// The databases to stand in front of.
    pub upstreams: Vec<UpstreamConfig>,
}

/// One database, and the gateway's door to it.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpstreamConfig {
    /// What logs and metrics call it. The default is its engine and its listening port.
    pub name: Option<String>,
    pub upstream: UpstreamUrl,
    pub mode: Mode,
    /// Where applications connect. The default is 127.0.0.1, on a port by engine.
    pub listen: Option<Listen>,
    /// The host name or IP that applications know the gateway by.
    pub advertise: Option<String>,
    /// The access map.
    #[serde(default, deserialize_with = "not_blank")]
    pub map: Option<PathBuf>,
    /// A file to add shapes, plans and counts to, for `learn`, `check` and `report`.
    pub record: Option<PathBuf>,
    /// TLS between applications and the gateway.
    #[serde(default, deserialize_with = "not_blank")]
    pub tls: Option<ListenerTls>,
    /// TLS between the gateway and the database. `{}` turns it on with the system's roots.
    #[serde(default, deserialize_with = "not_blank")]
    pub upstream_tls: Option<UpstreamTls>,
    #[serde(default)]
    pub mongodb: MongodbConfig,
    #[serde(default)]
    pub dynamodb: DynamodbConfig,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Deny nothing, and count what enforce would deny.
    #[serde(alias = "Observe", alias = "OBSERVE")]
    Observe,
    /// Deny what breaks a rule.
    #[serde(alias = "Enforce", alias = "ENFORCE")]
    Enforce,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListenerTls {
    /// The gateway's certificate chain, in PEM.
    pub cert: PathBuf,
    /// Its private key, in PEM.
    pub key: PathBuf,
    /// With this, applications must present a certificate that one of these authorities signed.
    #[serde(default, deserialize_with = "not_blank")]
    pub client_ca: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpstreamTls {
    /// The authorities that sign the database's certificates. The default is the system's.
    #[serde(default, deserialize_with = "not_blank")]
    pub ca: Option<PathBuf>,
    /// A certificate chain to present to the database, in PEM.
    pub cert: Option<PathBuf>,
    /// Its private key, in PEM.
    pub key: Option<PathBuf>,
    /// The name that the database's certificates must have, if it is not the host that is dialled.
    pub server_name: Option<String>,
}

impl Config {
    pub fn of(upstream: UpstreamConfig) -> Result<Self, Mistake> {
        upstream.check()?;
        Ok(Self {
            version: VERSION,
            admin: None,
            admin_token_file: None,
            threads: None,
            limits: Limits::default(),
            upstreams: vec![upstream],
        })
    }

    pub fn admin_address(&self) -> SocketAddr {
        self.admin
            .map_or((Ipv4Addr::LOCALHOST, 9464).into(), |admin| admin.0)
    }
}

impl UpstreamConfig {
    pub fn new(upstream: UpstreamUrl, mode: Mode) -> Self {
        Self {
            name: None,
            upstream,
            mode,
            listen: None,
            advertise: None,
            map: None,
            record: None,
            tls: None,
            upstream_tls: None,
            mongodb: MongodbConfig::default(),
            dynamodb: DynamodbConfig::default(),
        }
    }

    pub fn name(&self) -> String {
        let by_port = || {
            format!(
                "{}:{}",
                self.upstream.scheme.engine(),
                self.listen_address().port()
            )
        };
        self.name.clone().unwrap_or_else(by_port)
    }

    pub fn listen_address(&self) -> SocketAddr {
        let default = (Ipv4Addr::LOCALHOST, self.upstream.scheme.listen_port());
        self.listen.map_or(default.into(), |listen| listen.0)
    }

    /// The address that applications are told, for a listener on `port`.
    pub fn advertised(&self, port: u16) -> Address {
        let host = self
            .advertise
            .clone()
            .unwrap_or_else(|| self.listen_address().ip().to_string());
        Address {
            host: host.to_lowercase(),
            port,
        }
    }

    /// The files that a reload reads again.
    pub fn files_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let listener = (self.tls.iter_mut()).flat_map(|tls| {
            [
                Some(&mut tls.cert),
                Some(&mut tls.key),
                tls.client_ca.as_mut(),
            ]
        });
        let upstream = (self.upstream_tls.iter_mut())
            .flat_map(|tls| [tls.ca.as_mut(), tls.cert.as_mut(), tls.key.as_mut()]);
        let others = [self.map.as_mut(), self.dynamodb.resign_keys.as_mut()];
        listener.chain(upstream).chain(others).flatten()
    }

    fn check(&self) -> Result<(), Mistake> {
        let listen = self.listen_address();
        if listen.ip().is_unspecified() && self.advertise.is_none() {
            let message = format!(
                "listening on {listen} needs --advertise (`advertise` in a configuration): \
                 the host name or IP that applications know the gateway by"
            );
            return Err(Mistake::new(message).near("listen"));
        }
        if self
            .advertise
            .as_deref()
            .is_some_and(|host| !address::is_host(host))
        {
            let message = "`advertise` is a host name or an IP, with no port";
            return Err(Mistake::new(message).near("advertise"));
        }
        if self
            .upstream_tls
            .as_ref()
            .is_some_and(|tls| tls.cert.is_some() != tls.key.is_some())
        {
            return Err(Mistake::new("`cert` and `key` go together").near("upstream_tls"));
        }
        if self.upstream.scheme.engine() != "mongodb" && self.mongodb != MongodbConfig::default() {
            let message = "only a MongoDB upstream has a `mongodb` section";
            return Err(Mistake::new(message).near("mongodb:"));
        }
        self.dynamodb.check(&self.upstream)
    }
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Observe => "observe",
            Self::Enforce => "enforce",
        }
    }
}

/// For a key whose absence lowers a guard. A template that left it blank did not mean that.
fn not_blank<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    let blank = || serde::de::Error::custom("this key has no value: give it one, or remove it");
    Option::deserialize(deserializer)?
        .ok_or_else(blank)
        .map(Some)
}

/// Reads an access map.
pub fn read_map(path: &Path) -> anyhow::Result<Policy> {
    let (name, text) = (path.display().to_string(), read_text(path)?);
    Ok(Policy::parse(
        Source::new(&name, &text),
        engines::NOTATIONS,
    )?)
}

pub fn read_text(path: &Path) -> anyhow::Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}
