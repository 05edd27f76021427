//! Latency distributions as bars, on one logarithmic axis so that patterns can be compared.

use serde::Serialize;
use shapegate_policy::report::Summary;
use shapegate_policy::rules::over_budget::Limit;
use shapegate_policy::usage::Latency;

/// Also the width of a chart, in the units of its `viewBox`.
const BARS: usize = 60;
const FEWEST_DECADES: i32 = 2;

/// From one power of ten, in seconds, to another.
pub(super) struct Axis {
    first: i32,
    decades: i32,
}

#[derive(Serialize)]
pub(super) struct Tick {
    /// From 0 to 100.
    percent: f64,
    seconds: f64,
}

#[derive(Serialize)]
pub(super) struct Chart {
    bars: Vec<Bar>,
    budget_x: Option<f64>,
}

#[derive(Serialize)]
struct Bar {
    x: usize,
    /// Up to 100. It grows as the root of the count, or the tail could not be seen.
    height: u32,
    is_over: bool,
}

impl Axis {
    /// Wide enough for every latency and every budget.
    pub fn covering<'a>(summaries: impl Iterator<Item = &'a Summary<'a>>) -> Self {
        let times = summaries.flat_map(|Summary { usage, pattern, .. }| {
            let budget = pattern
                .as_ref()
                .and_then(|pattern| Limit::P99.of(&pattern.budget));
            let ends = [0.0, 1.0].map(|share| usage.latency.quantile(share));
            ends.into_iter()
                .flatten()
                .map(|time| time.as_secs_f64())
                .chain(budget)
        });
        let powers: Vec<_> = times.map(|seconds| seconds.max(1e-6).log10()).collect();
        let first = (powers.iter().map(|power| power.floor() as i32).min()).unwrap_or(-4);
        let last = (powers.iter().map(|power| power.ceil() as i32).max()).unwrap_or(first);
        Self {
            first,
            decades: FEWEST_DECADES.max(last - first),
        }
    }

    pub fn ticks(&self) -> Vec<Tick> {
        let tick = |decade| Tick {
            percent: f64::from(100 * decade) / f64::from(self.decades),
            seconds: 10f64.powi(self.first + decade),
        };
        (0..=self.decades).map(tick).collect()
    }

    pub fn chart(&self, latency: &Latency, budget: Option<f64>) -> Chart {
        let mut counts = [0; BARS];
        for (time, count) in latency.buckets() {
            counts[(self.x(time.as_secs_f64()) as usize).min(BARS - 1)] += count;
        }
        let tallest = counts.iter().copied().max().unwrap_or_default() as f64;
        let budget_x = budget.map(|seconds| self.x(seconds));
        let bar = |(x, count): (usize, u64)| Bar {
            x,
            height: (100.0 * (count as f64 / tallest).sqrt()).max(6.0) as u32,
            is_over: budget_x.is_some_and(|budget| x as f64 + 0.5 > budget),
        };
        let bars = counts
            .into_iter()
            .enumerate()
            .filter(|&(_, count)| count > 0);
        Chart {
            bars: bars.map(bar).collect(),
            budget_x,
        }
    }

    fn x(&self, seconds: f64) -> f64 {
        let decades = seconds.log10() - f64::from(self.first);
        (decades / f64::from(self.decades)).max(0.0) * BARS as f64
    }
}
