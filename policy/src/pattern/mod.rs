//! A named way of reaching data, and whether a query belongs to it.

mod fit;
mod index;
mod placeholder;
mod template;

use std::sync::Arc;

use jiff::civil::Date;

pub(crate) use fit::Fit;
pub(crate) use index::LiteralIndex;
pub(crate) use placeholder::Placeholder;

use crate::map::{Budget, Thresholds};
use crate::recording::Fingerprint;
use crate::{RuleSet, Shape};

/// One entry under a map's `patterns`.
#[derive(Debug, Default)]
pub struct Pattern {
    pub name: Arc<str>,
    /// Where it stands in its file.
    pub line: usize,
    pub owner: Option<String>,
    /// As the pattern spells it. What its holes accept is kept beside it.
    pub shape: Shape,
    /// Paths whose predicates may be absent.
    pub optional: Vec<String>,
    /// The index that should serve it.
    pub index: Option<String>,
    pub allow: RuleSet,
    pub reason: Option<String>,
    pub expires: Option<Date>,
    pub budget: Budget,
    pub(crate) fingerprint: Fingerprint,
    pub(crate) thresholds: Thresholds,
    /// The bits of [`crate::Facts::levels`] that it does not accept.
    pub(crate) refused_levels: u32,
    /// What each hole accepts, by slot.
    pub(crate) placeholders: Vec<Placeholder>,
    /// Operators, each with a glob of paths. Empty if any change will do.
    pub(crate) changes: Vec<(&'static str, String)>,
}

impl Pattern {
    /// Whether a shape that fits can still miss, by a literal or a template.
    pub fn has_literals(&self) -> bool {
        self.placeholders.iter().any(Placeholder::has_literals)
    }

    /// Whether a shape that fits can still miss, by a value or by what it changes.
    pub fn is_choosy(&self) -> bool {
        self.has_literals() || !self.changes.is_empty()
    }

    /// Whether a shape is this pattern, given the right values.
    pub fn fits(&self, shape: &Shape) -> bool {
        self.is_about(shape) && Fit::of_shape(self).shape(shape).is_some()
    }

    pub(crate) fn is_about(&self, shape: &Shape) -> bool {
        let own = &self.shape;
        let same_index = match (&own.index, &shape.index) {
            (Some(glob), Some(index)) => crate::glob::matches(glob, index.as_bytes()),
            (own, other) => own == other,
        };
        own.engine == shape.engine
            && own.operation == shape.operation
            && crate::glob::matches(&own.resource, shape.resource.as_bytes())
            && same_index
    }

    /// Whether an update may apply `operator` to `path`, or to any path if that is not known.
    /// Leave to change a field covers what is inside it.
    pub(crate) fn permits_change(&self, operator: &str, path: Option<&[u8]>) -> bool {
        let covers = |glob: &str, path: &[u8]| {
            let dots = path
                .iter()
                .zip(0..)
                .filter(|(byte, _)| **byte == b'.')
                .map(|(_, at)| at);
            crate::glob::matches(glob, path)
                || dots
                    .take(glob.len())
                    .any(|end| crate::glob::matches(glob, &path[..end]))
        };
        self.changes.is_empty()
            || self.changes.iter().any(|(permitted, glob)| {
                *permitted == operator && path.is_none_or(|path| covers(glob, path))
            })
    }
}
