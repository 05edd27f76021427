//! `cargo compare`: the gateway beside HAProxy, a bare relay and no proxy at all.

mod chart;
mod connection;
mod contender;
mod database;
mod figures;
mod footprint;
mod gateway;
mod haproxy;
mod load;
mod process;
mod rounds;
mod servers;
mod table;
mod tls;

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use rustix::process::{Resource, getrlimit, setrlimit};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use shapegate_bench::workload::{Engine, Warnings};

use contender::Contender;
use database::Database;

/// Measures shapegate beside HAProxy, which must be on the PATH. Linux only.
#[derive(Parser)]
#[command(name = "cargo compare")]
struct Options {
    /// Run only the workloads that have one of these in their name.
    names: Vec<String>,
    /// Also run the wide workloads, which have no target.
    #[arg(long)]
    wide: bool,
    /// Measure start-up, memory at rest, `learn` and `check`, in place of the workloads.
    #[arg(long)]
    footprint: bool,
    /// Send CQL to a real Cassandra, and not to a stub that answers at once.
    #[arg(long)]
    cassandra: bool,
    /// A further proxy: a command line, with {listen} and {upstream} where the addresses go.
    #[arg(long, value_name = "COMMAND")]
    proxy: Vec<String>,
    /// The gateway to measure [default: a fresh release build].
    #[arg(long, value_name = "FILE")]
    gateway: Option<PathBuf>,
    #[arg(long, default_value_t = 9)]
    rounds: usize,
    /// The length of each contender's turn in a round.
    #[arg(long, default_value_t = 250)]
    round_ms: u64,
    /// Requests per second, for the latencies. 0 leaves them out.
    #[arg(long, default_value_t = 500)]
    rate: u32,
    /// Draw the results into this SVG file.
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Be the bare relay.
    #[arg(long, hide = true, num_args = 2)]
    relay: Vec<SocketAddr>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    if let [listen, upstream] = options.relay[..] {
        return Ok(servers::relay(TcpListener::bind(listen)?, upstream)?);
    }
    let gateway = match &options.gateway {
        Some(file) => file.clone(),
        None => shapegate_tests::build_gateway("release")?,
    };
    pin_to_one_core()?;
    let mut files = getrlimit(Resource::Nofile);
    files.current = files.maximum;
    setrlimit(Resource::Nofile, files)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(async {
        if options.footprint {
            let database = Database::start(Engine::Mongodb, false).await?;
            return footprint::print(&gateway, database.address).await;
        }
        compare(gateway, &options).await
    })
}

async fn compare(gateway: PathBuf, options: &Options) -> Result<()> {
    let mut contenders = vec![Contender::Direct, Contender::BareRelay, Contender::Haproxy];
    contenders
        .extend([Warnings::On, Warnings::Off].map(|it| Contender::Gateway(gateway.clone(), it)));
    contenders.extend(options.proxy.iter().cloned().map(Contender::Other));

    table::print_head();
    let mut rows = Vec::new();
    for engine in Engine::ALL {
        let mut workloads = engine.workloads();
        workloads.retain(|workload| {
            (options.wide || workload.target.is_some()) && workload.is_among(&options.names)
        });
        if workloads.is_empty() {
            continue;
        }
        let database = Database::start(engine, options.cassandra).await?;
        for workload in workloads {
            let name = workload.name.clone();
            let row = rounds::run(workload, database.address, &contenders, options).await;
            rows.push(row.inspect(table::print_row).context(name)?);
        }
    }
    ensure!(!rows.is_empty(), "no workload has such a name");
    if let Some(file) = &options.chart {
        std::fs::write(file, chart::svg(&rows))?;
    }
    Ok(())
}

/// Threads and processes that start later inherit it. Across cores, the cost of waking a CPU
/// would hide a proxy's own.
fn pin_to_one_core() -> Result<()> {
    let allowed = sched_getaffinity(None)?;
    let last = (0..CpuSet::MAX_CPU).rfind(|&core| allowed.is_set(core));
    let mut only = CpuSet::new();
    only.set(last.context("no core to run on")?);
    Ok(sched_setaffinity(None, &only)?)
}
