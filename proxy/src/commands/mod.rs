//! The command line.

mod rules;
mod serve;

use std::io;
use std::process::ExitCode;

use clap::Parser;

/// Names, guards and meters every MongoDB, DynamoDB and CQL query.
#[derive(Parser)]
#[command(name = "shapegate", version)]
enum Command {
    /// Run the gateway in front of a database.
    Serve(Box<serve::Arguments>),
    /// Show what each rule catches, and the fix.
    Rules(rules::Arguments),
}

/// The exit code for input that cannot be used, as clap has it for flags.
const UNUSABLE: u8 = 2;

pub fn run() -> ExitCode {
    let result = match Command::parse() {
        Command::Serve(arguments) => serve::run(*arguments),
        Command::Rules(arguments) => rules::run(&arguments),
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
