//! How requests compared with the literals of patterns, which their shapes cannot tell.

use std::collections::BTreeSet;

use ring::digest;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// Each edit of a pattern leaves a fingerprint behind, so there has to be an end.
const MOST_FINGERPRINTS: usize = 20_000;

/// What the gateway found when it had the values at hand.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Literals {
    /// Patterns that the requests matched.
    pub matched: BTreeSet<Fingerprint>,
    /// Patterns that the shape fits, and that a request missed by a literal or a changed field.
    pub missed: BTreeSet<Fingerprint>,
}

impl Literals {
    pub fn is_empty(&self) -> bool {
        self.matched.is_empty() && self.missed.is_empty()
    }

    pub fn widen(&mut self, other: &Self) {
        for (own, more) in [
            (&mut self.matched, &other.matched),
            (&mut self.missed, &other.missed),
        ] {
            if own.len() < MOST_FINGERPRINTS {
                own.extend(more);
            }
        }
    }
}

/// Stands for the query of a pattern as it is written: it outlasts a new name, but not an edit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fingerprint(u64);

impl Fingerprint {
    pub(crate) fn of(query: &Json) -> Self {
        let hash = digest::digest(&digest::SHA256, query.to_string().as_bytes());
        // Six bytes survive the tools that read JSON numbers as doubles.
        let bytes = hash.as_ref().iter().take(6);
        Self(bytes.fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }
}
