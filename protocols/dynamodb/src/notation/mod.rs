//! DynamoDB's patterns in an access map, and its words for the rules.

mod print;
mod read;
mod remedy;
#[cfg(test)]
mod tests;
mod write;

use serde_json::Value as Json;
use shapegate_policy::{Mistake, Notation, Remedy, Request, Route, Shape};

use crate::describe::LEVELS;
use crate::syntax::Test;

pub const ENGINE: &str = "dynamodb";

/// How a pattern's `key` compares a sort key, as in `{ begins_with: "ORD#" }`.
const KEY_TESTS: [(&str, Test); 7] = [
    ("=", Test::Equal),
    ("<", Test::Less),
    ("<=", Test::LessOrEqual),
    (">", Test::Greater),
    (">=", Test::GreaterOrEqual),
    ("between", Test::Between),
    ("begins_with", Test::BeginsWith),
];

pub struct DynamoDb;

impl Notation for DynamoDb {
    fn engine(&self) -> &'static str {
        ENGINE
    }

    fn read(&self, pattern: &Json, request: &mut Request) -> Result<(), Mistake> {
        read::pattern(pattern, request)
    }

    fn write(&self, shape: &Shape) -> Json {
        write::pattern(shape)
    }

    fn remedy(&self, shape: &Shape, route: Option<&Route>) -> Remedy {
        remedy::of_scan(shape, route)
    }

    fn levels(&self) -> &'static [&'static [&'static str]] {
        &[LEVELS]
    }

    fn item_limit(&self) -> u64 {
        400 * 1024
    }

    fn partition_limits(&self) -> Option<(f64, f64)> {
        Some((3000.0, 1000.0))
    }
}
