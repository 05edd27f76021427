//! The command line.

mod check;
mod editors;
mod hot_key;
mod learn;
mod report;
mod rules;
mod serve;
mod sources;

use std::io;
use std::process::ExitCode;

use clap::Parser;

/// Names, guards and meters every MongoDB, DynamoDB and CQL query.
#[derive(Parser)]
#[command(name = "shapegate", version)]
enum Command {
    /// Run the gateway in front of a database.
    Serve(Box<serve::Arguments>),
    /// Create an access map from observed traffic, or append what is new to one.
    Learn(learn::Arguments),
    /// Check a map, and traffic against it. Exits 0 if clean, 1 on findings, 2 on unusable input.
    Check(check::Arguments),
    /// Show patterns by time, cost and violations, with the fix for each scan.
    Report(report::Arguments),
    /// Show what each rule catches, and the fix.
    Rules(rules::Arguments),
    /// Print a JSON Schema, for editors.
    Schema { format: editors::Format },
    /// Print the completions for a shell.
    Completions { shell: clap_complete::Shell },
    /// Test a suspected key against the hash of a hot key: exit 0 if it is that key, 1 if not.
    HotKey(hot_key::Arguments),
}

/// The exit code for input that cannot be used, as clap has it for flags.
const UNUSABLE: u8 = 2;

pub fn run() -> ExitCode {
    let result = match Command::parse() {
        Command::Serve(arguments) => serve::run(*arguments),
        Command::Learn(arguments) => learn::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Report(arguments) => report::run(&arguments),
        Command::Rules(arguments) => rules::run(&arguments),
        Command::Schema { format } => editors::schema(format),
        Command::Completions { shell } => editors::completions(shell),
        Command::HotKey(arguments) => hot_key::run(arguments),
    };
    result.unwrap_or_else(|error| {
        // Whoever pipes into `head` has had what they wanted.
        if error
            .downcast_ref()
            .is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        eprintln!("error: {error:#}");
        ExitCode::from(UNUSABLE)
    })
}
