use std::fmt;
use std::ops::AddAssign;

use serde::Serialize;

use super::{Action, Doc};
use crate::map::Budget;
use crate::usage::{Latency, Usage};

pub const DOC: Doc = Doc {
    id: "over-budget",
    default: Action::Warn,
    reports_only: true,
    summary: "A pattern that costs more than its `budget`.",
    catches: "A p99, or an average of rows, bytes or capacity units per request, past the \
        pattern's `budget`. The gateway judges the last minute, once a second, and counts the \
        requests that are answered during a breach; `check` judges a whole recording. A p99 takes \
        at least three slow requests, so that one cold start is no breach.",
    fix: "Find what grew, in the data or in the plan. If the cost is right, raise the budget.",
};

/// Among few requests the p99 is simply the slowest, which says nothing about the query.
const FEWEST_SLOW: u64 = 3;

/// The limits of `budget` that `usage` breaches.
pub fn breaches(budget: &Budget, usage: &Usage) -> Vec<Breach> {
    Cost::of(usage).breaches(budget)
}

/// The part of a usage that a budget limits. Denied requests cost nothing, and are left out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cost {
    pub answered: u64,
    rows: u64,
    bytes: u64,
    units: f64,
    latency: Latency,
}

/// One of the limits that a budget can set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    P99,
    Rows,
    Bytes,
    CapacityUnits,
}

/// A limit that was passed. Times are in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Breach {
    pub limit: Limit,
    pub budget: f64,
    pub actual: f64,
}

impl Cost {
    pub fn of(usage: &Usage) -> Self {
        let errors = usage.errors.iter().map(|(_, count)| count);
        Self {
            answered: errors.fold(usage.accepted, u64::saturating_add),
            rows: usage.rows,
            bytes: usage.request_bytes.saturating_add(usage.reply_bytes),
            units: usage.read_units.total() + usage.write_units.total(),
            latency: usage.latency.clone(),
        }
    }

    /// What was spent after `earlier`, which is an older copy of this cost.
    pub fn since(&self, earlier: &Self) -> Self {
        Self {
            answered: self.answered.saturating_sub(earlier.answered),
            rows: self.rows.saturating_sub(earlier.rows),
            bytes: self.bytes.saturating_sub(earlier.bytes),
            units: self.units - earlier.units,
            latency: self.latency.since(&earlier.latency),
        }
    }

    /// The figure that `limit` is held against, once a request has been answered.
    pub fn measure(&self, limit: Limit) -> Option<f64> {
        let average = |sum: f64| (self.answered > 0).then(|| sum / self.answered as f64);
        match limit {
            Limit::P99 => self.latency.quantile(0.99).map(|time| time.as_secs_f64()),
            Limit::Rows => average(self.rows as f64),
            Limit::Bytes => average(self.bytes as f64),
            Limit::CapacityUnits => average(self.units),
        }
    }

    pub fn breaches(&self, budget: &Budget) -> Vec<Breach> {
        let breach = |limit: Limit| {
            let (budget, actual) = (limit.of(budget)?, self.measure(limit)?);
            let is_telling = limit != Limit::P99 || self.slower_than(budget) >= FEWEST_SLOW;
            (actual > budget && is_telling).then_some(Breach {
                limit,
                budget,
                actual,
            })
        };
        Limit::ALL.into_iter().filter_map(breach).collect()
    }

    fn slower_than(&self, seconds: f64) -> u64 {
        let buckets = self.latency.buckets();
        let slow = buckets.filter(|(time, _)| time.as_secs_f64() > seconds);
        slow.map(|(_, count)| count).fold(0, u64::saturating_add)
    }
}

impl AddAssign<&Self> for Cost {
    fn add_assign(&mut self, other: &Self) {
        self.answered += other.answered;
        self.rows = self.rows.saturating_add(other.rows);
        self.bytes += other.bytes;
        self.units += other.units;
        self.latency += &other.latency;
    }
}

impl Limit {
    pub const ALL: [Self; 4] = [Self::P99, Self::Rows, Self::Bytes, Self::CapacityUnits];

    /// Its key under `budget`.
    pub fn name(self) -> &'static str {
        match self {
            Self::P99 => "p99",
            Self::Rows => "rows",
            Self::Bytes => "bytes",
            Self::CapacityUnits => "capacity_units",
        }
    }

    /// What `budget` sets it to.
    pub fn of(self, budget: &Budget) -> Option<f64> {
        match self {
            Self::P99 => budget.p99.map(|time| time.0.as_secs_f64()),
            Self::Rows => budget.rows,
            Self::Bytes => budget.bytes.map(|size| size.0 as f64),
            Self::CapacityUnits => budget.capacity_units,
        }
    }
}

/// "p99 is 12.4 ms, over its budget of 5 ms"
impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (subject, scale, unit) = match self.limit {
            Limit::P99 => ("p99 is", 1e3, " ms"),
            Limit::Rows => ("rows per request are", 1.0, ""),
            Limit::Bytes => ("bytes per request are", 1.0, ""),
            Limit::CapacityUnits => ("capacity units per request are", 1.0, ""),
        };
        let [actual, budget] = [self.actual, self.budget].map(|n| (n * scale * 1e3).round() / 1e3);
        write!(
            f,
            "{subject} {actual}{unit}, over its budget of {budget}{unit}"
        )
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn breached(budget: &str, usage: &Usage) -> Vec<String> {
        let breaches = breaches(&serde_json::from_str(budget).unwrap(), usage);
        breaches.iter().map(Breach::to_string).collect()
    }

    #[test]
    fn averages_are_over_answered_requests_and_may_reach_the_budget() {
        let mut usage = Usage {
            allowed: 10,
            denied: 990,
            accepted: 10,
            rows: 25,
            request_bytes: 240,
            reply_bytes: 10_000,
            ..Usage::default()
        };
        (usage.read_units.measured, usage.write_units.estimated) = (5.0, 10.0);
        let exact = r#"{"rows": 2.5, "bytes": "1KB", "capacity_units": 1.5}"#;
        assert_eq!(breached(exact, &usage), [""; 0]);
        let tight = r#"{"rows": 2, "bytes": 1000, "capacity_units": 1}"#;
        let expected = [
            "rows per request are 2.5, over its budget of 2",
            "bytes per request are 1024, over its budget of 1000",
            "capacity units per request are 1.5, over its budget of 1",
        ];
        assert_eq!(breached(tight, &usage), expected);
        assert_eq!(breached(tight, &Usage::default()), [""; 0]);
    }

    #[test]
    fn a_p99_takes_more_than_a_hundredth_and_more_than_a_cold_start() {
        for (quick, slow, is_breach) in [
            (5, 2, false),
            (0, 3, true),
            (990, 10, false),
            (989, 11, true),
        ] {
            let mut usage = Usage::default();
            (0..quick).for_each(|_| usage.latency.record(Duration::from_millis(1)));
            (0..slow).for_each(|_| usage.latency.record(Duration::from_millis(50)));
            let found = breached(r#"{"p99": "5ms"}"#, &usage);
            assert_eq!(!found.is_empty(), is_breach, "{quick} quick, {slow} slow");
        }
    }
}
