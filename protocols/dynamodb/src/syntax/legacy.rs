//! The parameters that came before expressions, read as the expressions that they stand for.

use super::tree::{Action, Id, Term, Test, Tree};
use super::value::Value;
use crate::error::{Error, Result};
use crate::json::Json;

/// Of conditions or updates in one request, and of values in one `IN`. Expressions hold far fewer.
const MAX_ENTRIES: usize = 4096;

/// Reads `KeyConditions`, `QueryFilter`, `ScanFilter` or `Expected`, joined by a `ConditionalOperator`.
pub fn conditions<'a>(
    tree: &mut Tree<'a>,
    conditions: Json<'a>,
    joined_by: Option<&str>,
) -> Result<Id> {
    let joint = match joined_by {
        None | Some("AND") => Term::And,
        Some("OR") => Term::Or,
        Some(_) => return Err(Error::Member("ConditionalOperator")),
    };
    let start = tree.start();
    for member in members(conditions)? {
        condition(tree, member.object().ok_or(Error::Member("a condition"))?)?;
    }
    Ok(tree.close(start, joint))
}

fn condition<'a>(tree: &mut Tree<'a>, condition: Json<'a>) -> Result<()> {
    let operator = condition.optional("ComparisonOperator", Json::string)?;
    let test = match operator {
        None if condition.optional("Exists", Json::boolean)? == Some(false) => Test::NotExists,
        None | Some("EQ") => Test::Equal,
        Some("NE") => Test::NotEqual,
        Some("LT") => Test::Less,
        Some("LE") => Test::LessOrEqual,
        Some("GT") => Test::Greater,
        Some("GE") => Test::GreaterOrEqual,
        Some("BETWEEN") => Test::Between,
        Some("IN") => Test::In,
        Some("BEGINS_WITH") => Test::BeginsWith,
        Some("CONTAINS" | "NOT_CONTAINS") => Test::Contains,
        Some("NOT_NULL") => Test::Exists,
        Some("NULL") => Test::NotExists,
        Some(_) => return Err(Error::Member("ComparisonOperator")),
    };
    let start = tree.start();
    tree.attribute(condition.name());
    let list = condition.optional("AttributeValueList", Json::array)?;
    let values = list
        .into_iter()
        .flat_map(Json::entries)
        .chain(condition.get("Value"));
    let counts = match test {
        Test::Exists | Test::NotExists => 0..=0,
        Test::Between => 2..=2,
        Test::In => 1..=MAX_ENTRIES,
        _ => 1..=1,
    };
    if !counts.contains(&values.clone().count()) {
        return Err(Error::Member("AttributeValueList"));
    }
    for value in values {
        tree.leaf(Term::Value(Value::read(value)?));
    }
    tree.close(start, Term::Test(test));
    if operator == Some("NOT_CONTAINS") {
        tree.close(start, Term::Not);
    }
    Ok(())
}

/// Reads `AttributeUpdates`.
pub fn changes<'a>(tree: &mut Tree<'a>, updates: Json<'a>) -> Result<Id> {
    let start = tree.start();
    for update in members(updates)? {
        let value = update
            .object()
            .ok_or(Error::Member("an update"))?
            .get("Value");
        let action = match update.optional("Action", Json::string)? {
            None | Some("PUT") => Action::Set,
            Some("ADD") => Action::Add,
            Some("DELETE") if value.is_some() => Action::Delete,
            Some("DELETE") => Action::Remove,
            Some(_) => return Err(Error::Member("Action")),
        };
        let start = tree.start();
        tree.attribute(update.name());
        if let Some(value) = value {
            tree.leaf(Term::Value(Value::read(value)?));
        }
        tree.close(start, Term::Change(action));
    }
    Ok(tree.close(start, Term::And))
}

fn members(object: Json<'_>) -> Result<impl Iterator<Item = Json<'_>>> {
    if object.entries().len() > MAX_ENTRIES {
        return Err(Error::TooMany(
            MAX_ENTRIES,
            "attributes in one legacy parameter",
        ));
    }
    Ok(object.entries().filter(|member| !member.is_null()))
}
