//! Budgets that leave room above what was seen.

use crate::rules::over_budget::{Cost, Limit};

/// Fewer answers than this say too little of what a pattern costs.
const FEWEST_ANSWERS: u64 = 20;
const HEADROOM: f64 = 2.0;
/// Below this, a p99 is the scheduler's and not the query's.
const SHORTEST_MILLIS: f64 = 5.0;

/// The `budget` line for a pattern that cost this much.
pub(super) fn propose(cost: &Cost) -> Option<String> {
    let limit = |limit: Limit| {
        let room = cost.measure(limit).filter(|seen| *seen > 0.0)? * HEADROOM;
        let figure = match limit {
            Limit::P99 => format!("{}ms", round_up((room * 1e3).max(SHORTEST_MILLIS))),
            Limit::Bytes => format!("{}KB", round_up(room / 1024.0)),
            Limit::Rows | Limit::CapacityUnits => round_up(room).to_string(),
        };
        Some(format!("{}: {figure}", limit.name()))
    };
    let limits: Vec<_> = Limit::ALL.into_iter().filter_map(limit).collect();
    (cost.answered >= FEWEST_ANSWERS && !limits.is_empty())
        .then(|| format!("budget: {{ {} }}", limits.join(", ")))
}

/// The next of 1, 2, 5, 10, 20, 50 and so on.
fn round_up(figure: f64) -> u64 {
    let steps = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
    let mut steps = steps.filter(|&step| step as f64 >= figure);
    steps.next().unwrap_or(u64::MAX)
}
