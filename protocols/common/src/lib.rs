//! What every wire protocol shares: the seams to the relay and to the policy, and two caches.
//!
//! A [`Session`] is a state machine over the two [`Lane`]s of a connection. It describes each
//! request, asks the [`Gate`], and passes the bytes on or answers in their place. Nothing here
//! touches a socket, reads a clock or keeps a metric.

mod answers;
mod cache;
mod gate;
mod lane;
mod session;

pub use answers::{Answers, Claim, Lookup, PROBE_DEADLINE, PROBE_POLL, Prober, SharedAnswers};
pub use cache::Cache;
pub use gate::{Caller, Denial, Entry, Gate, Permit, ProbeResult};
pub use lane::Lane;
pub use session::{Hangup, Lanes, Session};
