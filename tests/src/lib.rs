//! What the end-to-end tests, the demo and the benchmarks share: the gateway's binary, and the
//! real engines that the Python package in `launcher/` installs and starts.

mod binary;
mod dynoxide;
mod launcher;

pub use binary::build_gateway;
pub use dynoxide::{serve_dynoxide, start_dynoxide};
pub use launcher::{Engine, in_virtualenv};

use std::path::Path;
use std::process::Command;

/// The repository's top folder.
pub fn root() -> &'static Path {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
    tests.parent().unwrap_or(tests)
}

/// A command that runs in [`root`], without the variables that cargo sets for the running package:
/// build scripts watch those, so a cargo that inherited them would compile everything again.
fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root());
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(name);
        }
    }
    command
}
