//! MongoDB patterns in an access map.

mod remedy;
#[cfg(test)]
mod tests;
mod write;

use serde_json::{Map, Value as Json};
use shapegate_policy::notation::{check_keys, read_changes};
use shapegate_policy::{Kind, Mistake, Notation, Remedy, Request, Route, Shape};

use crate::Unreadable;
use crate::bson::{Document, Writer};
use crate::command::{self, ADMIN_COMMANDS, Fields, Operation, Statement};
use crate::describe::levels::LEVELS;
use crate::describe::update::CHANGES;
use crate::describe::{Description, OPERATORS, UNKNOWN_OPERATOR};

const WATCH: &str = "watch";

/// The notation of `mongodb:` patterns.
#[derive(Clone, Copy, Debug)]
pub struct Mongodb;

impl Notation for Mongodb {
    fn engine(&self) -> &'static str {
        "mongodb"
    }

    fn read(&self, pattern: &Json, request: &mut Request) -> Result<(), Mistake> {
        let pattern = pattern.as_object().ok_or_else(|| {
            Mistake::new("`mongodb` is a mapping, such as { find: shop.users }").near("mongodb")
        })?;
        let (name, resource) = operation_of(pattern)?;
        let operation = Operation::ALL
            .into_iter()
            .find(|operation| operation.name() == name);
        let operation = operation.or((name == WATCH).then_some(Operation::Aggregate));
        check_keys(pattern, name, operation.map_or(&[], keys_of))?;
        match operation {
            Some(operation) => read_statement(pattern, name, operation, resource, request),
            None => {
                let verb =
                    command::known(name.as_bytes()).filter(|verb| !verb.class.has_statements());
                let verb = verb.ok_or_else(|| {
                    Mistake::new(format!("write `{name}` as `insert`, `update` or `delete`"))
                        .near(name)
                })?;
                request.begin(Kind::Admin, verb.name, &[resource.as_bytes()]);
                Ok(())
            }
        }
    }

    fn write(&self, shape: &Shape) -> Json {
        write::pattern(shape)
    }

    fn remedy(&self, shape: &Shape, route: Option<&Route>) -> Remedy {
        remedy::of(shape, route)
    }

    fn levels(&self) -> &'static [&'static [&'static str]] {
        LEVELS
    }

    fn item_limit(&self) -> u64 {
        16 << 20
    }
}

/// The key that names the operation, wherever it stands, and its value.
fn operation_of(pattern: &Map<String, Json>) -> Result<(&str, &str), Mistake> {
    let is_operation = |key: &&String| *key == WATCH || command::known(key.as_bytes()).is_some();
    let Some(name) = pattern.keys().find(is_operation) else {
        let is_part = |key: &&String| {
            Operation::ALL
                .iter()
                .any(|operation| keys_of(*operation).contains(&key.as_str()))
        };
        let usual = Operation::ALL
            .map(Operation::name)
            .into_iter()
            .chain([WATCH]);
        let others = ADMIN_COMMANDS
            .iter()
            .filter(|(class, _)| class.needs_pattern());
        return Err(match pattern.keys().find(|key| !is_part(key)) {
            Some(key) => Mistake::unknown(
                "operation",
                key,
                usual.chain(others.flat_map(|(_, names)| names.iter().copied())),
            ),
            None => Mistake::new("it has no operation, such as `find: shop.users`").near("mongodb"),
        });
    };
    let resource = pattern[name]
        .as_str()
        .ok_or_else(|| unclear_resource(name))?;
    Ok((name, resource))
}

/// Projections, limits and skips may be written, though they tell no patterns apart.
fn keys_of(operation: Operation) -> &'static [&'static str] {
    match operation {
        Operation::Find => &["filter", "sort", "projection", "limit", "skip"],
        Operation::Count => &["filter", "limit", "skip"],
        Operation::Distinct => &["filter", "key"],
        Operation::Aggregate => &["pipeline"],
        Operation::Insert => &[],
        Operation::Update => &["filter", "sort", "changes"],
        Operation::Delete => &["filter", "sort"],
    }
}

fn read_statement(
    pattern: &Map<String, Json>,
    name: &str,
    operation: Operation,
    resource: &str,
    request: &mut Request,
) -> Result<(), Mistake> {
    // A pipeline may run on a whole database.
    if operation != Operation::Aggregate && !resource.contains(['.', '*']) {
        return Err(unclear_resource(name));
    }
    check_parts(pattern)?;
    let change_stream = (name == WATCH).then(|| serde_json::json!({ "$changeStream": {} }));
    let stages = pattern
        .get("pipeline")
        .and_then(Json::as_array)
        .into_iter()
        .flatten();
    let body = Writer::build(|body| {
        for key in ["filter", "sort", "key"] {
            pattern.get(key).map(|value| body.json(key, value));
        }
        body.array(
            "pipeline",
            change_stream.iter().chain(stages),
            |array, key, stage| _ = array.json(key, stage),
        );
    });

    let unreadable = |Unreadable(cause)| Mistake::new(format!("the query {cause}")).near(name);
    let (body, _) = Document::split(&body).map_err(unreadable)?;
    let fields = &Fields::read(body.elements(), Some("filter"), None).map_err(unreadable)?;
    let statement = Statement {
        operation,
        db: resource.as_bytes(),
        collection: None,
        fields,
        is_multi: false,
        inserted_bytes: 0,
    };
    let mut description = Description::default();
    let (query, unknown) = description.statement(statement, None).map_err(unreadable)?;
    if let Some(operator) = unknown {
        let known = OPERATORS
            .iter()
            .map(|(name, _)| *name)
            .filter(|name| *name != UNKNOWN_OPERATOR);
        return Err(Mistake::unknown(
            "operator",
            &String::from_utf8_lossy(operator),
            known,
        ));
    }
    if let Some(changes) = pattern.get("changes") {
        read_changes(changes, CHANGES, query)?;
    }
    request.repeat(query);
    Ok(())
}

/// Mistakes that would otherwise give a pattern that quietly matches nothing.
fn check_parts(pattern: &Map<String, Json>) -> Result<(), Mistake> {
    let is_sort = |sort: &Json| {
        sort.as_object()
            .is_some_and(|keys| keys.values().all(|way| way.is_number() || way.is_object()))
    };
    type Check = fn(&Json) -> bool;
    let parts: [(_, Check, _); 4] = [
        (
            "filter",
            Json::is_object,
            "a mapping of fields to what they must be",
        ),
        ("sort", is_sort, "a mapping of fields to 1 or -1"),
        ("pipeline", Json::is_array, "a list of stages"),
        ("key", Json::is_string, "the name of a field"),
    ];
    match parts
        .into_iter()
        .find(|(key, is_right, _)| !pattern.get(*key).is_none_or(is_right))
    {
        Some((key, _, expected)) => Err(Mistake::new(format!("`{key}` is {expected}")).near(key)),
        None => Ok(()),
    }
}

fn unclear_resource(operation: &str) -> Mistake {
    Mistake::new(format!(
        "`{operation}` takes a database and a collection, such as shop.users"
    ))
    .near(operation)
}
