//! Runs the DynamoDB engine as a process of its own.

use anyhow::Result;
use clap::Parser;
use serde_json::json;

/// Serves a DynamoDB database on loopback, and prints its address as one line of JSON.
#[derive(Parser)]
struct Options {
    /// By default, a free one.
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// Keeps the data in this file, so that it outlives a restart.
    #[arg(long, default_value = ":memory:")]
    file: String,
}

fn main() -> Result<()> {
    let Options { port, file } = Options::parse();
    let address = shapegate_tests::serve_dynoxide(dynoxide::Database::new(&file)?, port)?;
    let (upstream, endpoint) = (
        format!("dynamodb+http://{address}"),
        format!("http://{address}"),
    );
    println!("{}", json!({ "upstream": upstream, "endpoint": endpoint }));
    loop {
        std::thread::park();
    }
}
