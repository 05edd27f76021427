//! What a gateway has seen: shapes, plans and counts, and never a value.

mod format;
mod judged;
mod literals;

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

pub use judged::Judged;
pub use literals::{Fingerprint, Literals};

use crate::usage::Usage;
use crate::{Kind, Shape};

/// The label of requests that need no pattern.
pub const SYSTEM: &str = "system";

/// The usage of each shape, apart for each pattern that its requests matched.
#[derive(Clone, Debug, Default)]
pub struct Recording {
    /// Random ids of the files and processes that it counts. Recordings that share one overlap.
    origins: BTreeSet<String>,
    entries: Vec<Recorded>,
    positions: HashMap<Key, usize>,
}

/// The requests of one shape that matched one pattern, or none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recorded {
    pub engine: String,
    /// What the gateway's map called them at the time, or [`SYSTEM`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pattern: Option<Arc<str>>,
    /// Canonical. Absent for requests whose shapes found no room.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shape: Option<Arc<Shape>>,
    #[serde(default, skip_serializing_if = "Literals::is_empty")]
    pub literals: Literals,
    pub usage: Usage,
}

type Key = (String, Option<Arc<str>>, Option<Arc<Shape>>);

impl Recording {
    /// An empty recording. `origin` must be unlike that of any other.
    pub fn from_origin(origin: String) -> Self {
        Self {
            origins: [origin].into(),
            ..Self::default()
        }
    }

    pub fn into_entries(self) -> impl Iterator<Item = Recorded> {
        self.entries.into_iter()
    }

    /// In the order in which they were first seen.
    pub fn entries(&self) -> &[Recorded] {
        &self.entries
    }

    /// Counts further requests. Past `most_shapes`, a new shape is counted to its pattern alone.
    pub fn add(&mut self, mut more: Recorded, most_shapes: usize) {
        let is_full = self.entries.len() >= most_shapes;
        if (is_full && !self.positions.contains_key(&more.key()))
            || !more.shape.as_deref().is_none_or(format::can_hold)
        {
            (more.shape, more.literals) = (None, Literals::default());
        }
        self.combine(more, |usage, more| *usage += &more);
    }

    /// Adds another replica's recording. Of two views of one recording, the fuller counts.
    pub fn merge(&mut self, other: Self) {
        let overlaps = !self.origins.is_disjoint(&other.origins);
        self.origins.extend(other.origins);
        if self.entries.is_empty() {
            (self.entries, self.positions) = (other.entries, other.positions);
            return;
        }
        for entry in other.entries {
            self.combine(entry, |usage, mut other| {
                if !overlaps {
                    return *usage += &other;
                }
                if (other.requests(), other.accepted) > (usage.requests(), usage.accepted) {
                    std::mem::swap(usage, &mut other);
                }
                usage.seen.widen(&other.seen);
            });
        }
    }

    fn combine(&mut self, entry: Recorded, combine: impl FnOnce(&mut Usage, Usage)) {
        let next = self.entries.len();
        let position = *self.positions.entry(entry.key()).or_insert(next);
        match self.entries.get_mut(position) {
            None => self.entries.push(entry),
            Some(known) => {
                known.literals.widen(&entry.literals);
                combine(&mut known.usage, entry.usage);
            }
        }
    }
}

impl Recorded {
    /// The `pattern` label that its requests had.
    pub fn label(&self) -> String {
        (self.pattern.as_deref()).map_or_else(|| self.unmapped_label(), str::to_owned)
    }

    /// The `pattern` label of its requests where no pattern matches them.
    pub fn unmapped_label(&self) -> String {
        match &self.shape {
            _ if self.is_upkeep() => SYSTEM.to_owned(),
            Some(shape) => format!("unmapped:{}", shape.id()),
            None => "unmapped:other".to_owned(),
        }
    }

    pub fn is_upkeep(&self) -> bool {
        match &self.shape {
            Some(shape) => shape.kind == Kind::Upkeep,
            None => self.pattern.as_deref() == Some(SYSTEM),
        }
    }

    fn key(&self) -> Key {
        (
            self.engine.clone(),
            self.pattern.clone(),
            self.shape.clone(),
        )
    }
}
