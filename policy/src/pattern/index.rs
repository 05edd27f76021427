//! Finds, among many patterns of one shape, the few whose literals a query could have.

use foldhash::{HashMap, HashSet};

use super::{Pattern, Placeholder};
use crate::{Operator, Query, Shape, Term, Value};

/// With fewer candidates than this, trying each is as quick.
const WORTH_INDEXING: usize = 8;

/// Candidates, by position, grouped by how they want the value of one hole to start.
#[derive(Debug, Default)]
pub(crate) struct LiteralIndex {
    slot: u32,
    by_start: HashMap<Vec<u8>, Vec<usize>>,
    start_lengths: Vec<usize>,
    /// Those that the hole tells nothing about.
    others: Vec<usize>,
}

impl LiteralIndex {
    /// Picks the hole of `shape` that tells the most candidates apart.
    pub fn new(shape: &Shape, candidates: &[&Pattern]) -> Self {
        let tests = shape
            .clauses
            .iter()
            .filter(|_| candidates.len() >= WORTH_INDEXING);
        let tests = tests
            .flat_map(|(clause, term)| term.children().iter().map(move |test| (*clause, test)));
        let holes = tests.filter_map(|(clause, test)| {
            let (path, operator, slot) = single_value_test(test)?;
            let start = |pattern: &&Pattern| {
                wanted_start(pattern, pattern.shape.terms(clause), path, operator)
            };
            Some((slot, candidates.iter().map(start).collect::<Vec<_>>()))
        });
        let best = holes.max_by_key(|(_, starts)| starts.iter().collect::<HashSet<_>>().len());
        let (slot, starts) = best.unwrap_or_else(|| (0, vec![Vec::new(); candidates.len()]));

        let mut index = Self {
            slot,
            ..Self::default()
        };
        for (position, start) in starts.into_iter().enumerate() {
            if start.is_empty() {
                index.others.push(position);
                continue;
            }
            if !index.start_lengths.contains(&start.len()) {
                index.start_lengths.push(start.len());
            }
            index.by_start.entry(start).or_default().push(position);
        }
        index
    }

    /// The first position that `accepts`, trying only those that can.
    #[inline]
    pub fn first(&self, query: &Query, accepts: impl Fn(usize) -> bool) -> Option<usize> {
        let first_of = |positions: &[usize]| positions.iter().copied().find(|&at| accepts(at));
        let other = first_of(&self.others);
        if self.by_start.is_empty() {
            return other;
        }
        let number;
        let bytes = match query.values(self.slot).next()? {
            Value::Text(text) => text,
            Value::Integer(whole) => {
                number = whole.to_be_bytes();
                &number
            }
            Value::Float(real) => {
                number = (real as i64).to_be_bytes();
                &number
            }
            _ => return other,
        };
        let groups = self
            .start_lengths
            .iter()
            .filter_map(|&end| self.by_start.get(bytes.get(..end)?));
        groups
            .filter_map(|positions| first_of(positions))
            .chain(other)
            .min()
    }
}

fn single_value_test(term: &Term) -> Option<(&str, &Operator, u32)> {
    match term {
        Term::Test {
            path,
            operator,
            operands,
        } => match operands[..] {
            [Term::Value(hole)] => Some((path, operator, hole.slot)),
            _ => None,
        },
        _ => None,
    }
}

/// How the value must start, if exactly one of the pattern's tests can take it.
fn wanted_start(pattern: &Pattern, terms: &[Term], path: &str, operator: &Operator) -> Vec<u8> {
    let mut takers = terms
        .iter()
        .filter_map(single_value_test)
        .filter(|(glob, wanted, _)| {
            *wanted == operator && crate::glob::matches(glob, path.as_bytes())
        });
    let start = |placeholder: &Placeholder| match placeholder.integer() {
        Some(whole) => whole.to_be_bytes().to_vec(),
        None => placeholder.prefix().to_vec(),
    };
    match (takers.next(), takers.next()) {
        (Some((.., slot)), None) => start(&pattern.placeholders[slot as usize]),
        _ => Vec::new(),
    }
}
