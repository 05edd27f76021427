//! `SUPPORTED` and `STARTUP`: client and server agree only on what the gateway can follow.

use crate::topology::Topology;
use crate::wire::{Compression, Reader, Version, WireError, Writer};

/// ScyllaDB's extensions that change no message that the gateway reads.
const HARMLESS: &[&str] = &["SCYLLA_LWT_ADD_METADATA_MARK", "SCYLLA_RATE_LIMIT_ERROR"];

/// Those that tell which shard or node is behind a connection. The shard-aware ports are not
/// among them: they choose a shard by the client's source port, which the gateway hides.
const ABOUT_THE_NODE: &[&str] = &[
    "SCYLLA_HOST_ID",
    "SCYLLA_NR_SHARDS",
    "SCYLLA_PARTITIONER",
    "SCYLLA_SHARD",
    "SCYLLA_SHARDING_ALGORITHM",
    "SCYLLA_SHARDING_IGNORE_MSB",
    "TABLETS_ROUTING_V1",
];

/// A client's `STARTUP`, without the extensions that it may not have.
pub struct Startup {
    pub compression: Option<Compression>,
    pub body: Vec<u8>,
}

impl Startup {
    pub fn read(body: &[u8], topology: &Topology) -> Result<Self, WireError> {
        let mut reader = Reader::new(body);
        let (mut kept, mut compression) = (Vec::new(), None);
        for _ in 0..reader.short()? {
            let (name, value) = (reader.string()?, reader.string()?);
            // Cassandra folds case by Unicode's rules, and picks any one of two equal names.
            let is_compression = name.eq_ignore_ascii_case("COMPRESSION");
            if !name.is_ascii() || (is_compression && compression.is_some()) {
                return Err(WireError::Malformed("an ambiguous option"));
            }
            if is_compression {
                compression = Some(
                    Compression::named(value)
                        .ok_or(WireError::Malformed("an unknown compression"))?,
                );
            }
            if may_pass(name, topology) {
                kept.push((name, value));
            }
        }
        let mut body = Writer::default();
        kept.iter()
            .fold(body.short(kept.len() as u16), |body, (name, value)| {
                body.string(name).string(value)
            });
        Ok(Self {
            compression,
            body: body.0,
        })
    }
}

/// The body of a `SUPPORTED`, without what the gateway does not support.
pub fn supported(mut reader: Reader, topology: &Topology) -> Result<Vec<u8>, WireError> {
    let mut kept = Vec::new();
    for _ in 0..reader.short()? {
        let (name, mut values) = (reader.string()?, reader.strings()?);
        values.retain(|value| match name {
            "COMPRESSION" => Compression::named(value).is_some(),
            "PROTOCOL_VERSIONS" => {
                let number = value
                    .split('/')
                    .next()
                    .and_then(|number| number.parse().ok());
                number.and_then(Version::of_request).is_some()
            }
            _ => true,
        });
        if may_pass(name, topology) {
            kept.push((name, values));
        }
    }
    let mut body = Writer::default();
    kept.iter()
        .fold(body.short(kept.len() as u16), |body, (name, values)| {
            body.string(name).strings(values)
        });
    Ok(body.0)
}

fn may_pass(option: &str, topology: &Topology) -> bool {
    let is_extension = option.starts_with("SCYLLA_") || option.starts_with("TABLETS_");
    !is_extension
        || HARMLESS.contains(&option)
        || (ABOUT_THE_NODE.contains(&option) && matches!(topology, Topology::PerNode(_)))
}
