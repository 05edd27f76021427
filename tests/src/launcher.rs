//! The command line of the Python launcher.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use serde_json::Value;

/// A real engine, installed if need be, that runs until this is dropped.
pub struct Engine {
    launcher: Child,
    upstream: String,
}

impl Engine {
    /// Starts what `tests/launch.py` does with these arguments, such as `["mongodb"]`.
    pub fn start(arguments: &[&str]) -> Result<Self> {
        let mut launcher = launch()
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot run python3, which starts the engines")?;
        let mut line = String::new();
        BufReader::new(launcher.stdout.take().context("no stdout")?).read_line(&mut line)?;
        let addresses: Value = serde_json::from_str(&line)
            .with_context(|| format!("{} did not start", arguments.join(" ")))?;
        let upstream = addresses["upstream"].as_str().context("no upstream")?;
        Ok(Self {
            launcher,
            upstream: upstream.to_owned(),
        })
    }

    /// What `shapegate serve` takes, such as `mongodb://127.0.0.1:12345`.
    pub fn upstream(&self) -> &str {
        &self.upstream
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // Waiting closes the launcher's stdin, at which it stops the engine and removes its data.
        let _ = self.launcher.wait();
    }
}

/// A program of the tests' virtual environment, such as `pytest` or `python`.
pub fn in_virtualenv(program: &str) -> Command {
    let mut command = launch();
    command.args(["run", program]);
    command
}

fn launch() -> Command {
    let mut command = crate::command("python3");
    command.arg("tests/launch.py");
    command
}
