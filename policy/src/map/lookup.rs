//! Finds, among thousands of patterns, the few that have the marks of a shape.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::marks::{Marks, Place, bit};
use super::sieve::{Sieve, key};
use crate::{Clause, Shape};

/// Patterns by their marks, each known by its position.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lookup {
    sieve: Sieve,
    /// How long the text is before and after the stars, for each glob in the sieve.
    glob_ends: BTreeSet<(usize, usize)>,
    /// The [`Marks::required`] of each pattern.
    required: Vec<u128>,
}

#[derive(Hash)]
enum Key<'a> {
    Name(Place, &'a str),
    /// How it starts, and how it ends.
    Glob(Place, &'a [u8], &'a [u8]),
    Outline(Place, Option<u64>),
    /// The pattern takes anything in this clause.
    Free(Option<Clause>),
}

impl Lookup {
    /// Adds the next pattern, whose shape has these marks.
    pub fn push(&mut self, shape: &Shape, marks: &Marks<'_>) {
        const SPECIAL: [char; 2] = ['*', '\\'];
        let mut insert = |mark: Key<'_>| self.sieve.insert(key(mark), self.required.len());
        for (place, name) in &marks.names {
            match (name.split_once(SPECIAL), name.rsplit_once(SPECIAL)) {
                (Some((start, _)), Some((_, end))) => {
                    self.glob_ends.insert((start.len(), end.len()));
                    insert(Key::Glob(*place, start.as_bytes(), end.as_bytes()));
                }
                _ => insert(Key::Name(*place, name)),
            }
        }
        for &(place, outline) in &marks.outlines {
            let is_free =
                |clause: Clause| !clause.always_identifies() && shape.terms(clause).is_empty();
            insert(if place.clause.is_some_and(is_free) {
                Key::Free(place.clause)
            } else {
                Key::Outline(place, outline)
            });
        }
        self.required.push(marks.required);
    }

    /// The positions of the patterns that have these marks and require no others, in order.
    /// A few more may be among them.
    pub fn find(&self, marks: &Marks<'_>) -> impl Iterator<Item = usize> {
        let present = (marks.names.iter()).fold(0, |bits, (_, name)| bits | bit(name));
        (self.having(marks)).filter(move |&at| self.required[at] & !present == 0)
    }

    /// The same, whatever else they require.
    pub fn having(&self, marks: &Marks<'_>) -> impl Iterator<Item = usize> {
        let names = marks.names.iter().map(|&(place, ref name)| {
            let globs = self.glob_ends.iter().filter_map(|&(start, end)| {
                let (start, rest) = name.as_bytes().split_at_checked(start)?;
                let end = &rest[rest.len().checked_sub(end)?..];
                Some(key(Key::Glob(place, start, end)))
            });
            let keys = [Key::Name(place, name), Key::Free(place.clause)].map(key);
            keys.into_iter().chain(globs).collect::<SmallVec<_, 4>>()
        });
        let outlines = marks.outlines.iter().map(|&(place, outline)| {
            let loose = key(Key::Outline(place, None));
            let free = key(Key::Free(place.clause));
            SmallVec::from([key(Key::Outline(place, outline)), loose, free])
        });
        self.sieve.find(names.chain(outlines))
    }
}
