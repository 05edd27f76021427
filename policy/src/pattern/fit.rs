//! Walks a pattern and a shape together.

use smallvec::SmallVec;

use super::Pattern;
use crate::{Clause, Hole, Query, Shape, Term, glob};

/// A comparison with one pattern. Each method gives how specific the match is, or `None`.
#[derive(Clone, Copy)]
pub(crate) struct Fit<'a> {
    pattern: &'a Pattern,
    /// Without one, literals are taken to be equal.
    query: Option<&'a Query>,
    /// Under a "not", each branch of an "or" is a guard that a request must not drop.
    is_negated: bool,
}

impl<'a> Fit<'a> {
    pub fn of_shape(pattern: &'a Pattern) -> Self {
        Self {
            pattern,
            query: None,
            is_negated: false,
        }
    }

    /// `query` must be spelled as the shape that is compared.
    pub fn of_values(pattern: &'a Pattern, query: &'a Query) -> Self {
        Self {
            pattern,
            query: Some(query),
            is_negated: false,
        }
    }

    pub fn shape(self, shape: &Shape) -> Option<u64> {
        let own = &self.pattern.shape;
        let exact = u64::from(glob::is_plain(&own.resource));
        let mut score = exact + u64::from(!self.pattern.changes.is_empty());
        for clause in Clause::ALL {
            let (wanted, given) = (own.terms(clause), shape.terms(clause));
            if wanted.is_empty() && !clause.always_identifies() {
                continue;
            }
            let fit = if clause.is_ordered() {
                Self::in_order
            } else {
                Self::all
            };
            score = score.saturating_add(fit(self, wanted, given)?);
        }
        Some(score)
    }

    pub fn in_order(self, wanted: &[Term], given: &[Term]) -> Option<u64> {
        if wanted.len() != given.len() {
            return None;
        }
        let mut pairs = wanted.iter().zip(given);
        pairs.try_fold(0, |sum: u64, (wanted, given)| {
            Some(sum.saturating_add(self.term(wanted, given)?))
        })
    }

    fn term(self, wanted: &Term, given: &Term) -> Option<u64> {
        let named = |glob: &str, name: &str| {
            glob::matches(glob, name.as_bytes()).then_some(1 + u64::from(glob == name))
        };
        match (wanted, given) {
            (
                Term::Test {
                    path: glob,
                    operator: wanted,
                    operands,
                },
                Term::Test {
                    path,
                    operator,
                    operands: given,
                },
            ) if wanted == operator => {
                Some(named(glob, path)?.saturating_add(self.in_order(operands, given)?))
            }
            (
                Term::Call {
                    name: glob,
                    arguments,
                },
                Term::Call {
                    name,
                    arguments: given,
                },
            ) => {
                // A star stands for field names, never for a stage or a function.
                let is_operator = |name: &str| name.starts_with('$');
                let name = named(glob, name).filter(|_| is_operator(glob) == is_operator(name))?;
                Some(name.saturating_add(self.in_order(arguments, given)?))
            }
            (Term::All(wanted), Term::All(given)) => self.all(wanted, given),
            (Term::Any(wanted), Term::Any(given)) if self.is_negated => self.all(wanted, given),
            (Term::Any(wanted), Term::Any(given)) => self.any(wanted, given),
            (Term::Not(wanted), Term::Not(given)) => Self {
                is_negated: !self.is_negated,
                ..self
            }
            .term(wanted, given),
            (Term::Sequence(wanted), Term::Sequence(given)) => self.in_order(wanted, given),
            (
                Term::Order {
                    path: glob,
                    descending: wanted,
                },
                Term::Order { path, descending },
            ) => named(glob, path).filter(|_| wanted == descending),
            (Term::Field(glob), Term::Field(name)) | (Term::Name(glob), Term::Name(name)) => {
                named(glob, name)
            }
            (Term::Value(wanted), Term::Value(given)) | (Term::List(wanted), Term::List(given)) => {
                self.hole(*wanted, *given)
            }
            (Term::Value(wanted), Term::List(given)) => self.pattern.placeholders
                [wanted.slot as usize]
                .accepts_list_of(given.types)
                .then_some(0),
            _ => None,
        }
    }

    /// Each given term is one of those wanted, and each wanted term is given or optional.
    fn all(self, wanted: &[Term], given: &[Term]) -> Option<u64> {
        let mut met: SmallVec<bool, 32> = wanted.iter().map(|_| false).collect();
        let mut sum: u64 = 0;
        for given in given {
            let mut best = None;
            for (wanted, met) in wanted.iter().zip(&mut met) {
                let score = self.term(wanted, given);
                *met |= score.is_some();
                best = best.max(score);
            }
            sum = sum.saturating_add(best?);
        }
        let is_satisfied = |(term, met): (&Term, &bool)| *met || self.is_optional(term);
        wanted.iter().zip(&met).all(is_satisfied).then_some(sum)
    }

    fn any(self, wanted: &[Term], given: &[Term]) -> Option<u64> {
        given.iter().try_fold(0, |sum: u64, given| {
            let best = wanted
                .iter()
                .filter_map(|wanted| self.term(wanted, given))
                .max()?;
            Some(sum.saturating_add(best))
        })
    }

    /// An "or" or a "not" may be absent when all that it tests may be.
    fn is_optional(self, term: &Term) -> bool {
        match term {
            Term::Test { path, .. } => self.pattern.optional.contains(path),
            Term::All(_) | Term::Any(_) | Term::Not(_) => {
                !term.children().is_empty()
                    && term.children().iter().all(|child| self.is_optional(child))
            }
            _ => false,
        }
    }

    fn hole(self, wanted: Hole, given: Hole) -> Option<u64> {
        let placeholder = &self.pattern.placeholders[wanted.slot as usize];
        let accepts_values = |query: &Query| {
            !placeholder.has_literals()
                || query
                    .values(given.slot)
                    .all(|value| placeholder.accepts(value))
        };
        (placeholder.accepts_types(given.types) && self.query.is_none_or(accepts_values))
            .then(|| placeholder.specificity())
    }
}
