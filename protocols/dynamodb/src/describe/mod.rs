//! A request's JSON as queries of the model: one, or one for each member of a batch.
//!
//! DynamoDB ignores a member that its operation does not have, so each is read only where it
//! counts. Otherwise a `ConditionExpression` in a batch could satisfy a pattern, and guard nothing.

mod batch;
mod item;
pub mod statement;
pub mod table;
pub mod terms;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use shapegate_policy::{Access, Flags, Kind, Query, Request};

use crate::error::{Error, Result};
use crate::json::Json;
use crate::operation::{Class, Operation};
use crate::plan::{Keys, Planner};
use crate::reply::Bill;
use crate::syntax::{Expr, Term, Tree};
use crate::upstream::Upstream;

/// DynamoDB takes 100. Up to this many, it gets to say so itself.
const MAX_MEMBERS: usize = 1000;
/// A placeholder may be used many times, so what a request stands for can dwarf the request.
const MAX_RESOLVED_BYTES: usize = 32 << 20;
const MAX_TABLE_NAME_BYTES: usize = 1024;

/// What even a caller that DynamoDB has not accepted may be told.
const SCANS: &str = "reads a whole table or index. Read by a partition key, or map the query with \"allow: [scan]\"";

/// The bits of [`shapegate_policy::Facts::levels`], in the order of [`LEVELS`].
const EVENTUAL: u32 = 1;
const CONSISTENT: u32 = 2;
pub const LEVELS: &[&str] = &["EventualRead", "ConsistentRead"];

/// Describes one request. Each query gets the line of the bill at its own position.
pub struct Describer<'d> {
    pub request: &'d mut Request,
    pub bill: &'d mut Bill,
    pub planner: &'d mut Planner,
    pub upstream: &'d Upstream,
    pub resolved_bytes: usize,
}

/// Where an access to items stands, which decides its parameters and its price.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    Alone,
    Batch,
    Transaction,
}

/// The table and the index that a query is aimed at.
struct Target<'a> {
    resource: &'a str,
    index: Option<&'a str>,
    keys: Rc<Keys>,
}

impl Describer<'_> {
    pub fn describe(&mut self, operation: Operation, body: Json) -> Result<()> {
        let body = body.object().ok_or(Error::Member("the request's object"))?;
        match operation.class {
            Class::Single(access) => self.access(access, body, Context::Alone),
            Class::BatchGet => self.batch_get(body),
            Class::BatchWrite => self.batch_write(body),
            Class::TransactGet => self.transaction(body, &batch::TRANSACTED_READS),
            Class::TransactWrite => self.transaction(body, &batch::TRANSACTED_WRITES),
            Class::Statement => self.statement(body, Context::Alone),
            Class::BatchStatements => self.statements(body, "Statements", Context::Batch),
            Class::TransactStatements => {
                self.statements(body, "TransactStatements", Context::Transaction)
            }
            Class::Table(effect, member) => {
                let resource = self
                    .target(body.required(member, Json::string)?, None)?
                    .resource;
                table::describe(self.request, operation.name, effect, resource, body)
            }
            Class::GetRecords | Class::DescribesTable | Class::Discovery | Class::Harmless => {
                self.request.begin(Kind::Upkeep, operation.name, &[]);
                Ok(())
            }
        }?;
        // An empty batch can do nothing, so DynamoDB gets to refuse it itself.
        if self.request.queries().is_empty() {
            self.request.begin(Kind::Upkeep, operation.name, &[]);
        }
        let queries = self.request.queries_mut();
        let members = queries.len() as u64;
        for query in queries {
            query.facts.keys = query.facts.keys.max(members);
            if query.access == Access::Scan {
                query.facts.cause = SCANS;
            }
        }
        Ok(())
    }

    fn target<'a>(&mut self, table: &'a str, index: Option<&'a str>) -> Result<Target<'a>> {
        if table.len().max(index.map_or(0, str::len)) > MAX_TABLE_NAME_BYTES {
            return Err(Error::TooMany(
                MAX_TABLE_NAME_BYTES,
                "bytes in the name of a table or an index",
            ));
        }
        let resource = self.upstream.home.resource(table);
        Ok(Target {
            resource,
            index,
            keys: self.planner.keys(resource, &self.upstream.schemas),
        })
    }

    /// Starts the next query, whose texts have been parsed into `tree`.
    fn begin(
        &mut self,
        kind: Kind,
        operation: &str,
        target: &Target,
        tree: &Tree,
    ) -> Result<&mut Query> {
        if self.request.queries().len() == MAX_MEMBERS {
            return Err(Error::TooMany(MAX_MEMBERS, "members"));
        }
        self.resolved_bytes += tree.text_bytes();
        if self.resolved_bytes > MAX_RESOLVED_BYTES {
            return Err(Error::TooMany(
                MAX_RESOLVED_BYTES,
                "bytes of names and values in its expressions",
            ));
        }
        let query = self
            .request
            .begin(kind, operation, &[target.resource.as_bytes()]);
        if let Some(index) = target.index {
            query.on_index(index.as_bytes());
        }
        query.route = target.keys.route(target.index).cloned();
        Ok(query)
    }
}

impl Context {
    /// The consistency of a read with these `parameters`, and its units for each 4 KB.
    fn read_terms(self, parameters: Json) -> Result<(u32, f64)> {
        Ok(if self == Self::Transaction {
            (CONSISTENT, 2.0)
        } else if parameters.optional("ConsistentRead", Json::boolean)? == Some(true) {
            (CONSISTENT, 1.0)
        } else {
            (EVENTUAL, 0.5)
        })
    }

    /// The units of a write for each 1 KB.
    fn write_rate(self) -> f64 {
        if self == Self::Transaction { 2.0 } else { 1.0 }
    }
}

/// What a read's `Limit`, and the member that resumes it, say of its paging.
fn paging(parameters: Json, resumed_by: &str) -> Result<Flags> {
    let mut flags = Flags::empty();
    flags.set(
        Flags::UNLIMITED,
        parameters.optional("Limit", Json::count)?.is_none(),
    );
    flags.set(Flags::LATER_PAGE, parameters.get(resumed_by).is_some());
    Ok(flags)
}

/// The least size of an item that holds the names and values of `written`.
fn written_bytes(written: Expr) -> Result<usize> {
    let size = |part: Expr| match part.term() {
        Term::Value(value) => value.size(),
        Term::Name(name) | Term::Entry(name) => Ok(name.len()),
        _ => Ok(0),
    };
    written.descendants().map(size).sum()
}
