//! Runs the pytest tests of each folder here against the real binary.
//!
//! While working on one, run pytest itself: `tests/launch.py run pytest tests/e2e/mongodb`.

mod demo;

use anyhow::{Result, ensure};
use shapegate_tests::{build_gateway, in_virtualenv, root};

macro_rules! areas {
    ($($area:ident,)*) => {
        const AREAS: &[&str] = &[$(stringify!($area)),*];

        $(#[test]
        fn $area() -> Result<()> {
            pytest(stringify!($area))
        })*
    };
}

areas! {
    cql,
    dynamodb,
    mongodb,
    production,
    rollout,
    watch,
}

#[test]
fn every_folder_is_run() -> Result<()> {
    for entry in root().join("tests/e2e").read_dir()? {
        let folder = entry?.path();
        let listed = AREAS.iter().any(|area| folder.ends_with(area));
        let holds_tests = folder.is_dir() && !folder.ends_with("__pycache__");
        ensure!(listed || !holds_tests, "add {folder:?} to `areas!`");
    }
    Ok(())
}

fn pytest(area: &str) -> Result<()> {
    let output = in_virtualenv("pytest")
        .arg(format!("tests/e2e/{area}"))
        .env("GATEWAY_BINARY", build_gateway("dev")?)
        .env("DYNOXIDE_BINARY", env!("CARGO_BIN_EXE_dynoxide"))
        .output()?;
    print!("{}", String::from_utf8_lossy(&output.stdout));
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    ensure!(output.status.success(), "pytest failed on {area}");
    Ok(())
}
