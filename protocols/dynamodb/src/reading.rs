//! From a request's HTTP to its queries.

use std::borrow::Cow;
use std::sync::Arc;

use shapegate_policy::{Kind, Policy, Request};
use shapegate_protocol::{Gate, Permit};

use crate::describe::Describer;
use crate::error::{Error, Result};
use crate::json::{self, Document, Json};
use crate::operation::{Class, Operation};
use crate::plan::Planner;
use crate::reply::Bill;
use crate::upstream::Upstream;
use crate::wire::{self, RequestHead};

/// What parsing a larger body took is given back, so that one huge request pins no memory.
const KEPT_BODY_BYTES: usize = 512 * 1024;

/// One thread's buffers for one upstream. Once they have grown, reading allocates nothing.
pub struct Reader {
    upstream: Arc<Upstream>,
    /// The queries of the last request.
    pub(crate) request: Request,
    document: Document,
    planner: Planner,
}

/// What a request asks for, besides its queries.
#[derive(Default)]
pub(crate) struct Reading {
    pub operation: Option<Operation>,
    pub error: Option<Error>,
    /// The table whose keys the reply gives, or voids.
    pub table: Option<String>,
    /// The permit of the stream that it reads on in.
    pub stream: Option<Permit>,
    /// What to re-sign in place of the body.
    pub body: Option<Vec<u8>>,
    /// Whether that asks for the consumed capacity, as the application did not.
    pub asks_capacity: bool,
}

impl Reader {
    pub fn new(upstream: Arc<Upstream>, policy: Arc<Policy>) -> Self {
        Self {
            planner: Planner::under(policy, &upstream.schemas),
            upstream,
            request: Request::default(),
            document: Document::default(),
        }
    }

    /// Takes up a reloaded map, and keys that any thread has learned.
    pub(crate) fn refresh(&mut self, gate: &dyn Gate) {
        if !self.planner.is_current(gate, &self.upstream.schemas) {
            self.planner = Planner::under(gate.policy(), &self.upstream.schemas);
        }
    }

    pub(crate) fn read(&mut self, head: &RequestHead<'_>, body: &[u8], bill: &mut Bill) -> Reading {
        self.request.clear();
        bill.clear();
        let mut reading = Reading::default();
        if is_health_check(head, body) {
            self.request.begin(Kind::Upkeep, "GET", &[]);
        } else if let Err(error) = self.read_call(head, body, bill, &mut reading) {
            self.request.unreadable(
                reading.operation.map_or("", |operation| operation.name),
                error.cause(),
            );
            bill.clear();
            reading.error = Some(error);
        }
        reading
    }

    fn read_call(
        &mut self,
        head: &RequestHead<'_>,
        body: &[u8],
        bill: &mut Bill,
        reading: &mut Reading,
    ) -> Result<()> {
        let operation = *reading.operation.insert(wire::operation(head)?);
        let text = wire::decode(head, body, wire::MAX_REQUEST_BYTES)?;
        let described = self.read_json(operation, &text, bill, reading);
        if text.len() > KEPT_BODY_BYTES {
            self.document = Document::default();
        }
        if self.upstream.re_signs {
            reading.body = match text {
                _ if reading.asks_capacity => {
                    Some(json::with_member(&text, "ReturnConsumedCapacity", "TOTAL")?)
                }
                Cow::Owned(inflated) => Some(inflated),
                Cow::Borrowed(_) => None,
            };
        }
        described
    }

    fn read_json(
        &mut self,
        operation: Operation,
        text: &[u8],
        bill: &mut Bill,
        reading: &mut Reading,
    ) -> Result<()> {
        let (body, upstream) = (self.document.parse(text)?, &*self.upstream);
        let mut describer = Describer {
            request: &mut self.request,
            bill,
            planner: &mut self.planner,
            upstream,
            resolved_bytes: 0,
        };
        describer.describe(operation, body)?;

        let member = |name| body.get(name).and_then(Json::string);
        if operation.class == Class::DescribesTable || operation.name == "DeleteTable" {
            reading.table =
                member("TableName").map(|table| upstream.home.resource(table).to_owned());
        } else if operation.class == Class::GetRecords {
            reading.stream = member("ShardIterator")
                .and_then(|iterator| upstream.streams.get(iterator.as_bytes()));
        } else if upstream.re_signs && !bill.is_empty() {
            reading.asks_capacity = body
                .get("ReturnConsumedCapacity")
                .is_none_or(|asked| asked.string() == Some("NONE"));
        }
        Ok(())
    }
}

/// DynamoDB answers a bare `GET /` with "healthy".
fn is_health_check(head: &RequestHead<'_>, body: &[u8]) -> bool {
    (head.line.method, head.line.path) == ("GET", "/")
        && body.is_empty()
        && head.all(wire::TARGET).next().is_none()
}
