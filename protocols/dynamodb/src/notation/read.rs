//! Reads a pattern, through the parser and the writer that traffic goes through.

use serde_json::{Map, Value as Json};
use shapegate_policy::notation::{check_keys, read_changes};
use shapegate_policy::{Clause, Mistake, Query, Request};

use super::KEY_TESTS;
use crate::describe::{statement, table, terms};
use crate::error::Error;
use crate::operation::{Access, Class, Operation};
use crate::syntax::{ACTIONS, Bindings, Dialect, Expr, Id, Term, Test, Tree, Type, Value, Verb};

type Fields = Map<String, Json>;
type Result<T> = std::result::Result<T, Mistake>;

pub fn pattern(pattern: &Json, request: &mut Request) -> Result<()> {
    let malformed = || {
        Mistake::new(
            "a DynamoDB pattern starts with an operation and its table, as in `GetItem: shop`, or with a `statement`",
        )
    };
    let fields = pattern.as_object().ok_or_else(malformed)?;
    if let Some(source) = text(fields, "statement")? {
        return partiql(source, fields, request);
    }
    let names = || {
        Operation::NAMES
            .iter()
            .copied()
            .chain(["ConditionCheck", "statement"])
    };
    let Some(name) = fields
        .keys()
        .find(|name| names().any(|known| known == *name))
    else {
        return Err(fields.keys().next().map_or_else(malformed, |first| {
            Mistake::unknown("operation", first, names())
        }));
    };
    let table = text(fields, name)?.ok_or_else(malformed)?.as_bytes();

    if let Some(access) = Access::named(name) {
        check_keys(fields, name, settings(access))?;
        return items(access, fields, request.begin(access.kind(), name, &[table]));
    }
    let advice = match Operation::named(name).map(|operation| operation.class) {
        Some(Class::Table(effect, _)) => {
            request.begin(table::kind(effect), name, &[table]);
            return check_keys(fields, name, &[]);
        }
        Some(Class::GetRecords) => {
            "counts to the `GetShardIterator` pattern that opened its stream"
        }
        Some(Class::DescribesTable | Class::Discovery | Class::Harmless) => "needs no pattern",
        Some(Class::Statement | Class::BatchStatements | Class::TransactStatements) => {
            "is matched by its statements: write `statement: SELECT ...`"
        }
        _ => {
            "is matched member by member: write a GetItem, PutItem, UpdateItem, DeleteItem or ConditionCheck"
        }
    };
    Err(Mistake::new(format!("`{name}` {advice}")).near(name))
}

/// What may stand beside each operation.
fn settings(access: Access) -> &'static [&'static str] {
    match access {
        Access::Get => &["key"],
        Access::Query => &["IndexName", "key", "filter", "ScanIndexForward"],
        Access::Scan => &["IndexName", "filter"],
        Access::Search => &["IndexName", "key"],
        Access::Put | Access::Delete | Access::ConditionCheck => &["key", "condition"],
        Access::Update => &["key", "condition", "changes"],
    }
}

fn items(access: Access, fields: &Fields, query: &mut Query) -> Result<()> {
    if let Some(index) = text(fields, "IndexName")? {
        query.on_index(index.as_bytes());
    }
    match (fields.get("key"), access) {
        (Some(given), Access::Put) => key(given, Clause::Key, false, query)?,
        (Some(given), _) => key(given, Clause::Filter, access == Access::Query, query)?,
        (None, _) if access.needs_key() => {
            let name = access.name();
            return Err(Mistake::new(format!("`{name}` needs a `key`")).near(name));
        }
        (None, _) => {}
    }
    for (name, clause) in [
        ("filter", Clause::Refinement),
        ("condition", Clause::Condition),
    ] {
        if let Some(source) = text(fields, name)? {
            expression(source, clause, query)?;
        }
    }
    if let Some(forward) = fields.get("ScanIndexForward") {
        let not_a_flag =
            || Mistake::new("`ScanIndexForward` is true or false").near("ScanIndexForward");
        terms::direction(query, forward.as_bool().ok_or_else(not_a_flag)?);
    }
    let actions = ACTIONS.map(|(name, _)| name);
    fields.get("changes").map_or(Ok(()), |changes| {
        read_changes(&with_dots(changes), &actions, query)
    })
}

/// To the model, `lines[0].count` is `lines.0.count`.
fn with_dots(changes: &Json) -> Json {
    match changes {
        Json::String(path) => path.replace('[', ".").replace(']', "").into(),
        Json::Array(paths) => paths.iter().map(with_dots).collect(),
        Json::Object(actions) => (actions.iter())
            .map(|(action, paths)| (action, with_dots(paths)))
            .collect(),
        other => other.clone(),
    }
}

fn partiql(source: &str, fields: &Fields, request: &mut Request) -> Result<()> {
    let mut tree = Tree::default();
    let parsed = tree
        .statement(source, Dialect::Pattern, Bindings::default())
        .map_err(|error| misspelled(source, error))?;
    check_keys(
        fields,
        "statement",
        if parsed.verb == Verb::Insert {
            &["key"]
        } else {
            &[]
        },
    )?;
    let is_template = |part: Expr| match part.term() {
        Term::Value(value) => value.kind == Type::String && value.text.contains('<'),
        _ => false,
    };
    if parsed
        .item
        .is_some_and(|item| tree.get(item).descendants().any(is_template))
    {
        let message = "what an INSERT stores is not matched: put its templates in a `key` beside the statement";
        return Err(Mistake::new(message).near("VALUE"));
    }
    let query = request.begin(
        statement::kind(parsed.verb),
        parsed.verb.name(),
        &[parsed.table.as_bytes()],
    );
    if let Some(index) = &parsed.index {
        query.on_index(index.as_bytes());
    }
    statement::clauses(query, &parsed, &tree);
    fields
        .get("key")
        .map_or(Ok(()), |given| key(given, Clause::Key, false, query))
}

fn expression(source: &str, clause: Clause, query: &mut Query) -> Result<()> {
    let mut tree = Tree::default();
    let root = tree
        .condition(source, Dialect::Pattern, Bindings::default())
        .map_err(|error| misspelled(source, error))?;
    terms::clause(query, clause, tree.get(root));
    Ok(())
}

fn key(key: &Json, clause: Clause, has_ranges: bool, query: &mut Query) -> Result<()> {
    let attributes = match key {
        Json::String(source) => return expression(source, clause, query),
        Json::Object(attributes) => attributes,
        _ => {
            let message = "`key` gives each key attribute its value, as in { PK: <string> }";
            return Err(Mistake::new(message).near("key"));
        }
    };
    for (name, given) in attributes {
        let mut tree = Tree::default();
        let test = key_test(&mut tree, name, given, has_ranges)?;
        terms::clause(query, clause, tree.get(test));
    }
    Ok(())
}

fn key_test<'a>(
    tree: &mut Tree<'a>,
    name: &'a str,
    given: &'a Json,
    has_ranges: bool,
) -> Result<Id> {
    let wrong = |problem: &str| Err(Mistake::new(format!("`{name}` {problem}")).near(name));
    let (test, operand) = match given
        .as_object()
        .map(|tests| (tests.iter().next(), tests.len()))
    {
        None => (Test::Equal, given),
        Some((Some((operator, operand)), 1)) if has_ranges => {
            let known = KEY_TESTS
                .iter()
                .find(|(known, _)| known.eq_ignore_ascii_case(operator));
            let unknown =
                || Mistake::unknown("key condition", operator, KEY_TESTS.map(|(name, _)| name));
            (known.ok_or_else(unknown)?.1, operand)
        }
        Some(_) if has_ranges => return wrong("takes one condition; a range is a `between`"),
        Some(_) => return wrong("takes a plain value: only a Query has key conditions"),
    };
    let operands = match (test, operand.as_array()) {
        (Test::Between, Some(bounds)) if bounds.len() == 2 => bounds,
        (Test::Between, _) => return wrong("is between two values, as in [<string>, <string>]"),
        _ => std::slice::from_ref(operand),
    };
    let start = tree.start();
    tree.attribute(name);
    for operand in operands {
        tree.leaf(Term::Value(match operand {
            Json::String(text) => Value::fixed(Type::String, text),
            Json::Number(number) => Value::fixed(Type::Number, number.to_string()),
            _ => return wrong("is a key attribute: give it text, a number or a <type>"),
        }));
    }
    Ok(tree.close(start, Term::Test(test)))
}

fn text<'a>(fields: &'a Fields, name: &str) -> Result<Option<&'a str>> {
    let not_text = || Mistake::new(format!("`{name}` takes text")).near(name);
    fields
        .get(name)
        .map(|field| field.as_str().ok_or_else(not_text))
        .transpose()
}

fn misspelled(source: &str, error: Error) -> Mistake {
    let Error::Syntax { expected, at } = error else {
        return Mistake::new(error.to_string());
    };
    match source[at..].split_whitespace().next() {
        Some(word) if word.starts_with([':', '#']) => {
            let advice = "a pattern has the attribute's own name, and <type> for a value";
            Mistake::new(format!("`{word}` is a request's placeholder: {advice}")).near(word)
        }
        Some(word) => Mistake::new(format!("expected {expected} at `{word}`")).near(word),
        None => Mistake::new(format!("expected {expected} after `{source}`")).near(source),
    }
}
