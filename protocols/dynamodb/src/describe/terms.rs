//! Writes parsed text into the model. Requests and patterns both go through here.

use shapegate_policy::{self as model, Clause, Flags, Operator, Query};
use smallvec::SmallVec;

use crate::syntax::{ACTIONS, Expr, Function, Term, Test, Type, Value};

/// A `$` keeps the model from taking a function for a field.
const CALLS: [(&str, Function); 6] = [
    ("$size", Function::Size),
    ("$if_not_exists", Function::IfNotExists),
    ("$list_append", Function::ListAppend),
    ("$set_add", Function::SetAdd),
    ("$set_delete", Function::SetDelete),
    ("$arithmetic", Function::Arithmetic),
];

pub fn clause(query: &mut Query, clause: Clause, condition: Expr) {
    query.open_clause(clause);
    term(query, condition);
    query.close();
}

/// Says that the top-level attribute `name` has this value.
pub fn equality(query: &mut Query, name: &str, given: &Value) {
    query
        .open_test(name.as_bytes(), Operator::Eq)
        .value(value(given))
        .close();
}

/// The same for an entry of a map that is written out.
pub fn entry(query: &mut Query, name: &str, entry: Expr) {
    query.open_test(name.as_bytes(), Operator::Eq);
    entry.children().for_each(|given| term(query, given));
    query.close();
}

pub fn order(query: &mut Query, keys: Expr) {
    query.open_clause(Clause::Sort);
    for key in keys.children() {
        let descending = *key.term() == Term::Descending;
        let attribute = key.children().next().filter(|_| descending).unwrap_or(key);
        query.order(&path(attribute), descending);
    }
    query.close();
}

/// A `Query` sorts by the sort key, whatever that is called.
pub fn direction(query: &mut Query, forward: bool) {
    query.open_clause(Clause::Sort).order(b"", !forward).close();
}

pub fn changes(query: &mut Query, changes: Expr) {
    for change in changes.children() {
        let mut parts = change.children();
        let action = ACTIONS
            .iter()
            .find(|(_, action)| *change.term() == Term::Change(*action));
        let (Some((action, _)), Some(target)) = (action, parts.next()) else {
            continue;
        };
        let target = path(target);
        query.change(action, &target);
        // Joining two other lists stores a new one, and grows nothing.
        let extends_target = |call: Expr| {
            *call.term() == Term::Call(Function::ListAppend)
                && call.descendants().any(|part| *path(part) == *target)
        };
        if parts.any(extends_target) {
            query.facts.flags |= Flags::GROWS_ARRAY;
        }
    }
}

fn term(query: &mut Query, expr: Expr) {
    let mut children = expr.children();
    let opened = match expr.term() {
        Term::And | Term::Or if let (Some(only), None) = (children.next(), children.next()) => {
            return term(query, only);
        }
        Term::And => query.open_all(),
        Term::Or => {
            branches(query.open_any(), expr);
            query.close();
            return;
        }
        Term::Not => query.open_not(),
        Term::Test(kind) => return test(query, *kind, expr),
        Term::Call(function) => {
            let name = CALLS
                .iter()
                .find(|(_, known)| known == function)
                .map_or("", |(name, _)| name);
            query.open_call(name.as_bytes())
        }
        _ => {
            match operand_value(expr) {
                Some(value) => query.value(value),
                None => query.field(&path(expr)),
            };
            return;
        }
    };
    expr.children().for_each(|child| term(opened, child));
    opened.close();
}

/// How a client nests its "or"s means nothing.
fn branches(query: &mut Query, any: Expr) {
    for branch in any.children() {
        if *branch.term() == Term::Or {
            branches(query, branch)
        } else {
            term(query, branch)
        }
    }
}

fn test(query: &mut Query, kind: Test, expr: Expr) {
    let is_path = |operand: &Expr| *operand.term() == Term::Path;
    let mut operands = expr.children();
    match (
        expr.children().next(),
        expr.children().nth(1),
        mirrored(kind),
    ) {
        (Some(subject), ..) if is_path(&subject) => {
            query.open_test(&path(subject), operator(kind));
            operands.next();
        }
        (Some(left), Some(right), Some(mirrored)) if is_path(&right) => {
            term(query.open_test(&path(right), operator(mirrored)), left);
            query.close();
            return;
        }
        (subject, ..) => {
            query.open_test(b"", operator(kind));
            subject.into_iter().for_each(|subject| term(query, subject));
            operands.next();
        }
    }
    if kind == Test::In
        && operands
            .clone()
            .all(|operand| operand_value(operand).is_some())
    {
        query.list(operands.filter_map(operand_value));
    } else {
        operands.for_each(|operand| term(query, operand));
    }
    query.close();
}

pub fn operator(test: Test) -> Operator<&'static [u8]> {
    match test {
        Test::Equal => Operator::Eq,
        Test::NotEqual => Operator::Ne,
        Test::Less => Operator::Lt,
        Test::LessOrEqual => Operator::Le,
        Test::Greater => Operator::Gt,
        Test::GreaterOrEqual => Operator::Ge,
        Test::Between => Operator::Between,
        Test::In => Operator::In,
        Test::BeginsWith => Operator::BeginsWith,
        Test::Contains => Operator::Contains,
        Test::Exists => Operator::Exists,
        Test::NotExists => Operator::Missing,
        Test::HasType => Operator::Other(b"attribute_type"),
    }
}

/// The comparison that holds with its sides swapped.
fn mirrored(test: Test) -> Option<Test> {
    match test {
        Test::Equal | Test::NotEqual => Some(test),
        Test::Less => Some(Test::Greater),
        Test::LessOrEqual => Some(Test::GreaterOrEqual),
        Test::Greater => Some(Test::Less),
        Test::GreaterOrEqual => Some(Test::LessOrEqual),
        _ => None,
    }
}

/// The segments of a path, joined by dots.
fn path(path: Expr) -> SmallVec<u8, 128> {
    let mut joined = SmallVec::new();
    for name in path.names() {
        joined.extend(name.as_bytes());
        joined.push(b'.');
    }
    joined.pop();
    joined
}

fn operand_value(operand: Expr<'_>) -> Option<model::Value<'_>> {
    match operand.term() {
        Term::Value(given) => Some(value(given)),
        Term::Collection(kind) => Some(typed(*kind, "")),
        _ => None,
    }
}

fn value<'a>(value: &'a Value) -> model::Value<'a> {
    typed(value.kind, &value.text)
}

fn typed(kind: Type, text: &str) -> model::Value<'_> {
    use model::Value::{Bool, Float, Integer, Null, Other, Text};
    match kind {
        Type::String | Type::Hole => Text(text.as_bytes()),
        Type::Number => text
            .parse()
            .map_or_else(|_| Float(text.parse().unwrap_or(f64::NAN)), Integer),
        Type::Bool => Bool(text == "true"),
        Type::Null => Null,
        Type::Binary => Other(model::Type::Binary, text.as_bytes()),
        Type::Map => Other(model::Type::Document, b""),
        Type::List => Other(model::Type::Array, b""),
        Type::Set => Other(model::Type::Set, b""),
    }
}
