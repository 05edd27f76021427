//! Runs the DynamoDB engine as a process of its own.

use anyhow::Result;
use clap::Parser;
use serde_json::json;

/// Serves an empty DynamoDB database on loopback, and prints its address as one line of JSON.
#[derive(Parser)]
struct Options {
    /// By default, a free one.
    #[arg(long, default_value_t = 0)]
    port: u16,
}

fn main() -> Result<()> {
    let address = shapegate_tests::start_dynoxide(Options::parse().port)?;
    let (upstream, endpoint) = (
        format!("dynamodb+http://{address}"),
        format!("http://{address}"),
    );
    println!("{}", json!({ "upstream": upstream, "endpoint": endpoint }));
    loop {
        std::thread::park();
    }
}
