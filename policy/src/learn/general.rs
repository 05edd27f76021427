//! From the shapes of requests to the shape of the pattern that takes them.

use crate::{Clause, Kind, Shape, Term, Types};

/// The shape of a pattern for requests of this one.
pub(super) fn generalise(shape: &Shape) -> Shape {
    let mut shape = shape.clone();
    // An item's key is in the shape only while the gateway knows the table's keys.
    if shape.kind == Kind::Insert {
        shape.clauses.remove(&Clause::Key);
    }
    shape.clauses.values_mut().for_each(open_empty_lists);
    shape
}

/// A list that was only ever seen empty will have items one day, of a type that nobody knows.
fn open_empty_lists(term: &mut Term) {
    match term {
        Term::List(hole) if hole.types == Types::NONE => hole.types = Types::ANY,
        _ => term.children_mut().iter_mut().for_each(open_empty_lists),
    }
}
