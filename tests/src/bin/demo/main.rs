//! `cargo demo`: real engines, the gateway in front of them, and small applications that send
//! honest and dangerous queries through it.

mod account;
mod application;
mod cql;
mod dynamodb;
mod gateway;
mod mongodb;
mod summary;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::account::Account;
use crate::gateway::Gateway;

/// One engine's share of the demo. The engine runs until this is dropped.
trait Part {
    /// The heading of its account.
    fn title(&self) -> &'static str;

    /// What `shapegate serve` takes.
    fn upstream(&self) -> String;

    /// Its access map, from the top of the repository.
    fn map(&self) -> &'static str;

    /// Sends the application's traffic to the gateway at `address`, and tells what came of it.
    fn run(&self, address: &str, account: &Account) -> Result<()>;
}

#[derive(Clone, Copy, ValueEnum)]
enum EngineName {
    Cql,
    Dynamodb,
    Mongodb,
}

impl EngineName {
    fn start(self) -> Result<Box<dyn Part>> {
        Ok(match self {
            Self::Cql => Box::new(cql::Blog::start()?),
            Self::Dynamodb => Box::new(dynamodb::Shop::start()?),
            Self::Mongodb => Box::new(mongodb::Shop::start()?),
        })
    }
}

/// Shows shapegate at work on real engines.
#[derive(Parser)]
#[command(bin_name = "cargo demo")]
struct Options {
    /// The engines to put behind one gateway
    #[arg(default_value = "dynamodb")]
    engines: Vec<EngineName>,

    /// End after the account, rather than leave the gateway running
    #[arg(long)]
    exit: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let account = Account::new();

    account.note("Building the gateway.");
    let binary = shapegate_tests::build_gateway("dev")?;
    account.note("Starting the database. MongoDB and Cassandra are installed on their first run.");
    let parts = options.engines.iter().map(|engine| engine.start());
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let gateway = Gateway::start(&binary, &parts)?;

    for (part, address) in parts.iter().zip(&gateway.listeners) {
        account.heading(part.title());
        account.note(&format!(
            "The gateway on {address} enforces {}.",
            part.map()
        ));
        part.run(address, &account)?;
    }

    account.heading("What each pattern cost");
    summary::print(&gateway.settled_metrics()?);

    if !options.exit {
        account.heading("Still running, until Ctrl-C");
        println!("  Status page  http://{}/", gateway.admin);
        println!("  Metrics      http://{}/metrics", gateway.admin);
        std::io::copy(&mut std::io::stdin(), &mut std::io::sink())?;
    }
    Ok(())
}
