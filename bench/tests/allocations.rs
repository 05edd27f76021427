//! Once warm, the gateway handles everyday traffic without allocating.

use shapegate_bench::in_process::Gateway;
use shapegate_bench::workload::{Engine, Warnings};

#[test]
fn the_warm_path_allocates_nothing() {
    for workload in Engine::ALL.into_iter().flat_map(Engine::workloads) {
        if workload.target.is_some() {
            let gateway = Gateway::new(&workload, Warnings::On).unwrap();
            let mut pass = gateway.connect(workload.script()).unwrap();
            let allocations = allocation_counter::measure(|| pass().unwrap());
            assert_eq!(allocations.count_total, 0, "{}", workload.name);
        }
    }
}
