//! The access map: its file, and the policy that it is compiled into.

mod compile;
mod file;
mod lookup;
mod marks;
mod settings;
mod sieve;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

pub(crate) use compile::bare_pattern;
pub use file::{Budget, MapFile, Table, Thresholds};
pub(crate) use lookup::Lookup;
pub(crate) use marks::Marks;
pub use settings::Settings;

use crate::yaml::{FileError, Source};
use crate::{Notation, Pattern, Shape, glob};
use settings::Overrides;

/// Everything that decides a verdict. It never changes: a reload makes a new one.
///
/// The default is the policy without a map, under which nothing is `unmapped`.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    has_map: bool,
    general: Overrides,
    /// In the order of the file.
    resource_globs: Vec<(String, Overrides)>,
    resources: HashMap<String, Overrides>,
    tables: BTreeMap<String, Table>,
    patterns: Vec<Arc<Pattern>>,
    by_terms: Lookup,
    by_fields: Lookup,
}

impl Policy {
    /// Reads a map, with a notation for each engine that it may speak of.
    pub fn parse(source: Source<'_>, notations: &[&dyn Notation]) -> Result<Self, FileError> {
        compile::policy(source, notations)
    }

    pub fn has_map(&self) -> bool {
        self.has_map
    }

    /// In the order of the file.
    pub fn patterns(&self) -> &[Arc<Pattern>] {
        &self.patterns
    }

    /// The declared keys of a table. A name with `*` in the map declares many.
    pub fn table(&self, name: &str) -> Option<&Table> {
        self.tables.get(name).or_else(|| {
            let mut tables = self.tables.iter();
            tables
                .find(|(glob, _)| glob::matches(glob, name.as_bytes()))
                .map(|(_, table)| table)
        })
    }

    /// What each rule does on a resource, before any pattern has its say.
    pub fn settings(&self, resource: &str) -> Settings {
        let globs = (self.resource_globs.iter())
            .filter(|(glob, _)| glob::matches(glob, resource.as_bytes()))
            .map(|(_, overrides)| overrides);
        // The plain name has the last word.
        let own = globs.chain(self.resources.get(resource));
        own.fold(Settings::defaults().with(&self.general), Settings::with)
    }

    /// The patterns with the operation and the resource of `shape`, in the order of the file.
    pub fn patterns_about(&self, shape: &Shape) -> Vec<&Arc<Pattern>> {
        self.about(shape, self.by_terms.having(&Marks::of_target(shape)))
    }

    /// Those of them that `shape` may fit.
    pub(crate) fn patterns_for(&self, shape: &Shape) -> Vec<&Arc<Pattern>> {
        self.about(shape, self.by_terms.find(&Marks::of_terms(shape, &[])))
    }

    /// Those of them that may test the same fields as `shape`.
    pub(crate) fn patterns_on_fields_of(&self, shape: &Shape) -> Vec<&Arc<Pattern>> {
        self.about(shape, self.by_fields.find(&Marks::of_fields(shape)))
    }

    pub(crate) fn add(&mut self, pattern: Arc<Pattern>) {
        let (shape, optional) = (&pattern.shape, &pattern.optional);
        self.by_terms.push(shape, &Marks::of_terms(shape, optional));
        (self.by_fields).push(shape, &Marks::of_declared_fields(shape, optional));
        self.patterns.push(pattern);
    }

    fn about(&self, shape: &Shape, positions: impl Iterator<Item = usize>) -> Vec<&Arc<Pattern>> {
        let patterns = positions.map(|position| &self.patterns[position]);
        patterns.filter(|pattern| pattern.is_about(shape)).collect()
    }
}
