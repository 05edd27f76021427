//! The `shapegate` program: listeners, the relay, meters, admin pages and the command line.
//!
//! This is a library only so that benchmarks can reach the gate. It has no stable interface.

mod admin;
mod commands;
pub mod config;
pub mod engines;
pub mod gate;
pub mod ledger;
mod log;
pub mod net;
mod recorder;
pub mod relay;
mod runtime;
pub mod server;
mod watch;
mod whole_file;
mod words;

pub use commands::run;
