//! PartiQL statements.

use shapegate_policy::{Access, Clause, Flags, Kind, Query, Traits};

use super::{Context, Describer, paging, terms, written_bytes};
use crate::error::Result;
use crate::json::Json;
use crate::syntax::{Bindings, Dialect, Expr, Statement, Term, Tree, Verb};

const KEYS_UNKNOWN: &str = "could not be checked for a scan, because the keys of its table or index are not known: declare them under \"tables\" in the access map";

impl Describer<'_> {
    pub(super) fn statement(&mut self, body: Json, context: Context) -> Result<()> {
        let mut tree = Tree::default();
        let bindings = Bindings {
            names: None,
            values: body.optional("Parameters", Json::array)?,
        };
        let statement = tree.statement(
            body.required("Statement", Json::string)?,
            Dialect::Statement,
            bindings,
        )?;
        let target = self.target(&statement.table, statement.index.as_deref())?;
        let (verb, condition) = (
            statement.verb,
            statement.condition.map(|condition| tree.get(condition)),
        );

        let query = self.begin(kind(verb), verb.name(), &target, &tree)?;
        clauses(query, &statement, &tree);
        query
            .facts
            .flags
            .set(Flags::INLINE_LITERALS, tree.has_inline_values());
        // DynamoDB refuses a write, and any member of a batch or a transaction, without a whole key.
        query.access = Access::Point;

        if verb == Verb::Select {
            let (access, partitions) = target.keys.plan(target.index, condition);
            if context == Context::Alone {
                query.facts.flags |= paging(body, "NextToken")?;
                query.facts.keys = partitions as u64;
            }
            if context == Context::Alone || access == Access::Scan {
                query.access = access;
            }
            if query.access == Access::Unverified {
                query.facts.cause = KEYS_UNKNOWN;
            }
            let (level, rate) = context.read_terms(body)?;
            query.facts.levels = level;
            self.bill.read(target.resource, rate);
            return Ok(());
        }

        if verb == Verb::Delete && condition.is_none() {
            query.mark(Traits::DESTRUCTIVE).facts.cause = "has no WHERE clause";
        }
        statement
            .item
            .inspect(|&item| item_key(query, tree.get(item), &target.keys.primary));
        let bytes = statement
            .item
            .or(statement.changes)
            .map_or(Ok(0), |written| written_bytes(tree.get(written)))?;
        query.facts.item_bytes = bytes as u64;
        self.bill.write(
            target.resource,
            context.write_rate(),
            bytes,
            verb != Verb::Exists,
        );
        Ok(())
    }
}

pub fn kind(verb: Verb) -> Kind {
    match verb {
        Verb::Select | Verb::Exists => Kind::Read,
        Verb::Insert => Kind::Insert,
        Verb::Update => Kind::Update,
        Verb::Delete => Kind::Delete,
    }
}

/// Writes what a statement and its pattern have in common.
pub fn clauses(query: &mut Query, statement: &Statement, tree: &Tree) {
    statement
        .condition
        .inspect(|&condition| terms::clause(query, Clause::Filter, tree.get(condition)));
    statement
        .order
        .inspect(|&order| terms::order(query, tree.get(order)));
    statement
        .changes
        .inspect(|&changes| terms::changes(query, tree.get(changes)));
}

fn item_key(query: &mut Query, item: Expr, key: &[String]) {
    query.open_clause(Clause::Key);
    for entry in item.children() {
        // Each entry counts, whatever it holds: of two with one name, the server picks one.
        if let Term::Entry(name) = entry.term()
            && key.iter().any(|key| key == name)
        {
            terms::entry(query, name, entry);
        }
    }
    query.close();
}
