use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use shapegate_policy::units::{Size, Time};

/// Caps and timeouts, for the whole process.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Client connections. The default is 20,000.
    pub connections: usize,
    /// Memory for messages over 64 KiB: half for requests, half for replies. The default is 512MB.
    pub buffered_bytes: Size,
    /// Shapes that are counted one by one, for each upstream. The default is 10,000.
    pub shapes: usize,
    /// For reaching the database, TLS included. The default is 5s.
    pub connect_timeout: Time,
    /// For a new client's first exchange, TLS included. The default is 30s.
    pub handshake_timeout: Time,
    /// For each 64 KiB of a message that has begun. The default is 30s.
    pub message_timeout: Time,
    /// How long to go on serving after SIGTERM, while not ready. The default is 0s.
    pub drain_delay: Time,
    /// How long requests in flight then get to finish. The default is 20s.
    pub drain_timeout: Time,
}

impl Default for Limits {
    fn default() -> Self {
        let seconds = |seconds| Time(Duration::from_secs(seconds));
        Self {
            connections: 20_000,
            buffered_bytes: Size(512 << 20),
            shapes: 10_000,
            connect_timeout: seconds(5),
            handshake_timeout: seconds(30),
            message_timeout: seconds(30),
            drain_delay: seconds(0),
            drain_timeout: seconds(20),
        }
    }
}
