//! The table of patterns.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shapegate_policy::recording::Judged;
use shapegate_policy::report::Summary;
use shapegate_policy::rules::over_budget::{Cost, Limit};
use shapegate_policy::usage::Usage;
use shapegate_policy::{Policy, Rule};

use super::chart::{Axis, Chart};
use super::denials::{Reason, yaml_to_paste};
use crate::gate::Post;

/// The column that the table is sorted by.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Order {
    #[default]
    Time,
    Requests,
    P99,
    Dollars,
}

#[derive(Serialize)]
pub(super) struct Row {
    upstream: String,
    label: String,
    /// "find on shop.orders"
    query: Option<String>,
    owner: Option<String>,
    requests: u64,
    errors: u64,
    seconds: f64,
    p50: Option<f64>,
    p99: Figure,
    rows: Figure,
    bytes: Figure,
    units: Figure,
    dollars: f64,
    is_estimated: bool,
    chart: Chart,
    violations: Vec<Violation>,
    yaml: Option<String>,
}

/// Something that a budget can limit, over all the pattern's requests.
#[derive(Serialize)]
struct Figure {
    actual: Option<f64>,
    budget: Option<f64>,
    is_over: bool,
}

#[derive(Serialize)]
struct Violation {
    #[serde(flatten)]
    reason: Reason,
    count: u64,
    denies: bool,
}

impl Order {
    pub fn asked_in(query: &str) -> Self {
        let column = query.split('&').find_map(|word| word.strip_prefix("by="));
        serde_json::from_value(column.into()).unwrap_or_default()
    }

    pub fn weight(self, usage: &Usage) -> f64 {
        match self {
            Self::Time => usage.latency.total().as_secs_f64(),
            Self::Requests => usage.requests() as f64,
            Self::P99 => usage
                .latency
                .quantile(0.99)
                .unwrap_or_default()
                .as_secs_f64(),
            Self::Dollars => usage.dollars.total(),
        }
    }
}

impl Row {
    pub fn new(post: &Post, policy: &Arc<Policy>, summary: &Summary<'_>, axis: &Axis) -> Self {
        let Summary {
            usage,
            pattern,
            entries,
            ..
        } = summary;
        let judged: Vec<_> = (entries.iter())
            .filter_map(|entry| Judged::new(entry, policy, &[post.notation]))
            .collect();
        let violation = |(rule, count): (Rule, u64)| {
            let case = judged
                .iter()
                .find(|judged| judged.verdict.violations.contains(rule));
            let general = || format!("{} {}", rule.doc().summary, rule.doc().fix);
            let text = case.map_or_else(general, |judged| judged.explain(rule));
            let denies = case.is_some_and(|judged| judged.denying().contains(rule));
            Violation {
                reason: Reason { rule, text },
                count,
                denies,
            }
        };
        let budget = pattern
            .as_ref()
            .map(|pattern| pattern.budget)
            .unwrap_or_default();
        let cost = Cost::of(usage);
        let breaches = cost.breaches(&budget);
        let [p99, rows, bytes, units] = Limit::ALL.map(|limit| Figure {
            actual: cost.measure(limit),
            budget: limit.of(&budget),
            is_over: breaches.iter().any(|breach| breach.limit == limit),
        });
        let shape = (pattern.as_ref().map(|pattern| &pattern.shape))
            .or(judged.first().map(|judged| judged.shape));
        Self {
            upstream: post.name.clone(),
            label: summary.label.clone(),
            query: shape.map(ToString::to_string),
            owner: pattern.as_ref().and_then(|pattern| pattern.owner.clone()),
            requests: usage.requests(),
            errors: cost.answered - usage.accepted,
            seconds: usage.latency.total().as_secs_f64(),
            p50: usage.latency.quantile(0.5).map(|time| time.as_secs_f64()),
            dollars: usage.dollars.total(),
            is_estimated: usage.dollars.estimated > 0.0,
            chart: axis.chart(&usage.latency, p99.budget),
            violations: usage.violations.iter().map(violation).collect(),
            yaml: judged.first().and_then(yaml_to_paste),
            p99,
            rows,
            bytes,
            units,
        }
    }
}
