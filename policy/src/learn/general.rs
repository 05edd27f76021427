//! From the shapes of requests to the shape of the pattern that takes them.

use crate::{Clause, Kind, Shape, Term, Types};

/// The shape of a pattern for requests of this one.
pub(super) fn generalise(shape: &Shape) -> Shape {
    let mut shape = comparable(shape);
    open_empty_lists(&mut shape);
    shape
}

/// The part of a shape that a pattern gives, in an order that its types have no say in.
pub(super) fn comparable(shape: &Shape) -> Shape {
    fn sort(term: &mut Term) {
        term.children_mut().iter_mut().for_each(sort);
        if let Term::All(terms) | Term::Any(terms) = term {
            terms.sort_by_cached_key(|term| {
                let mut term = term.clone();
                erase_types(&mut term);
                term
            });
        }
    }
    let mut shape = shape.clone();
    // An item's key is in the shape only while the gateway knows the table's keys.
    if shape.kind == Kind::Insert {
        shape.clauses.remove(&Clause::Key);
    }
    shape.clauses.values_mut().for_each(sort);
    shape
}

/// The same for all comparable shapes that differ only in their types.
pub(super) fn untyped(shape: &Shape) -> Shape {
    let mut shape = shape.clone();
    shape.clauses.values_mut().for_each(erase_types);
    shape
}

/// Adds the types of `other`, which is the same but for its types.
pub(super) fn merge_types(shape: &mut Shape, other: &Shape) {
    fn merge((term, other): (&mut Term, &Term)) {
        match (term, other) {
            (Term::Value(own), Term::Value(more)) | (Term::List(own), Term::List(more)) => {
                own.types = own.types.union(more.types);
            }
            (term, other) => (term.children_mut().iter_mut().zip(other.children())).for_each(merge),
        }
    }
    (shape.clauses.values_mut().zip(other.clauses.values())).for_each(merge);
}

fn erase_types(term: &mut Term) {
    match term {
        Term::Value(hole) | Term::List(hole) => hole.types = Types::NONE,
        _ => term.children_mut().iter_mut().for_each(erase_types),
    }
}

/// A list that was only ever seen empty will have items one day, of a type that nobody knows.
pub(super) fn open_empty_lists(shape: &mut Shape) {
    fn open(term: &mut Term) {
        match term {
            Term::List(hole) if hole.types == Types::NONE => hole.types = Types::ANY,
            _ => term.children_mut().iter_mut().for_each(open),
        }
    }
    shape.clauses.values_mut().for_each(open);
}
