//! One access to items: a whole request, or a member of a batch or a transaction.

use shapegate_policy::{self as model, Clause, Kind, Query};

use super::{Context, Describer, Target, paging, terms, written_bytes};
use crate::error::{Error, Result};
use crate::json::{Cursor, Json};
use crate::operation::Access;
use crate::size;
use crate::syntax::{Bindings, Dialect, Id, Tree, Value, legacy};

/// A key has two at most. Up to this many, DynamoDB gets to say so itself.
const MAX_KEY_ATTRIBUTES: usize = 256;

impl Describer<'_> {
    pub(super) fn access(&mut self, access: Access, body: Json, context: Context) -> Result<()> {
        let table = body.required("TableName", Json::string)?;
        match access {
            Access::Get => {
                let target = self.target(table, None)?;
                self.get(
                    &target,
                    body.required("Key", Json::object)?,
                    context.read_terms(body)?,
                )
            }
            Access::Query | Access::Scan | Access::Search => {
                let target = self.target(table, body.optional("IndexName", Json::string)?)?;
                self.read_many(access, &target, body)
            }
            Access::Put | Access::Update | Access::Delete | Access::ConditionCheck => {
                let target = self.target(table, None)?;
                self.write(access, &target, body, context)
            }
        }
    }

    pub(super) fn get(
        &mut self,
        target: &Target,
        key: Json,
        (level, rate): (u32, f64),
    ) -> Result<()> {
        let query = self.begin(Kind::Read, Access::Get.name(), target, &Tree::default())?;
        query.access = model::Access::Point;
        query.facts.levels = level;
        key_clause(query, Clause::Filter, key.entries())?;
        self.bill.read(target.resource, rate);
        Ok(())
    }

    fn read_many(&mut self, access: Access, target: &Target, body: Json) -> Result<()> {
        let mut tree = Tree::default();
        let mut read = |expression, legacy| condition(&mut tree, body, expression, legacy);
        let (key, filter) = match access {
            Access::Query => {
                let key = read("KeyConditionExpression", Some("KeyConditions"))?;
                (
                    Some(key.ok_or(Error::Member("KeyConditionExpression"))?),
                    read("FilterExpression", Some("QueryFilter"))?,
                )
            }
            Access::Scan => (None, read("FilterExpression", Some("ScanFilter"))?),
            _ => (read("SearchConditionExpression", None)?, None),
        };
        let (key, filter) = (
            key.map(|key| tree.get(key)),
            filter.map(|filter| tree.get(filter)),
        );
        let (level, rate) = Context::Alone.read_terms(body)?;

        let query = self.begin(Kind::Read, access.name(), target, &tree)?;
        key.inspect(|&key| terms::clause(query, Clause::Filter, key));
        filter.inspect(|&filter| terms::clause(query, Clause::Refinement, filter));
        query.access = match (access, key) {
            (Access::Scan, _) => model::Access::Scan,
            (Access::Query, Some(key)) if target.keys.names_one_item(target.index, key) => {
                model::Access::Point
            }
            _ => model::Access::Key,
        };
        if access == Access::Query {
            terms::direction(
                query,
                body.optional("ScanIndexForward", Json::boolean)?
                    .unwrap_or(true),
            );
        }
        // A vector search has a `TopK`, and is billed in bytes.
        if access != Access::Search {
            query.facts.flags = paging(body, "ExclusiveStartKey")?;
            query.facts.levels = level;
            self.bill.read(target.resource, rate);
        }
        Ok(())
    }

    pub(super) fn write(
        &mut self,
        access: Access,
        target: &Target,
        body: Json,
        context: Context,
    ) -> Result<()> {
        let mut tree = Tree::default();
        let has_legacy_forms = context == Context::Alone;
        let guard = match context {
            Context::Batch => None,
            _ => condition(
                &mut tree,
                body,
                "ConditionExpression",
                has_legacy_forms.then_some("Expected"),
            )?,
        };
        let changes = match access {
            Access::Update => changes(
                &mut tree,
                body,
                has_legacy_forms.then_some("AttributeUpdates"),
            )?,
            _ => None,
        };

        let query = self.begin(access.kind(), access.name(), target, &tree)?;
        query.access = model::Access::Point;
        let attributes = body.required(
            if access == Access::Put { "Item" } else { "Key" },
            Json::object,
        )?;
        if access == Access::Put {
            let key = target
                .keys
                .primary
                .iter()
                .filter_map(|name| attributes.get(name));
            key_clause(query, Clause::Key, key)?;
        } else {
            key_clause(query, Clause::Filter, attributes.entries())?;
        }
        guard.inspect(|&guard| terms::clause(query, Clause::Condition, tree.get(guard)));
        let mut bytes = size::item(&mut Cursor::new(attributes.source().as_bytes()))
            .map_err(|_| Error::Member("an attribute value"))?;
        if let Some(changes) = changes {
            terms::changes(query, tree.get(changes));
            bytes += written_bytes(tree.get(changes))?;
        }
        query.facts.item_bytes = bytes as u64;
        self.bill.write(
            target.resource,
            context.write_rate(),
            bytes,
            access != Access::ConditionCheck,
        );
        Ok(())
    }
}

fn key_clause<'a>(
    query: &mut Query,
    clause: Clause,
    key: impl Iterator<Item = Json<'a>>,
) -> Result<()> {
    query.open_clause(clause);
    for (position, attribute) in key.enumerate() {
        if position == MAX_KEY_ATTRIBUTES {
            return Err(Error::TooMany(MAX_KEY_ATTRIBUTES, "attributes in one key"));
        }
        terms::equality(query, attribute.name(), &Value::read(attribute)?);
    }
    query.close();
    Ok(())
}

/// The same thing as an expression and in the form that came before expressions.
enum Given<'a> {
    Expression(&'a str, Bindings<'a>),
    Legacy(Json<'a>),
}

impl<'a> Given<'a> {
    fn find(
        body: Json<'a>,
        expression: &'static str,
        legacy: Option<&'static str>,
    ) -> Result<Option<Self>> {
        let old = legacy
            .map(|name| body.optional(name, Json::object))
            .transpose()?
            .flatten();
        // Some libraries send an empty legacy member beside the expression. Nulls are absent.
        let old = old.filter(|old| !old.entries().all(Json::is_null));
        match (body.optional(expression, Json::string)?, old) {
            (Some(_), Some(_)) => Err(Error::Conflict(expression, legacy.unwrap_or_default())),
            (Some(source), None) => {
                let names = body.optional("ExpressionAttributeNames", Json::object)?;
                let values = body.optional("ExpressionAttributeValues", Json::object)?;
                Ok(Some(Self::Expression(source, Bindings { names, values })))
            }
            (None, old) => Ok(old.map(Self::Legacy)),
        }
    }
}

fn condition<'a>(
    tree: &mut Tree<'a>,
    body: Json<'a>,
    expression: &'static str,
    legacy: Option<&'static str>,
) -> Result<Option<Id>> {
    let parse = |given| match given {
        Given::Expression(source, bindings) => {
            tree.condition(source, Dialect::Expression, bindings)
        }
        Given::Legacy(key) if legacy == Some("KeyConditions") => {
            legacy::conditions(tree, key, None)
        }
        Given::Legacy(conditions) => legacy::conditions(
            tree,
            conditions,
            body.optional("ConditionalOperator", Json::string)?,
        ),
    };
    Given::find(body, expression, legacy)?
        .map(parse)
        .transpose()
}

fn changes<'a>(
    tree: &mut Tree<'a>,
    body: Json<'a>,
    legacy: Option<&'static str>,
) -> Result<Option<Id>> {
    let parse = |given| match given {
        Given::Expression(source, bindings) => tree.changes(source, Dialect::Expression, bindings),
        Given::Legacy(updates) => legacy::changes(tree, updates),
    };
    Given::find(body, "UpdateExpression", legacy)?
        .map(parse)
        .transpose()
}
