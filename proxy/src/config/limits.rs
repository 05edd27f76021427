use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use shapegate_policy::Mistake;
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

impl Limits {
    /// Elsewhere zero often means no limit. Here it would turn every client away.
    pub(super) fn check(&self) -> Result<(), Mistake> {
        let zeros = [
            ("connections", self.connections == 0),
            ("buffered_bytes", self.buffered_bytes.0 == 0),
            ("shapes", self.shapes == 0),
            ("connect_timeout", self.connect_timeout.0.is_zero()),
            ("handshake_timeout", self.handshake_timeout.0.is_zero()),
            ("message_timeout", self.message_timeout.0.is_zero()),
        ];
        let Some((key, _)) = zeros.into_iter().find(|(_, is_zero)| *is_zero) else {
            return Ok(());
        };
        let message = format!("`{key}` must be above zero: no limit can be turned off");
        Err(Mistake::new(message).near(key))
    }
}
