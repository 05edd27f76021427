//! What a protocol reads from one reply.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// How one request ended.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outcome {
    /// From the request's arrival to the end of its reply. `None` where that says nothing about
    /// the query: a request with no reply, or a long poll.
    pub latency: Option<Duration>,
    /// Rows returned or changed.
    pub rows: u64,
    /// Rows on the earlier pages of the same read, where the protocol can tell.
    pub earlier_rows: u64,
    pub request_bytes: u64,
    pub reply_bytes: u64,
    pub error: Option<ErrorClass>,
    /// The error came of what is stored, as a duplicate key does, and not of the query.
    pub is_conflict: bool,
    /// The server warned of tombstones, or of the size of a batch.
    pub tombstones: bool,
}

/// The kinds of upstream error that call for different responses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ErrorClass {
    Throttled,
    Timeout,
    Unavailable,
    Other,
}

impl ErrorClass {
    pub fn name(self) -> &'static str {
        match self {
            Self::Throttled => "throttled",
            Self::Timeout => "timeout",
            Self::Unavailable => "unavailable",
            Self::Other => "other",
        }
    }
}

/// Capacity that one query consumed, and its price.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Capacity {
    pub direction: Direction,
    pub source: Source,
    pub units: f64,
    pub dollars: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The engine reported it.
    Measured,
    /// The gateway worked it out from sizes.
    Estimated,
}
