//! Writes a shape as a pattern that matches it.

use serde_json::{Map, Value as Json, json};
use shapegate_policy::{Clause, Operator, Shape, Term};

use super::{KEY_TESTS, print};
use crate::operation::Access;
use crate::syntax::Verb;

pub fn pattern(shape: &Shape) -> Json {
    let mut pattern = match Verb::ALL
        .into_iter()
        .find(|verb| verb.name() == shape.operation)
    {
        Some(verb) => json!({ "statement": statement(verb, shape) }),
        None => operation(shape),
    };
    for (clause, term) in &shape.clauses {
        match clause {
            Clause::Key => pattern["key"] = key(term.children(), false),
            Clause::Refinement => pattern["filter"] = print::all(term.children()).into(),
            Clause::Condition => pattern["condition"] = print::all(term.children()).into(),
            _ => {}
        }
    }
    pattern
}

fn operation(shape: &Shape) -> Json {
    let access = Access::named(&shape.operation);
    let mut pattern = json!({ &shape.operation: shape.resource });
    if let Some(index) = &shape.index {
        pattern["IndexName"] = json!(index);
    }
    let tests = shape.terms(Clause::Filter);
    if !tests.is_empty() || access.is_some_and(Access::needs_key) {
        pattern["key"] = key(tests, access == Some(Access::Query));
    }
    if let [
        Term::Order {
            descending: true, ..
        },
    ] = shape.terms(Clause::Sort)
    {
        pattern["ScanIndexForward"] = json!(false);
    }
    pattern
}

/// As a mapping, unless the tests are none that a key can have.
fn key(tests: &[Term], has_ranges: bool) -> Json {
    let attributes: Map<_, _> = tests
        .iter()
        .filter_map(|test| key_test(test, has_ranges))
        .collect();
    if attributes.len() == tests.len() {
        attributes.into()
    } else {
        print::all(tests).into()
    }
}

fn key_test(test: &Term, has_ranges: bool) -> Option<(String, Json)> {
    let Term::Test {
        path,
        operator,
        operands,
    } = test
    else {
        return None;
    };
    let (name, _) = KEY_TESTS
        .iter()
        .find(|(_, test)| print::is_test(operator, *test))?;
    let operand = match (&operands[..], *operator == Operator::Between) {
        ([Term::Value(only)], false) => json!(only.types),
        ([Term::Value(low), Term::Value(high)], true) => json!([low.types, high.types]),
        _ => return None,
    };
    match operator {
        Operator::Eq => Some((path.clone(), operand)),
        _ => has_ranges.then(|| (path.clone(), json!({ *name: operand }))),
    }
}

fn statement(verb: Verb, shape: &Shape) -> String {
    let mut target = print::name(&shape.resource);
    target.extend(
        shape
            .index
            .iter()
            .map(|index| format!(".{}", print::name(index))),
    );
    let clause = |keywords: &str, text: String| {
        if text.is_empty() {
            text
        } else {
            format!(" {keywords} {text}")
        }
    };
    let condition = clause("WHERE", print::all(shape.terms(Clause::Filter)));
    let order = clause("ORDER BY", print::list(shape.terms(Clause::Sort)));
    match verb {
        Verb::Select => format!("SELECT * FROM {target}{condition}{order}"),
        Verb::Exists => format!("EXISTS(SELECT * FROM {target}{condition}{order})"),
        Verb::Insert => format!("INSERT INTO {target} VALUE ?"),
        // What it changes is no part of a shape.
        Verb::Update => format!("UPDATE {target} SET * = ? REMOVE *{condition}"),
        Verb::Delete => format!("DELETE FROM {target}{condition}"),
    }
}
