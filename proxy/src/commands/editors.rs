//! `shapegate schema` and `shapegate completions`: help for editors and shells.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;
use schemars::schema_for;
use shapegate_policy::map::MapFile;

use crate::config::Config;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// The access map.
    Map,
    /// The file of `serve --config`.
    Config,
}

pub fn schema(format: Format) -> anyhow::Result<ExitCode> {
    let schema = match format {
        Format::Map => schema_for!(MapFile),
        Format::Config => schema_for!(Config),
    };
    writeln!(io::stdout(), "{:#}", schema.as_value())?;
    Ok(ExitCode::SUCCESS)
}

pub fn completions(shell: Shell) -> anyhow::Result<ExitCode> {
    // The generator panics if it cannot write, as when the reader has gone.
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut super::Command::command(),
        "shapegate",
        &mut script,
    );
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
