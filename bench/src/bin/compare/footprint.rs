//! What is no cost of a request: starting, resting, and `learn` and `check` on many shapes.

use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use bson::{Document, doc};
use shapegate_bench::statistics::median;
use shapegate_bench::workload::{Script, Warnings, mongodb};
use tempfile::TempDir;

use crate::connection::Connection;
use crate::gateway;
use crate::process::free_address;

const STARTS: usize = 9;
/// The most that the gateway starts by default.
const THREADS: usize = 4;

pub async fn print(binary: &Path, mongod: SocketAddr) -> Result<()> {
    at_rest(binary, mongod)?;
    for count in [5000, 50_000] {
        let plain = mongodb::new_shapes(count).script();
        learn_and_check(binary, mongod, "shapes", &plain).await?;
        let branching = Script {
            requests: (1..=count).map(branching_read).collect(),
            ..plain
        };
        learn_and_check(binary, mongod, "shapes that differ in `$or`", &branching).await?;
    }
    Ok(())
}

/// All are on one collection. The bits of `number` choose the fields of one branch.
fn branching_read(number: usize) -> Vec<u8> {
    let names = ('a'..='p').enumerate();
    let names = names.filter(|(bit, _)| number >> bit & 1 == 1);
    let branch: Document = names.map(|(_, name)| (name.into(), 1.into())).collect();
    let filter = doc! { "_id": 1, "$or": [{ "z": 1 }, branch] };
    let find = doc! { "find": "loose_0", "filter": filter, "limit": 1, "$db": "bench" };
    mongodb::op_msg(&find, &[])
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

async fn learn_and_check(
    binary: &Path,
    mongod: SocketAddr,
    kind: &str,
    script: &Script,
) -> Result<()> {
    let (folder, listen, shapes) = (TempDir::new()?, free_address()?, script.requests.len());
    let mut config = gateway::config(
        &mongodb::new_shapes(0),
        Warnings::On,
        [listen.into(), mongod.into()],
        folder.path(),
    )?;
    config["limits"]["shapes"] = (2 * shapes).into();
    let _until_dropped = gateway::start(binary, &config, folder.path())?;
    let mut connection = Connection::open(listen, script).await?;
    for request in &script.requests {
        connection.demand(request).await?;
    }

    let (source, map) = (
        format!("http://{}", gateway::admin(&config)?),
        folder.path().join("learned.yaml"),
    );
    let seconds = |arguments: &[&str]| {
        let start = Instant::now();
        let mut command = Command::new(binary);
        let output = command.args(arguments).arg("--map").arg(&map).output()?;
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{arguments:?}: {errors}");
        Ok(start.elapsed().as_secs_f64())
    };
    let learn = seconds(&["learn", "--from", &source])?;
    let check = seconds(&["check", "--from", &source])?;
    // With no traffic to check, it does little but load the map.
    let load = seconds(&["check"])?;
    let patterns = shapegate::config::read_map(&map)?.patterns().len();
    println!(
        "{shapes} {kind}, {patterns} patterns: \
         learn {learn:.2} s, check {check:.2} s, loading the map {load:.2} s"
    );
    Ok(())
}
