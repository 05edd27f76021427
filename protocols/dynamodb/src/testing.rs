//! What the unit tests share.

use std::sync::Arc;

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;
use shapegate_policy::yaml::Source;
use shapegate_policy::{Analysis, Policy, Query, Request};

use crate::reading::Reader;
use crate::reply::Bill;
use crate::wire::{JSON, RequestHead, Room};
use crate::{DynamoDb, Home, Prices, Upstream};

pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(2012),
        failure_persistence: None,
        ..Config::default()
    }
}

/// The head of a call, with `more` lines of headers.
pub fn head_of(operation: &str, more: &str) -> String {
    let target = format!("X-Amz-Target: DynamoDB_20120810.{operation}");
    format!("POST / HTTP/1.1\r\nContent-Type: {JSON}\r\n{target}\r\n{more}\r\n")
}

pub fn with_head<T>(text: impl AsRef<[u8]>, read: impl FnOnce(&RequestHead<'_>) -> T) -> T {
    let mut room = Room::default();
    read(
        &RequestHead::read(text.as_ref(), &mut room)
            .unwrap()
            .unwrap(),
    )
}

/// Describes a request to an upstream that has learned nothing.
pub fn describe(policy: &Arc<Policy>, operation: &str, body: &Value) -> (Request, Bill) {
    let upstream = Upstream::new(Home::default(), Prices::default(), false);
    let mut reader = Reader::new(Arc::new(upstream), Arc::clone(policy));
    let mut bill = Bill::default();
    with_head(head_of(operation, ""), |head| {
        reader.read(head, body.to_string().as_bytes(), &mut bill)
    });
    (reader.request, bill)
}

pub fn policy(map: &str) -> Arc<Policy> {
    Arc::new(Policy::parse(Source::new("map.yaml", map), &[&DynamoDb]).unwrap())
}

/// For each query, the rule that denies it, or else the pattern that it matches.
pub fn verdicts(policy: &Arc<Policy>, operation: &str, body: &Value) -> String {
    let verdict = |query: &Query| {
        let analysis = Analysis::new(policy, &DynamoDb, query.shape("dynamodb"));
        let verdict = analysis.judge(query);
        let pattern = analysis
            .pattern(verdict)
            .map_or("allowed", |pattern| &pattern.name);
        verdict
            .denied_by
            .map_or(pattern.to_owned(), |rule| rule.to_string())
    };
    Vec::from_iter(
        describe(policy, operation, body)
            .0
            .queries()
            .iter()
            .map(verdict),
    )
    .join(" ")
}
