//! The predicates of a shape as a flat list, for questions that do not care how they nest.

use super::{Clause, Operator, Shape, Term};

/// One test, wherever it stands in its shape.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Predicate<'a> {
    pub clause: Clause,
    /// From the root of the row, also inside a test of array elements.
    pub path: String,
    pub operator: &'a Operator,
    pub operands: &'a [Term],
    /// It stands under a "not".
    pub negated: bool,
    /// It stands in one branch of an "or".
    pub alternative: bool,
}

impl Predicate<'_> {
    pub fn is_equality(&self) -> bool {
        *self.operator == Operator::Eq && !self.negated
    }
}

impl Shape {
    /// Every test in every clause, those of pipeline stages included.
    pub fn predicates(&self) -> Vec<Predicate<'_>> {
        let mut found = Vec::new();
        for (&clause, term) in &self.clauses {
            let place = Place {
                clause,
                parent: "",
                negated: false,
                alternative: false,
            };
            collect(term, place, &mut found);
        }
        found
    }
}

#[derive(Clone, Copy)]
struct Place<'a> {
    clause: Clause,
    parent: &'a str,
    negated: bool,
    alternative: bool,
}

fn collect<'a>(term: &'a Term, mut place: Place<'_>, found: &mut Vec<Predicate<'a>>) {
    let Term::Test {
        path,
        operator,
        operands,
    } = term
    else {
        place.negated |= matches!(term, Term::Not(_));
        place.alternative |= matches!(term, Term::Any(_));
        return term
            .children()
            .iter()
            .for_each(|child| collect(child, place, found));
    };
    let dot = if place.parent.is_empty() || path.is_empty() {
        ""
    } else {
        "."
    };
    let path = format!("{}{dot}{path}", place.parent);
    if *operator == Operator::Element && operands.iter().any(|term| !term.children().is_empty()) {
        // Each test inside gets a copy of it.
        const LONGEST_PARENT: usize = 256;
        let place = Place {
            parent: if path.len() > LONGEST_PARENT {
                "*"
            } else {
                &path
            },
            ..place
        };
        return operands
            .iter()
            .for_each(|operand| collect(operand, place, found));
    }
    let Place {
        clause,
        negated,
        alternative,
        ..
    } = place;
    found.push(Predicate {
        clause,
        path,
        operator,
        operands,
        negated,
        alternative,
    });
}
