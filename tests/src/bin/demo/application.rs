//! Runs one of the Python applications in `tests/demo/`, which tell of their steps in JSON lines.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::account::Account;

/// Runs `tests/demo/NAME.py` against the gateway at `address`.
pub fn run(name: &str, address: &str, account: &Account) -> Result<()> {
    let mut application = shapegate_tests::in_virtualenv("python")
        .args(["-m", &format!("demo.{name}"), address])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()?;
    for line in BufReader::new(application.stdout.take().context("no stdout")?).lines() {
        let event: Value = serde_json::from_str(&line?)?;
        let text = |key: &str| event[key].as_str().unwrap_or_default().to_owned();
        if event["section"].is_string() {
            account.section(&text("section"));
        } else if event["error"].is_string() {
            account.step(&text("step"), Err(text("error")))?;
        } else {
            account.step(&text("step"), Ok(text("result")))?;
        }
    }
    ensure!(application.wait()?.success(), "the application failed");
    Ok(())
}
