//! The log: JSON lines on standard error, or plain lines on a terminal. It never floods.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Repeats are summed up over this long.
pub const WINDOW: Duration = Duration::from_secs(10);

pub fn start() {
    let log = tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_target(false);
    // A full disk or a closed pipe must not stop traffic.
    let log = log.log_internal_errors(false);
    if io::stderr().is_terminal() {
        log.init();
    } else {
        log.json().flatten_event(true).init();
    }
    std::panic::set_hook(Box::new(|panic| {
        // The panic's own text could quote a request.
        let place = panic.location().map(ToString::to_string);
        tracing::error!(place, "a task panicked, which is a bug; the others go on");
    }));
}

/// Lets the first `most` events of a `kind` through in each window.
///
/// Returns how many were held back since the last one that was let through. A kind is made of
/// the gateway's own words and addresses, never of client text.
pub fn sparingly(kind: &str, most: u32) -> Option<u64> {
    struct Window {
        start: Instant,
        logged: u32,
        held_back: u64,
    }
    static WINDOWS: Mutex<BTreeMap<String, Window>> = Mutex::new(BTreeMap::new());

    let now = Instant::now();
    let mut windows = WINDOWS.lock();
    let window = windows.entry(kind.to_owned()).or_insert(Window {
        start: now,
        logged: 0,
        held_back: 0,
    });
    if now.duration_since(window.start) >= WINDOW {
        (window.start, window.logged) = (now, 0);
    }
    if window.logged == most {
        window.held_back += 1;
        return None;
    }
    window.logged += 1;
    Some(std::mem::take(&mut window.held_back))
}
