//! One workload through every contender, in alternating rounds.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use shapegate_bench::workload::{Twist, Workload};
use tokio::time::timeout;

use crate::Options;
use crate::contender::{Contender, Running};
use crate::figures::{Figures, Row};
use crate::load::{Expected, Load};
use crate::process::Process;

/// How long a round may overrun before it counts as stuck.
const PATIENCE: Duration = Duration::from_secs(120);

struct Entrant {
    running: Running,
    load: Arc<Load>,
    figures: Figures,
}

pub async fn run(
    workload: Workload,
    engine: SocketAddr,
    contenders: &[Contender],
    options: &Options,
) -> Result<Row> {
    let script = Arc::new(workload.script());
    let replies = Expected::record(engine, &script).await?;
    let mut entrants = Vec::new();
    for contender in contenders.iter().filter(|it| it.takes(&workload)) {
        let expected = match (contender, workload.twist) {
            (Contender::Gateway(..), Some(Twist::Denied)) => Expected::Denials,
            _ => replies.clone(),
        };
        let running = contender.start(&workload, engine)?;
        entrants.push(Entrant {
            load: Load::new(running.address, Arc::clone(&script), expected),
            figures: Figures::new(contender.name()),
            running,
        });
    }

    // Round 0 warms up.
    for round in 0..=options.rounds {
        for entrant in &mut entrants {
            let name = entrant.figures.contender.clone();
            if round == 1 {
                entrant.figures = Figures::new(&name);
            }
            let time = Duration::from_millis(options.round_ms);
            let turn = timeout(
                time + PATIENCE,
                entrant.take_turn(&workload, time, options.rate),
            );
            turn.await
                .unwrap_or_else(|late| Err(late.into()))
                .context(name)?;
        }
    }
    let figures = entrants.into_iter().map(|it| it.figures).collect();
    Ok(Row { workload, figures })
}

impl Entrant {
    async fn take_turn(&mut self, workload: &Workload, time: Duration, rate: u32) -> Result<()> {
        let (load, figures, process) =
            (&self.load, &mut self.figures, self.running.process.as_ref());
        let cpu_time = || process.map_or(Ok(Duration::ZERO), Process::cpu_time);

        let mut connections = load.connect(workload).await?;
        let (cpu_before, sent_before, start) = (cpu_time()?, load.sent(), Instant::now());
        match workload.twist {
            Some(Twist::Churn) => load.churn(start + time).await?,
            _ => {
                connections = load
                    .saturate(connections, workload.in_flight, start + time)
                    .await?
            }
        }
        let (elapsed, cpu) = (start.elapsed(), cpu_time()?.saturating_sub(cpu_before));
        drop(connections);

        let requests = (load.sent() - sent_before) as f64;
        figures.cpu_micros.push(cpu.as_secs_f64() * 1e6 / requests);
        figures.per_second.push(requests / elapsed.as_secs_f64());
        figures.peak_mib = process.map(Process::peak_mib).transpose()?;
        if workload.target.is_some() && workload.connections == 1 && rate > 0 {
            figures
                .latencies
                .extend(load.at_fixed_rate(rate, time).await?);
        }
        Ok(())
    }
}
