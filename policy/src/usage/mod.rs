//! What the requests of one shape did and cost. Metrics, recordings and reports all read this.

mod latency;
mod outcome;

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use latency::Latency;
pub use outcome::{Capacity, Direction, ErrorClass, Outcome, Source};

use crate::{Access, Facts, Query, Route, Rule};

/// Running totals. They add up across threads, restarts and replicas.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub allowed: u64,
    pub denied: u64,
    pub would_deny: u64,
    /// Requests that the database answered without an error.
    pub accepted: u64,
    /// Those of the errors that came of what is stored, such as duplicate keys.
    pub conflicts: u64,
    /// Requests whose plan was a scan, whatever the rules made of it.
    pub scans: u64,
    /// Requests for a later page of an earlier read.
    pub later_pages: u64,
    /// Keys or partitions named.
    pub keys: u64,
    /// Rows returned or changed.
    pub rows: u64,
    pub request_bytes: u64,
    pub reply_bytes: u64,
    pub latency: Latency,
    pub seen: Seen,
    pub violations: Counts<Rule>,
    pub errors: Counts<ErrorClass>,
    pub read_units: BySource,
    pub write_units: BySource,
    pub dollars: BySource,
    pub examined: Examined,
}

impl Usage {
    pub fn requests(&self) -> u64 {
        (self.allowed.saturating_add(self.denied)).saturating_add(self.would_deny)
    }

    /// Whether the database has ever run the query for its caller.
    pub fn was_run(&self) -> bool {
        self.accepted > 0 || self.conflicts > 0
    }

    /// What was counted after `earlier`, which is an older copy of this usage.
    pub fn since(&self, earlier: &Self) -> Self {
        let count = |field: fn(&Self) -> u64| field(self).saturating_sub(field(earlier));
        let amount = |field: fn(&Self) -> BySource| BySource {
            measured: field(self).measured - field(earlier).measured,
            estimated: field(self).estimated - field(earlier).estimated,
        };
        let mut seen = self.seen.clone();
        // A scan that has stopped, as when its index was built, is no part of the later time.
        if earlier.seen.access == Access::Scan && self.scans == earlier.scans {
            (seen.access, seen.route) = Default::default();
        }
        Self {
            allowed: count(|usage| usage.allowed),
            denied: count(|usage| usage.denied),
            would_deny: count(|usage| usage.would_deny),
            accepted: count(|usage| usage.accepted),
            conflicts: count(|usage| usage.conflicts),
            scans: count(|usage| usage.scans),
            later_pages: count(|usage| usage.later_pages),
            keys: count(|usage| usage.keys),
            rows: count(|usage| usage.rows),
            request_bytes: count(|usage| usage.request_bytes),
            reply_bytes: count(|usage| usage.reply_bytes),
            latency: self.latency.since(&earlier.latency),
            seen,
            violations: self.violations.since(&earlier.violations),
            errors: self.errors.since(&earlier.errors),
            read_units: amount(|usage| usage.read_units),
            write_units: amount(|usage| usage.write_units),
            dollars: amount(|usage| usage.dollars),
            examined: Examined {
                samples: count(|usage| usage.examined.samples),
                keys: count(|usage| usage.examined.keys),
                documents: count(|usage| usage.examined.documents),
            },
        }
    }
}

impl AddAssign<&Self> for Usage {
    fn add_assign(&mut self, other: &Self) {
        for (sum, more) in [
            (&mut self.allowed, other.allowed),
            (&mut self.denied, other.denied),
            (&mut self.would_deny, other.would_deny),
            (&mut self.accepted, other.accepted),
            (&mut self.conflicts, other.conflicts),
            (&mut self.scans, other.scans),
            (&mut self.later_pages, other.later_pages),
            (&mut self.keys, other.keys),
            (&mut self.rows, other.rows),
            (&mut self.request_bytes, other.request_bytes),
            (&mut self.reply_bytes, other.reply_bytes),
            (&mut self.examined.samples, other.examined.samples),
            (&mut self.examined.keys, other.examined.keys),
            (&mut self.examined.documents, other.examined.documents),
        ] {
            *sum = sum.saturating_add(more);
        }
        self.latency += &other.latency;
        self.seen.widen(&other.seen);
        self.violations += &other.violations;
        self.errors += &other.errors;
        self.read_units += other.read_units;
        self.write_units += other.write_units;
        self.dollars += other.dollars;
    }
}

/// The worst that was seen of a shape: enough to judge it again under another map.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Seen {
    pub facts: Facts,
    pub access: Access,
    /// The route that goes with `access`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<Arc<Route>>,
    /// The operators of its changes. Their paths are not kept, since they can be data.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<String>,
}

impl Seen {
    pub fn of(query: &Query) -> Self {
        let mut seen = Self {
            facts: query.facts,
            ..Self::default()
        };
        seen.note(query);
        seen
    }

    #[inline]
    pub fn note(&mut self, query: &Query) {
        self.add(
            &query.facts,
            query.access,
            &query.route,
            query.changes().map(|(operator, _)| operator),
        );
    }

    pub fn widen(&mut self, other: &Self) {
        self.add(
            &other.facts,
            other.access,
            &other.route,
            other.changes.iter().map(String::as_str),
        );
    }

    #[inline]
    fn add<'a>(
        &mut self,
        facts: &Facts,
        access: Access,
        route: &Option<Arc<Route>>,
        changes: impl Iterator<Item = &'a str>,
    ) {
        self.facts.widen(facts);
        // Any real plan says more than the lack of one.
        let rank = |access: Access| (access.is_plan(), access);
        let is_same_route = self.route.as_ref().map(Arc::as_ptr) == route.as_ref().map(Arc::as_ptr);
        if (access != self.access || !is_same_route) && rank(access) >= rank(self.access) {
            (self.access, self.route) = (access, route.clone());
        }
        for operator in changes {
            if !self.changes.iter().any(|known| known == operator) {
                self.changes.push(operator.to_owned());
            }
        }
    }
}

/// A count for each key that has occurred.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Counts<K: Ord>(BTreeMap<K, u64>);

impl<K: Ord + Copy> Counts<K> {
    pub fn add(&mut self, key: K, count: u64) {
        let sum = self.0.entry(key).or_default();
        *sum = sum.saturating_add(count);
    }

    pub fn get(&self, key: K) -> u64 {
        self.0.get(&key).copied().unwrap_or_default()
    }

    pub fn iter(&self) -> impl Iterator<Item = (K, u64)> {
        self.0.iter().map(|(&key, &count)| (key, count))
    }

    fn since(&self, earlier: &Self) -> Self {
        let counts =
            (self.iter()).map(|(key, count)| (key, count.saturating_sub(earlier.get(key))));
        Self(counts.filter(|(_, count)| *count > 0).collect())
    }
}

impl<K: Ord> Default for Counts<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord + Copy> AddAssign<&Self> for Counts<K> {
    fn add_assign(&mut self, other: &Self) {
        other.iter().for_each(|(key, count)| self.add(key, count));
    }
}

/// An amount, with what was measured kept apart from what was estimated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BySource {
    pub measured: f64,
    pub estimated: f64,
}

impl BySource {
    pub fn add(&mut self, source: Source, amount: f64) {
        match source {
            Source::Measured => self.measured += amount,
            Source::Estimated => self.estimated += amount,
        }
    }

    pub fn total(self) -> f64 {
        self.measured + self.estimated
    }
}

impl AddAssign for BySource {
    fn add_assign(&mut self, other: Self) {
        self.measured += other.measured;
        self.estimated += other.estimated;
    }
}

/// What the engine said it examined, summed over the few requests that were sampled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Examined {
    pub samples: u64,
    pub keys: u64,
    pub documents: u64,
}
