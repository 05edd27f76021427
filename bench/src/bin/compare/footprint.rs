//! What is no cost of a request: starting, resting, and `learn` and `check` on many shapes.

use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use shapegate_bench::statistics::median;
use shapegate_bench::workload::{Warnings, mongodb};
use tempfile::TempDir;

use crate::connection::Connection;
use crate::gateway;
use crate::process::free_address;

const STARTS: usize = 9;
/// The most that the gateway starts by default.
const THREADS: usize = 4;

pub async fn print(binary: &Path, mongod: SocketAddr) -> Result<()> {
    at_rest(binary, mongod)?;
    learn_and_check(binary, mongod, 5000).await?;
    learn_and_check(binary, mongod, 50_000).await
}

fn at_rest(binary: &Path, mongod: SocketAddr) -> Result<()> {
    let (mut millis, mut mib) = (Vec::new(), Vec::new());
    for _ in 0..STARTS {
        let (folder, sides) = (TempDir::new()?, [free_address()?.into(), mongod.into()]);
        let mut config =
            gateway::config(&mongodb::new_shapes(0), Warnings::On, sides, folder.path())?;
        config["threads"] = THREADS.into();
        let start = Instant::now();
        let process = gateway::start(binary, &config, folder.path())?;
        millis.push(start.elapsed().as_secs_f64() * 1e3);
        std::thread::sleep(gateway::SCRAPE_INTERVAL / 10);
        mib.push(process.peak_mib()?);
    }
    let (millis, mib) = (median(millis), median(mib));
    println!("With {THREADS} threads: ready in {millis:.1} ms, and {mib:.1} MiB at rest");
    Ok(())
}

async fn learn_and_check(binary: &Path, mongod: SocketAddr, shapes: usize) -> Result<()> {
    let (folder, listen, workload) = (
        TempDir::new()?,
        free_address()?,
        mongodb::new_shapes(shapes),
    );
    let mut config = gateway::config(
        &workload,
        Warnings::On,
        [listen.into(), mongod.into()],
        folder.path(),
    )?;
    config["limits"]["shapes"] = (2 * shapes).into();
    let _until_dropped = gateway::start(binary, &config, folder.path())?;
    let script = workload.script();
    let mut connection = Connection::open(listen, &script).await?;
    for request in &script.requests {
        connection.demand(request).await?;
    }

    let (source, map) = (
        format!("http://{}", gateway::admin(&config)?),
        folder.path().join("learned.yaml"),
    );
    for verb in ["learn", "check"] {
        let start = Instant::now();
        let output = Command::new(binary)
            .args([verb, "--from", &source, "--map"])
            .arg(&map)
            .output()?;
        let seconds = start.elapsed().as_secs_f64();
        ensure!(
            output.status.success(),
            "{verb}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        let patterns = shapegate::config::read_map(&map)?.patterns().len();
        println!("{verb} on {shapes} shapes, with {patterns} patterns: {seconds:.2} s");
    }
    Ok(())
}
