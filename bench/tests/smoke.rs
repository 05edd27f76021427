//! The benchmarks still run against the gateway as it is now. Their figures are not looked at.

use std::process::Command;
use std::sync::Barrier;

use anyhow::{Result, ensure};
use shapegate_bench::in_process::Gateway;
use shapegate_bench::workload::{Engine, Warnings};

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

#[test]
fn threads_that_warm_up_together_all_get_their_replies() -> Result<()> {
    for engine in Engine::ALL {
        let workload = &engine.workloads()[0];
        for _ in 0..20 {
            let (gateway, together) = (Gateway::new(workload, Warnings::On)?, Barrier::new(4));
            std::thread::scope(|scope| {
                for _ in 0..4 {
                    scope.spawn(|| {
                        let script = workload.script();
                        together.wait();
                        let outcome = gateway.connect(script).and_then(|mut pass| pass());
                        assert!(outcome.is_ok(), "{}: {outcome:?}", workload.name);
                    });
                }
            });
        }
    }
    Ok(())
}
