//! The comparison still runs against the gateway as it is now. Its figures are not looked at.

use std::process::Command;

use anyhow::{Result, ensure};

#[test]
fn one_workload_runs_through_every_contender() -> Result<()> {
    let output = Command::new(env!("CARGO_BIN_EXE_compare"))
        .args(["CQL 100 rows", "--rounds=1", "--round-ms=50", "--rate=0"])
        .arg("--gateway")
        .arg(shapegate_tests::build_gateway("dev")?)
        .output()?;
    let errors = String::from_utf8(output.stderr)?;
    ensure!(output.status.success(), "{errors}");
    let table = String::from_utf8(output.stdout)?;
    for contender in ["direct", "bare relay", "HAProxy", "shapegate"] {
        assert!(table.contains(&format!("| {contender} ")), "{table}");
    }
    Ok(())
}
