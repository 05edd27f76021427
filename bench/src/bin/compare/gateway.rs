//! The gateway, enforcing a map while its metrics are scraped.

use std::fs;
use std::io::{self, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use shapegate_bench::workload::dynamodb::{KEY_ID, REGION, SECRET};
use shapegate_bench::workload::{Engine, Twist, Warnings, Workload};

use crate::haproxy::Side;
use crate::process::{Process, free_address};

pub const SCRAPE_INTERVAL: Duration = Duration::from_secs(1);

/// The configuration of one thread in front of one engine, in `folder`.
pub fn config(
    workload: &Workload,
    warnings: Warnings,
    [listen, upstream]: [Side; 2],
    folder: &Path,
) -> Result<Value> {
    let scheme = match workload.engine {
        Engine::Mongodb => "mongodb",
        Engine::Cql => "cql",
        Engine::Dynamodb => "dynamodb+http",
    };
    fs::write(folder.join("map.yaml"), workload.map(warnings))?;
    let mut entry = json!({
    "upstream": format!("{scheme}://{}", upstream.address),
    "listen": listen.address,
    "mode": "enforce",
    "map": "map.yaml",
    });
    if let Some(file) = listen.certificate {
        entry["tls"] = json!({ "cert": file, "key": file });
    }
    if let Some(file) = upstream.certificate {
        entry["upstream_tls"] = json!({ "ca": file });
    }
    if workload.twist == Some(Twist::ReSigned) {
        fs::write(folder.join("keys"), format!("{KEY_ID}:{SECRET}"))?;
        entry["dynamodb"] = json!({ "region": REGION, "resign_keys": "keys" });
    }
    Ok(json!({ "version": 1, "admin": free_address()?, "threads": 1, "upstreams": [entry] }))
}

pub fn start(binary: &Path, config: &Value, folder: &Path) -> Result<Process> {
    let (admin, listen) = (
        admin(config)?,
        serde_json::from_value(config["upstreams"][0]["listen"].clone())?,
    );
    let file = folder.join("shapegate.yaml");
    fs::write(&file, config.to_string())?;
    let mut command = Command::new(binary);
    command.args(["serve", "--config"]).arg(file).envs([
        ("AWS_ACCESS_KEY_ID", KEY_ID),
        ("AWS_SECRET_ACCESS_KEY", SECRET),
        ("AWS_REGION", REGION),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ]);
    let process = Process::start(&mut command, listen)?;
    std::thread::spawn(move || {
        while scrape(admin).is_ok() {
            std::thread::sleep(SCRAPE_INTERVAL);
        }
    });
    Ok(process)
}

pub fn admin(config: &Value) -> Result<SocketAddr> {
    Ok(serde_json::from_value(config["admin"].clone())?)
}

fn scrape(admin: SocketAddr) -> io::Result<u64> {
    let mut stream = TcpStream::connect(admin)?;
    stream.write_all(format!("GET /metrics HTTP/1.0\r\nHost: {admin}\r\n\r\n").as_bytes())?;
    io::copy(&mut stream, &mut io::sink())
}
