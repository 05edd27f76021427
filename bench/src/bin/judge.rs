//! `cargo judge`: what describing, judging and metering cost, with no socket and no engine.

use std::sync::Barrier;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use clap::Parser;
use shapegate_bench::in_process::{Gateway, Pass};
use shapegate_bench::statistics::median;
use shapegate_bench::workload::{Engine, Warnings, Workload};

/// Rounds are so short that most are not interrupted.
const ROUND: Duration = Duration::from_micros(500);
const ROUNDS: usize = 301;

/// Times the gateway's own work on a request and its reply, in nanoseconds.
#[derive(Parser)]
#[command(name = "cargo judge")]
struct Options {
    /// Run only the workloads that have one of these in their name.
    names: Vec<String>,
}

fn main() -> Result<()> {
    let Options { names } = Options::parse();
    println!(
        "| {:<44} | Per request | Warnings off | On each of two threads |",
        "Workload"
    );
    println!(
        "| {:<44} | ----------: | -----------: | ---------------------: |",
        "---"
    );
    for workload in Engine::ALL.into_iter().flat_map(Engine::workloads) {
        if is_comparable(&workload) && workload.is_among(&names) {
            let [usual, quiet] = with_and_without_warnings(&workload)?;
            let shared = on_two_threads(&workload)?;
            println!(
                "| {:<44} | {usual:>11.0} | {quiet:>12.0} | {shared:>22.0} |",
                workload.name
            );
        }
    }
    Ok(())
}

/// Leaves out what differs from another workload only by its sockets, or by a real server's replies.
fn is_comparable(workload: &Workload) -> bool {
    workload.twist.is_none()
        && !workload.is_among(&["connections", "zstd", "reply of", " prepared read,"])
}

fn with_and_without_warnings(workload: &Workload) -> Result<[f64; 2]> {
    let connect = |warnings| Timed::connect(&Gateway::new(workload, warnings)?, workload);
    let mut both = [connect(Warnings::On)?, connect(Warnings::Off)?];
    for _ in 0..ROUNDS {
        both.iter_mut().try_for_each(Timed::round)?;
    }
    Ok(both.map(|timed| median(timed.nanos)))
}

/// A lock or a counter that the threads shared would show as more time per request.
fn on_two_threads(workload: &Workload) -> Result<f64> {
    let (gateway, together) = (Gateway::new(workload, Warnings::On)?, Barrier::new(2));
    let run = || {
        let timed = Timed::connect(&gateway, workload);
        together.wait();
        let mut timed = timed?;
        (0..ROUNDS).try_for_each(|_| timed.round())?;
        anyhow::Ok(timed.nanos)
    };
    std::thread::scope(|scope| {
        let (other, own) = (scope.spawn(run), run());
        let other = other.join().map_err(|_| anyhow!("a thread panicked"))?;
        Ok(median([own?, other?].concat()))
    })
}

struct Timed {
    pass: Pass,
    requests_per_pass: usize,
    /// For each round, the time per request.
    nanos: Vec<f64>,
}

impl Timed {
    fn connect(gateway: &Gateway, workload: &Workload) -> Result<Self> {
        let script = workload.script();
        Ok(Self {
            requests_per_pass: script.requests.len(),
            pass: gateway.connect(script)?,
            nanos: Vec::new(),
        })
    }

    fn round(&mut self) -> Result<()> {
        let (start, mut requests) = (Instant::now(), 0);
        while start.elapsed() < ROUND {
            (self.pass)()?;
            requests += self.requests_per_pass;
        }
        self.nanos
            .push(start.elapsed().as_nanos() as f64 / requests as f64);
        Ok(())
    }
}
