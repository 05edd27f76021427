//! The traffic of the benchmarks, which none of the gateway's own code encodes, and a way to take it
//! through the gateway in one process.

mod cql;
pub mod framing;
pub mod in_process;
pub mod statistics;
pub mod stub;
pub mod workload;
