//! One client connection: each request is judged, and then its reply is metered.

use std::time::Duration;

use http::header::{AUTHORIZATION, CONTENT_ENCODING, CONTENT_LENGTH};
use http::{Response, request, response};
use shapegate_policy::usage::{ErrorClass, Outcome};
use shapegate_policy::{Flags, Query};
use shapegate_protocol::{Caller, Gate, Permit};

use crate::denial::Refusal;
use crate::operation::{Class, Operation, Service};
use crate::reading::{Reader, Reading};
use crate::reply::{Bill, Failure, Reply};
use crate::signing::Authorization;
use crate::upstream::Upstream;
use crate::{json, wire};

/// The state between a request and its reply. HTTP/1 has one request under way at a time.
///
/// Call [`request`](Self::request), and if that forwards, [`reply`](Self::reply) or
/// [`fail`](Self::fail).
#[derive(Default)]
pub struct Session {
    caller: Caller,
    bill: Bill,
    pending: Option<Pending>,
    /// The permit and the rows so far of the last read that had a next page.
    pages: (Permit, u64),
}

/// Leave to send a request upstream.
pub struct Forward {
    pub service: Service,
    /// The JSON to send under the gateway's signature, where that differs from the body.
    pub body: Option<Vec<u8>>,
}

struct Pending {
    permit: Permit,
    reading: Reading,
    bytes: u64,
    earlier_rows: u64,
    /// The access key of a caller whom DynamoDB has yet to accept.
    stranger_key: Option<String>,
}

impl Session {
    /// Judges a request, and gives the reply to send in its place if it is denied.
    pub fn request(
        &mut self,
        reader: &mut Reader,
        gate: &impl Gate,
        head: &request::Parts,
        body: &[u8],
    ) -> Result<Forward, Box<Response<Vec<u8>>>> {
        let stranger_key = self.identify(&reader.upstream, head);
        reader.refresh(gate);
        let mut reading = reader.read(head, body, &mut self.bill);
        let permit = match reading.stream.take().inspect(|permit| gate.resume(permit)) {
            Some(permit) => permit,
            None => gate.judge(&reader.request, self.caller).map_err(|denial| {
                let cause = reading.error.map(|error| format!(" Cause: {error}."));
                let message = format!("{}{}", denial.message, cause.unwrap_or_default());
                Box::new(Refusal::Denied.reply(&message))
            })?,
        };
        let is_later_page = |query: &Query| query.facts.flags.contains(Flags::LATER_PAGE);
        let reads_on = reader.request.queries().first().is_some_and(is_later_page);
        let forward = Forward {
            service: reading
                .operation
                .map_or(Service::Tables, Operation::service),
            body: reading.body.take(),
        };
        self.pending = Some(Pending {
            earlier_rows: if reads_on && self.pages.0 == permit {
                self.pages.1
            } else {
                0
            },
            bytes: body.len() as u64,
            permit,
            reading,
            stranger_key,
        });
        Ok(forward)
    }

    /// Meters a reply. Gives the body to send in its place, if the gateway asked for more than
    /// the application did.
    pub fn reply(
        &mut self,
        upstream: &Upstream,
        gate: &impl Gate,
        head: &mut response::Parts,
        body: &[u8],
        latency: Duration,
    ) -> Option<Vec<u8>> {
        let pending = self.pending.take()?;
        let text = wire::decode(&head.headers, body, wire::MAX_REPLY_BYTES).unwrap_or_default();
        let reply = Reply::read(head.status, &text, &mut self.bill);
        let outcome = Outcome {
            rows: reply.rows,
            reply_bytes: body.len() as u64,
            ..pending.outcome(reply.failure.and_then(Failure::class), latency)
        };
        gate.meter(&pending.permit, &outcome);
        for (query, direction, source, units) in self.bill.charges() {
            gate.charge(
                &pending.permit,
                query,
                upstream.prices.capacity(direction, source, units),
            );
        }

        // Only the success of a real operation shows that the signature was looked at.
        let operation = pending
            .reading
            .operation
            .filter(|_| head.status.is_success())?;
        let Pending {
            permit, reading, ..
        } = pending;
        self.caller = Caller::Accepted;
        if let Some(key) = pending.stranger_key {
            upstream.accepted_keys.insert(key.as_bytes(), ());
        }
        match (reading.table, operation.class) {
            (Some(table), Class::DescribesTable) => upstream.schemas.learn(&table, &text),
            (Some(table), _) => upstream.schemas.forget(&table),
            (None, Class::GetRecords) => gate.charge(&permit, 0, upstream.prices.stream_read()),
            (None, _) => {}
        }
        if let Some(iterator) = reply.iterator {
            upstream.streams.insert(iterator, permit);
        } else if reply.has_next_page {
            self.pages = (permit, outcome.earlier_rows + outcome.rows);
        }
        reading.asks_capacity.then(|| cut_back(head, &text))?
    }

    /// Counts a request that got no reply.
    pub fn fail(&mut self, gate: &impl Gate, error: ErrorClass, latency: Duration) {
        if let Some(pending) = self.pending.take() {
            gate.meter(&pending.permit, &pending.outcome(Some(error), latency));
        }
    }

    /// Gives the caller's access key, if neither that nor this connection has been accepted.
    fn identify(&mut self, upstream: &Upstream, head: &request::Parts) -> Option<String> {
        if self.caller == Caller::Accepted {
            return None;
        }
        let key = Authorization::parse(head.headers.get(AUTHORIZATION)?)?.key_id;
        if upstream.re_signs || upstream.accepted_keys.get(key.as_bytes()).is_some() {
            self.caller = Caller::Accepted;
            return None;
        }
        Some(key.to_owned())
    }
}

impl Pending {
    fn outcome(&self, error: Option<ErrorClass>, latency: Duration) -> Outcome {
        Outcome {
            latency: Some(latency),
            earlier_rows: self.earlier_rows,
            request_bytes: self.bytes,
            error,
            ..Outcome::default()
        }
    }
}

/// Removes the capacity that only the gateway asked for.
fn cut_back(head: &mut response::Parts, text: &[u8]) -> Option<Vec<u8>> {
    let body = json::without_member(text, "ConsumedCapacity").ok()?;
    head.headers.remove(CONTENT_ENCODING);
    head.headers.insert(CONTENT_LENGTH, body.len().into());
    head.headers
        .insert(wire::CRC32, crc32fast::hash(&body).into());
    Some(body)
}
