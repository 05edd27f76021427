//! Prints a shape as the pattern that matches it.

use serde_json::{Map, Value as Json, json};
use shapegate_policy::{Clause, Operator, Shape, Term, Types};

use crate::describe::{OPERATORS, UNKNOWN_OPERATOR};

type Object = Map<String, Json>;

pub(super) fn pattern(shape: &Shape) -> Json {
    let mut pattern = Object::from_iter([(shape.operation.clone(), json!(shape.resource))]);
    for (clause, term) in &shape.clauses {
        let (key, value) = match (clause, term.children()) {
            (Clause::Key, [Term::Field(path)]) => ("key", json!(path)),
            (Clause::Sort, keys) => ("sort", object(keys)),
            (Clause::Pipeline, _) => ("pipeline", value(term)),
            _ => ("filter", value(term)),
        };
        pattern.insert(key.to_owned(), value);
    }
    Json::Object(pattern)
}

fn value(term: &Term) -> Json {
    match term {
        Term::Value(hole) => json!(hole.types.to_string()),
        Term::List(hole) if hole.types == Types::NONE => json!([]),
        Term::List(hole) => json!([hole.types.to_string()]),
        Term::Field(path) => json!(format!("${path}")),
        Term::Name(name) => json!(name),
        Term::Sequence(items) => items.iter().map(value).collect(),
        Term::All(entries) => object(entries),
        entry => object(std::slice::from_ref(entry)),
    }
}

/// A filter, a sort, or a document of expressions.
fn object(entries: &[Term]) -> Json {
    let (mut object, mut clashes) = (Object::new(), Vec::new());
    for term in entries {
        let (path, mut key, value) = entry(term);
        let target = match path {
            "" => Some(&mut object),
            path => object
                .entry(path)
                .or_insert_with(|| json!({}))
                .as_object_mut(),
        };
        let Some(target) = target else { continue };
        // Masked names can coincide, and `**` means what `*` does.
        while target.contains_key(&key) && key.contains('*') {
            key = key.replacen('*', "**", 1);
        }
        if target.contains_key(&key) {
            clashes.push(self::value(term));
        } else {
            target.insert(key, value);
        }
    }
    for term in entries {
        if let Term::Test {
            path,
            operator: Operator::Eq,
            ..
        } = term
            && let Some(tests) = object
                .get_mut(path)
                .filter(|tests| tests.as_object().is_some_and(|tests| tests.len() == 1))
        {
            *tests = tests["$eq"].take();
        }
    }
    if !clashes.is_empty() {
        object.insert("$and".to_owned(), Json::Array(clashes));
    }
    Json::Object(object)
}

/// A key and its value, with the field that they go under, if any.
fn entry(term: &Term) -> (&str, String, Json) {
    let argument = |terms: &[Term]| match terms {
        [only] => value(only),
        several => several.iter().map(value).collect(),
    };
    let (path, key, value) = match term {
        Term::Test {
            path,
            operator,
            operands,
        } => (path.as_str(), operator_name(operator), argument(operands)),
        Term::Any(branches) => ("", "$or", branches.iter().map(value).collect()),
        Term::Not(negated) => match negated.children() {
            [Term::Any(branches)] => ("", "$nor", branches.iter().map(value).collect()),
            tests => {
                let tests: Vec<_> = tests.iter().map(entry).collect();
                let path = tests.first().map_or("", |(path, ..)| path);
                (
                    path,
                    "$not",
                    tests
                        .into_iter()
                        .map(|(_, key, value)| (key, value))
                        .collect(),
                )
            }
        },
        Term::Call { name, arguments } => match &arguments[..] {
            [Term::Sequence(keys)] if name == "$sort" => ("", name.as_str(), object(keys)),
            arguments => ("", name.as_str(), argument(arguments)),
        },
        Term::Order { path, descending } => {
            ("", path.as_str(), json!(if *descending { -1 } else { 1 }))
        }
        other => ("", UNKNOWN_OPERATOR, value(other)),
    };
    (path, key.to_owned(), value)
}

fn operator_name(operator: &Operator) -> &str {
    if let Operator::Other(name) = operator {
        return name;
    }
    let is_it = |listed: &Operator<&[u8]>| listed.code() == operator.code();
    let listed = OPERATORS
        .iter()
        .find(|(_, meaning)| meaning.as_ref().is_some_and(is_it));
    listed.map_or(UNKNOWN_OPERATOR, |(name, _)| name)
}
