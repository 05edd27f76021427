//! The access map: its file, and the policy that it is compiled into.

mod compile;
mod file;
mod lookup;
mod settings;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

pub use file::{Budget, MapFile, Table, Thresholds};
pub use settings::Settings;

use crate::yaml::{FileError, Source};
use crate::{Notation, Pattern, Shape, glob};
use lookup::Lookup;
use settings::Overrides;

/// Everything that decides a verdict. It never changes: a reload makes a new one.
///
/// The default is the policy without a map, under which nothing is `unmapped`.
#[derive(Debug, Default)]
pub struct Policy {
    has_map: bool,
    general: Overrides,
    /// Globs come before plain names, so that the plain name has the last word.
    resources: Vec<(String, Overrides)>,
    tables: BTreeMap<String, Table>,
    patterns: Vec<Arc<Pattern>>,
    /// Positions in `patterns`, by resource. Those with a glob are under the empty name too.
    by_resource: HashMap<String, Vec<usize>>,
    by_required_names: Lookup,
    by_tested_fields: Lookup,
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
        let own = self
            .resources
            .iter()
            .filter(|(glob, _)| glob::matches(glob, resource.as_bytes()));
        let general = Settings::defaults().with(&self.general);
        own.fold(general, |settings, (_, overrides)| settings.with(overrides))
    }

    /// The patterns with the operation and the resource of `shape`, in the order of the file.
    pub fn patterns_about(&self, shape: &Shape) -> Vec<&Arc<Pattern>> {
        let listed = [shape.resource.as_str(), ""].map(|name| self.by_resource.get(name));
        self.about(shape, listed.into_iter().flatten().flatten().copied())
    }

    /// Those of them that `shape` may fit.
    pub(crate) fn patterns_for(&self, shape: &Shape) -> Vec<&Arc<Pattern>> {
        let names = lookup::required_names(shape);
        self.about(shape, self.by_required_names.find(shape, &names))
    }

    /// Those of them that may test the same fields as `shape`.
    pub(crate) fn patterns_on_fields_of(&self, shape: &Shape) -> Vec<&Arc<Pattern>> {
        let fields = lookup::tested_fields(shape);
        self.about(shape, self.by_tested_fields.find(shape, &fields))
    }

    pub(crate) fn add(&mut self, pattern: Arc<Pattern>) {
        let (position, shape) = (self.patterns.len(), &pattern.shape);
        let resource = lookup::listed_as(&shape.resource).to_owned();
        self.by_resource.entry(resource).or_default().push(position);
        let names = Some(lookup::required_names(shape));
        self.by_required_names.insert(position, &pattern, names);
        let has_branches = shape.predicates().iter().any(|test| test.alternative);
        let fields = (!has_branches).then(|| lookup::tested_fields(shape));
        self.by_tested_fields.insert(position, &pattern, fields);
        self.patterns.push(pattern);
    }

    fn about(&self, shape: &Shape, positions: impl Iterator<Item = usize>) -> Vec<&Arc<Pattern>> {
        let mut positions: Vec<usize> = positions.collect();
        positions.sort_unstable();
        positions.dedup();
        let patterns = positions
            .into_iter()
            .map(|position| &self.patterns[position]);
        patterns.filter(|pattern| pattern.is_about(shape)).collect()
    }
}
