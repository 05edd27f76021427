//! Runs `cargo demo` as a newcomer would.

use std::process::Command;

use anyhow::{Result, ensure};

#[test]
fn cql() -> Result<()> {
    let account = demo("cql")?;
    let denials = ["allow-filtering", "scan", "unmapped", "destructive"];
    assert_eq!(rules_that_denied(&account), denials, "{account}");
    assert_eq!(usage(&account, "posts-by-author"), ["200", "0", "1000"]);
    assert!(account.contains("hot-key"), "{account}");
    Ok(())
}

#[test]
fn dynamodb() -> Result<()> {
    let account = demo("dynamodb")?;
    let denials = [
        "scan",
        "operator-injection",
        "unmapped",
        "unmapped",
        "destructive",
    ];
    assert_eq!(rules_that_denied(&account), denials, "{account}");
    assert_eq!(usage(&account, "customer-orders"), ["100", "0", "500"]);
    for warning in [
        "unbounded-array",
        "weak-consistency",
        "fan-out",
        "large-item",
        "inline-literals",
        "over-budget",
        "hot-key",
    ] {
        assert!(account.contains(warning), "{warning}: {account}");
    }
    Ok(())
}

#[test]
fn mongodb() -> Result<()> {
    let account = demo("mongodb")?;
    let denials = [
        "operator-injection",
        "server-js",
        "destructive",
        "unmapped",
        "scan",
    ];
    assert_eq!(rules_that_denied(&account), denials, "{account}");
    assert_eq!(usage(&account, "login"), ["200", "0", "200"]);
    assert_eq!(usage(&account, "track-parcel"), ["201", "1", "200"]);
    for warning in [
        "unbounded-array",
        "unbounded-read",
        "mass-write",
        "weak-consistency",
        "over-budget",
        "hot-key",
    ] {
        assert!(account.contains(warning), "{warning}: {account}");
    }
    Ok(())
}

fn demo(engine: &str) -> Result<String> {
    let mut demo = Command::new(env!("CARGO_BIN_EXE_demo"));
    let output = demo.args([engine, "--exit"]).output()?;
    let account = String::from_utf8(output.stdout)?;
    let errors = String::from_utf8(output.stderr)?;
    ensure!(output.status.success(), "{account}{errors}");
    Ok(account)
}

fn rules_that_denied(account: &str) -> Vec<&str> {
    let denials = account.lines().filter(|line| line.starts_with("  denied "));
    denials.filter_map(|line| line.rsplit(' ').next()).collect()
}

/// The requests, denials and rows of a pattern in the closing table.
fn usage<'a>(account: &'a str, pattern: &str) -> Vec<&'a str> {
    let mut rows = account.lines().map(|line| line.split_whitespace().skip(1));
    let row = rows.find_map(|mut cells| (cells.next() == Some(pattern)).then_some(cells));
    row.into_iter().flatten().take(3).collect()
}
