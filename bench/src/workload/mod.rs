//! What is sent, and how hard.

pub mod cql;
pub mod dynamodb;
pub mod mongodb;

use std::fmt::Write;

use crate::framing::Framing;

/// A kind of traffic: one row of the results.
pub struct Workload {
    pub name: String,
    pub engine: Engine,
    /// The most CPU per request that the gateway should use, as a multiple of HAProxy's.
    pub target: Option<f64>,
    pub connections: usize,
    /// Requests under way on each connection.
    pub in_flight: usize,
    pub twist: Option<Twist>,
    /// A pattern that is too long to stand in the engine's map.
    pattern: Option<String>,
    script: Box<dyn Fn() -> Script + Send + Sync>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Engine {
    Mongodb,
    Cql,
    Dynamodb,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Twist {
    /// TLS on both sides of the proxy.
    Tls,
    /// A new connection for each request.
    Churn,
    /// The gateway denies each request.
    Denied,
    /// No two requests have one shape.
    NewShapes,
    /// The gateway verifies each request's signature, and replaces it.
    ReSigned,
}

/// Messages, as they go on the wire.
pub struct Script {
    pub framing: Framing,
    /// What each connection starts with.
    pub opening: Vec<Vec<u8>>,
    /// Sent in turn, over and over.
    pub requests: Vec<Vec<u8>>,
}

/// Whether the rules that only warn are on, as they are by default.
#[derive(Clone, Copy, PartialEq)]
pub enum Warnings {
    On,
    Off,
}

impl Workload {
    fn new(
        engine: Engine,
        name: impl AsRef<str>,
        script: impl Fn() -> Script + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: format!("{} {}", engine.name(), name.as_ref()),
            engine,
            target: None,
            connections: 1,
            in_flight: 1,
            twist: None,
            pattern: None,
            script: Box::new(script),
        }
    }

    fn target(mut self, target: f64) -> Self {
        self.target = Some(target);
        self
    }

    fn concurrency(mut self, connections: usize, in_flight: usize) -> Self {
        (self.connections, self.in_flight) = (connections, in_flight);
        self
    }

    fn twist(mut self, twist: Twist) -> Self {
        self.twist = Some(twist);
        self
    }

    pub fn script(&self) -> Script {
        (self.script)()
    }

    /// Whether its name holds one of `parts`, in any case. True if there are none.
    pub fn is_among(&self, parts: &[impl AsRef<str>]) -> bool {
        let name = self.name.to_lowercase();
        parts.is_empty()
            || parts
                .iter()
                .any(|part| name.contains(&part.as_ref().to_lowercase()))
    }

    /// The text of the access map to enforce.
    pub fn map(&self, warnings: Warnings) -> String {
        let mut map = String::from(match self.engine {
            Engine::Mongodb => include_str!("../../maps/mongodb.yaml"),
            Engine::Cql => include_str!("../../maps/cql.yaml"),
            Engine::Dynamodb => include_str!("../../maps/dynamodb.yaml"),
        });
        if let Some(pattern) = &self.pattern {
            let _ = writeln!(map, "  generated: {pattern}");
        }
        if warnings == Warnings::Off {
            map += "rules:\n";
            let rules = "wrong-index inline-literals unbounded-read unbounded-array large-item \
                         fan-out join mass-write weak-consistency hot-key tombstones over-budget";
            map.extend(rules.split(' ').map(|rule| format!("  {rule}: \"off\"\n")));
        }
        map
    }
}

impl Engine {
    pub const ALL: [Self; 3] = [Self::Mongodb, Self::Cql, Self::Dynamodb];

    pub fn name(self) -> &'static str {
        match self {
            Self::Mongodb => "MongoDB",
            Self::Cql => "CQL",
            Self::Dynamodb => "DynamoDB",
        }
    }

    /// What fills an empty database with the data that the workloads read.
    pub fn setup(self) -> Script {
        match self {
            Self::Mongodb => mongodb::setup(),
            Self::Cql => cql::setup(),
            Self::Dynamodb => dynamodb::setup(),
        }
    }

    /// The everyday workloads, which have targets, and then the wide ones.
    pub fn workloads(self) -> Vec<Workload> {
        match self {
            Self::Mongodb => mongodb::workloads(),
            Self::Cql => cql::workloads(),
            Self::Dynamodb => dynamodb::workloads(),
        }
    }
}

/// `length` bytes of words, which compress about as well as prose does.
fn prose(seed: usize, length: usize) -> String {
    let words = "order customer parcel invoice the of was sent late by and refund a gift \
                 to north depot weekly basket review for coupon";
    let words: Vec<_> = words.split(' ').collect();
    let mut random = fastrand::Rng::with_seed(seed as u64);
    let mut text = String::new();
    while text.len() < length {
        text.extend([words[random.usize(..words.len())], " "]);
    }
    text.truncate(length);
    text
}
