//! What a shape must have in common with a pattern, in a form that can be looked up.

use std::borrow::Cow;
use std::mem::discriminant;

use smallvec::SmallVec;

use super::sieve::key;
use crate::model::Predicate;
use crate::{Clause, Operator, Shape, Term, glob};

/// The marks of a shape, or of a pattern's shape.
#[derive(Default)]
pub(crate) struct Marks<'a> {
    /// A pattern has each of a shape's names in the same place, or a glob for it.
    pub names: Vec<(Place, Cow<'a, str>)>,
    /// Hashes of whole groups of terms. A pattern has each of a shape's in the same place, or it
    /// has `None` there, for a group that can be spelled in more ways than one.
    pub outlines: Vec<(Place, Option<u64>)>,
    /// The [`bit`] of each name that a shape must have to be compared with this pattern.
    pub required: u128,
}

/// Where in a shape something stands.
#[derive(Clone, Copy, Hash)]
pub(crate) struct Place {
    pub clause: Option<Clause>,
    /// A hash of the kinds of the terms that lead there.
    path: u64,
    is_negated: bool,
}

impl Place {
    fn new(clause: Option<Clause>, path: u64) -> Self {
        Self {
            clause,
            path,
            is_negated: false,
        }
    }
}

impl<'a> Marks<'a> {
    /// The operation, the resource and the index.
    pub fn of_target(shape: &'a Shape) -> Self {
        let place = |what: &str| Place::new(None, key((what, &shape.operation)));
        let mut names = vec![(place("resource"), Cow::from(&shape.resource))];
        names.extend((shape.index.iter()).map(|index| (place("index"), index.into())));
        Self {
            names,
            ..Self::default()
        }
    }

    /// What [`crate::pattern::Fit`] compares, but for the values.
    pub fn of_terms(shape: &'a Shape, optional: &[String]) -> Self {
        let mut marks = Self::of_target(shape);
        for clause in Clause::ALL {
            let (terms, place) = (shape.terms(clause), Place::new(Some(clause), 0));
            let outline = marks.add_terms(terms, clause.is_ordered(), place, true, optional);
            marks.outlines.push((place, outline));
        }
        marks
    }

    /// The fields that are tested, however that is done.
    pub fn of_fields(shape: &'a Shape) -> Self {
        Self::of_tests(shape, shape.predicates())
    }

    fn of_tests(shape: &'a Shape, tests: Vec<Predicate<'_>>) -> Self {
        let mut marks = Self::of_target(shape);
        let mut fields: Vec<_> = tests
            .into_iter()
            .map(|test| (test.clause, test.path))
            .collect();
        fields.sort_unstable();
        fields.dedup();
        let place = |clause| Place::new(Some(clause), 0);
        marks.outlines.extend(Clause::ALL.map(|clause| {
            let own = fields.iter().filter(|(own, _)| *own == clause);
            let outline = own.fold(0, |earlier, (_, path)| key((earlier, path)));
            (place(clause), Some(outline))
        }));
        let name = |(clause, path): (_, String)| (place(clause), path.into());
        marks.names.extend(fields.into_iter().map(name));
        marks
    }

    /// The fields of a pattern, which may leave it open which of them a request tests.
    pub fn of_declared_fields(shape: &'a Shape, optional: &[String]) -> Self {
        let tests = shape.predicates();
        let is_loose = !optional.is_empty()
            || !glob::is_plain(&shape.resource)
            || (tests.iter()).any(|test| test.alternative || !glob::is_plain(&test.path));
        let mut marks = Self::of_tests(shape, tests);
        if is_loose {
            (marks.outlines.iter_mut()).for_each(|(_, outline)| *outline = None);
        }
        for term in shape.clauses.values().flat_map(Term::children) {
            if let Term::Test { path, operator, .. } = term
                && *operator != Operator::Element
                && glob::is_plain(path)
                && !optional.contains(path)
            {
                marks.required |= bit(path);
            }
        }
        marks
    }

    /// Returns their outline.
    fn add_terms(
        &mut self,
        terms: &'a [Term],
        is_ordered: bool,
        place: Place,
        is_required: bool,
        optional: &[String],
    ) -> Option<u64> {
        let add = |term| self.add_term(term, place, is_required, optional);
        let mut outlines: SmallVec<_, 8> = terms.iter().map(add).collect();
        if !is_ordered {
            outlines.sort_unstable();
            outlines.dedup();
        }
        (outlines.into_iter()).try_fold(0, |earlier, outline| Some(key((earlier, outline?))))
    }

    fn add_term(
        &mut self,
        term: &'a Term,
        mut place: Place,
        mut is_required: bool,
        optional: &[String],
    ) -> Option<u64> {
        let (name, operator, is_descending) = match term {
            Term::Value(_) | Term::List(_) => return Some(0),
            Term::Test { path, operator, .. } => (Some(path), Some(operator), false),
            Term::Order { path, descending } => (Some(path), None, *descending),
            Term::Call { name, .. } | Term::Field(name) | Term::Name(name) => {
                (Some(name), None, false)
            }
            Term::All(_) | Term::Any(_) | Term::Not(_) | Term::Sequence(_) => (None, None, false),
        };
        place.path = key((place.path, discriminant(term), operator, is_descending));
        place.is_negated ^= matches!(term, Term::Not(_));
        // A request may leave out branches, so each has an outline of its own.
        let is_choice = matches!(term, Term::Any(_)) && !place.is_negated;
        let is_optional = matches!(term, Term::Test { path, .. } if optional.contains(path));
        let is_fixed = !is_optional && name.is_none_or(|name| glob::is_plain(name));
        is_required &= !is_choice && !is_optional;

        let is_ordered = !matches!(term, Term::All(_) | Term::Any(_));
        let inner = self.add_terms(term.children(), is_ordered, place, is_required, optional);
        let outline = (inner.filter(|_| is_fixed))
            .map(|inner| key((place, name, (!is_choice).then_some(inner))));
        match name {
            Some(name) => {
                self.names.push((place, name.into()));
                if is_required && is_fixed {
                    self.required |= bit(name);
                }
            }
            None => self.outlines.push((place, outline)),
        }
        outline
    }
}

/// Stands for a name in a set that is quick to compare, and that may confuse it with others.
pub(super) fn bit(name: &str) -> u128 {
    1 << (key(name) % u64::from(u128::BITS))
}
