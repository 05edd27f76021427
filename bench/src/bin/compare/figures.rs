//! What was measured.

use std::time::Duration;

use shapegate_bench::statistics::{median, quantile};
use shapegate_bench::workload::Workload;

use crate::contender::Contender;

/// One workload's results.
pub struct Row {
    pub workload: Workload,
    pub figures: Vec<Figures>,
}

/// One contender's results.
#[derive(Default)]
pub struct Figures {
    pub contender: String,
    /// For each round, the proxy's CPU time per request.
    pub cpu_micros: Vec<f64>,
    /// For each round, the requests that were answered per second.
    pub per_second: Vec<f64>,
    /// Of all rounds together, since one alone has too few for a p99.
    pub latencies: Vec<Duration>,
    pub peak_mib: Option<f64>,
}

impl Row {
    pub fn of(&self, contender: &str) -> Option<&Figures> {
        self.figures.iter().find(|it| it.contender == contender)
    }

    /// CPU per request as a multiple of HAProxy's. Each round is compared with its neighbour in
    /// time, so that a machine's drift cancels out.
    pub fn cpu_ratio(&self, figures: &Figures) -> Option<f64> {
        let yardstick = self.of(Contender::Haproxy.name())?;
        let rounds = figures.cpu_micros.iter().zip(&yardstick.cpu_micros);
        figures
            .peak_mib
            .map(|_| median(rounds.map(|(own, its)| own / its)))
    }

    /// How many microseconds a quantile of the latency lies above that of a direct connection.
    pub fn added_latency(&self, figures: &Figures, share: f64) -> Option<f64> {
        let micros = |figures: &Figures| {
            quantile(
                figures.latencies.iter().map(|it| it.as_secs_f64() * 1e6),
                share,
            )
        };
        figures.peak_mib?;
        Some(micros(figures)? - micros(self.of(Contender::Direct.name())?)?)
    }
}

impl Figures {
    pub fn new(contender: &str) -> Self {
        Self {
            contender: contender.to_owned(),
            ..Self::default()
        }
    }
}
