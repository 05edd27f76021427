//! Finds, among thousands of patterns on one resource, the few that name what a shape names.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use crate::{Clause, Pattern, Shape, Term, glob};

/// Positions of patterns, by a set of names that a shape must share with them.
#[derive(Debug, Default)]
pub(super) struct Lookup {
    by_names: HashMap<u64, Vec<usize>>,
    /// Each combination of clauses that identifies one of those.
    identifying: BTreeSet<Vec<Clause>>,
    /// Patterns that leave names open, by resource. A glob is under the empty name.
    open: HashMap<String, Vec<usize>>,
}

pub(super) type Names = BTreeSet<(Clause, String)>;

impl Lookup {
    /// Without `names`, the pattern is found for every shape on its resource.
    pub fn insert(&mut self, position: usize, pattern: &Pattern, names: Option<Names>) {
        let shape = &pattern.shape;
        let is_fixed = |names: &Names| {
            pattern.optional.is_empty()
                && glob::is_plain(&shape.resource)
                && names.iter().all(|(_, name)| glob::is_plain(name))
        };
        let Some(names) = names.filter(is_fixed) else {
            let listed = self.open.entry(listed_as(&shape.resource).to_owned());
            return listed.or_default().push(position);
        };
        let identifies =
            |clause: &Clause| clause.always_identifies() || shape.clauses.contains_key(clause);
        let clauses: Vec<_> = Clause::ALL.into_iter().filter(identifies).collect();
        let listed = self.by_names.entry(key(shape, &clauses, &names));
        listed.or_default().push(position);
        self.identifying.insert(clauses);
    }

    pub fn find(&self, shape: &Shape, names: &Names) -> impl Iterator<Item = usize> {
        let keys = (self.identifying.iter()).map(|clauses| key(shape, clauses, names));
        let fixed = keys.map(|key| self.by_names.get(&key));
        let open = [shape.resource.as_str(), ""].map(|name| self.open.get(name));
        fixed.chain(open).flatten().flatten().copied()
    }
}

pub(super) fn listed_as(resource: &str) -> &str {
    if glob::is_plain(resource) {
        resource
    } else {
        ""
    }
}

/// Every name outside an "or", of whose branches a request may leave some out.
pub(super) fn required_names(shape: &Shape) -> Names {
    fn collect(clause: Clause, term: &Term, names: &mut Names) {
        match term {
            Term::Any(_) => return,
            Term::Test { path: name, .. }
            | Term::Order { path: name, .. }
            | Term::Call { name, .. }
            | Term::Field(name)
            | Term::Name(name) => _ = names.insert((clause, name.clone())),
            _ => {}
        }
        (term.children().iter()).for_each(|child| collect(clause, child, names));
    }
    let mut names = Names::new();
    (shape.clauses.iter()).for_each(|(clause, term)| collect(*clause, term, &mut names));
    names
}

pub(super) fn tested_fields(shape: &Shape) -> Names {
    let tests = shape.predicates().into_iter();
    tests.map(|test| (test.clause, test.path)).collect()
}

fn key(shape: &Shape, clauses: &[Clause], names: &Names) -> u64 {
    let names = names.iter().filter(|(clause, _)| clauses.contains(clause));
    FixedState::default().hash_one((&shape.resource, clauses, names.collect::<Vec<_>>()))
}
