//! What must hold for any input to the parsers, beyond "no panic".
//!
//! Each target checks one input. `fuzz/run` feeds it from libFuzzer, and the tests of this crate
//! feed it seeded mutations of the same seeds.

mod cql;
mod dynamodb;
mod map;
mod mongodb;
mod relay;
mod witness;

use serde_json::Value as Json;

pub struct Target {
    pub name: &'static str,
    /// Panics if a property does not hold.
    pub check: fn(&[u8]),
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: &[Target] = &[
    mongodb::WIRE,
    mongodb::COMMAND,
    mongodb::EXPLAIN,
    cql::WIRE,
    cql::TEXT,
    dynamodb::HTTP,
    dynamodb::WIRE,
    dynamodb::PARTIQL,
    dynamodb::EXPRESSION,
    map::MAP,
];

/// The cases in one of the files of `tests/cases`.
fn cases(file: &str) -> Vec<Json> {
    let mut file: Json = serde_json::from_str(file).expect("the case files are JSON");
    serde_json::from_value(file["cases"].take()).expect("a case file lists its cases")
}
