//! The seam between a protocol and the policy with its meters.

use std::sync::Arc;

use shapegate_policy::usage::{Capacity, Examined, Outcome};
use shapegate_policy::{Policy, Request, Rule};
use smallvec::SmallVec;

/// Judges requests and meters replies, for one upstream on one thread.
///
/// For each request: describe it, fill in `access` and `route` (probing, if that is needed and
/// [`worth_probing`](Self::worth_probing)), call [`judge`](Self::judge) once, and give the
/// permit back to [`meter`](Self::meter) with the reply.
pub trait Gate {
    /// Whether denials are carried out. When they are not, `judge` permits everything.
    fn enforces(&self) -> bool;

    /// The policy in force, for its `tables`.
    fn policy(&self) -> Arc<Policy>;

    /// Whether `policy` is still the one in force. Cheaper than a reference that all threads count.
    fn is_under(&self, policy: &Arc<Policy>) -> bool {
        Arc::ptr_eq(&self.policy(), policy)
    }

    /// False for what is unreadable, or is denied whatever its plan. Counts nothing.
    fn worth_probing(&self, request: &Request) -> bool;

    /// Counts the request with its violations, and says whether to forward it.
    /// One denied query denies the whole request.
    fn judge(&self, request: &Request, caller: Caller) -> Result<Permit, Denial>;

    /// Counts a request for a later page, by the permit of the one that opened the cursor.
    fn resume(&self, permit: &Permit);

    /// Counts a reply. Rows and bytes are divided among the permit's patterns.
    fn meter(&self, permit: &Permit, outcome: &Outcome);

    /// Counts the capacity that the query at this position in the request consumed.
    fn charge(&self, permit: &Permit, query: usize, capacity: Capacity);

    /// Counts what the engine examined for one sampled request.
    fn examined(&self, permit: &Permit, examined: Examined);

    /// The name of the pattern that the first query matched.
    fn pattern_name(&self, permit: &Permit) -> Option<Arc<str>>;

    /// Counts a probe.
    fn probed(&self, result: ProbeResult);
}

/// Whether the database has accepted whoever sent a request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Caller {
    /// Gets no advice about indexes, and creates no label.
    #[default]
    Stranger,
    Accepted,
}

/// Leave to forward one request, and where its cost goes. Valid on any thread, and after reloads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Permit {
    /// One for each shape and pattern in the request.
    pub entries: SmallVec<Entry, 1>,
    /// For each query, its place in `entries`. Empty if there is only one of those.
    pub entry_of_query: SmallVec<u32, 2>,
}

/// Part of a [`Permit`]. Only the gate reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub account: u32,
    /// How many queries of the request it stands for.
    pub queries: u32,
    /// More rows than this make an `unbounded-read`.
    pub most_rows: u32,
    /// Whether the rule `tombstones` is on.
    pub reports_tombstones: bool,
}

/// The refusal of one request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    pub rule: Rule,
    /// The whole text for the client, from "shapegate: denied by rule" on.
    pub message: Arc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProbeResult {
    Answered,
    Failed,
    TimedOut,
}
