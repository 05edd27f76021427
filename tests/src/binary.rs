//! Builds the `shapegate` binary.

use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// Builds the gateway with a cargo profile, such as `dev`, and returns the binary's path.
pub fn build_gateway(profile: &str) -> Result<PathBuf> {
    let output = crate::command(env!("CARGO"))
        .args([
            "build",
            "--quiet",
            "--bin",
            "shapegate",
            "--profile",
            profile,
        ])
        .arg("--message-format=json-render-diagnostics")
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "the gateway does not build");
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<Value>()
        .find_map(|message| Some(message.ok()?["executable"].as_str()?.into()))
        .context("cargo named no executable")
}
