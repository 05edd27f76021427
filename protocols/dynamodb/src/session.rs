//! One client connection: each request is judged, and then its reply is metered.

use std::mem;
use std::time::Duration;

use http::header::{AUTHORIZATION, CONTENT_LENGTH};
use http::{Response, request, response};
use shapegate_policy::usage::{Capacity, Direction, ErrorClass, Outcome, Source};
use shapegate_policy::{Flags, Request};
use shapegate_protocol::{Caller, Gate, Permit};

use crate::denial::Refusal;
use crate::operation::{Class, Service};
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
    /// The last read's permit and its rows so far, in case the next request is its next page.
    pages: (Permit, u64),
}

/// Leave to send a request upstream.
pub struct Forward {
    pub service: Service,
    /// The JSON to send under the gateway's signature, where that differs from the body.
    pub body: Option<Vec<u8>>,
}

struct Pending {
    standing: Standing,
    reading: Reading,
    bytes: usize,
    is_later_page: bool,
    /// The access key of a caller whom DynamoDB has yet to accept.
    stranger_key: Option<String>,
}

enum Standing {
    Permitted(Permit),
    /// An observed stranger is judged with the reply, which shows whether it may create a label.
    /// Otherwise `learn` would miss whatever a short-lived client sends first.
    Unjudged(Request),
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
        let is_later_page = matches!(reader.request.queries(), [only] if only.facts.flags.contains(Flags::LATER_PAGE));
        let standing = if let Some(permit) = reading.stream.take() {
            gate.resume(&permit);
            Standing::Permitted(permit)
        } else if self.caller == Caller::Stranger && !gate.enforces() {
            Standing::Unjudged(mem::take(&mut reader.request))
        } else {
            Standing::Permitted(gate.judge(&reader.request, self.caller).map_err(|denial| {
                let cause = reading
                    .error
                    .map_or_else(String::new, |error| format!(" Cause: {error}."));
                Box::new(Refusal::Denied.reply(&format!("{}{cause}", denial.message)))
            })?)
        };
        let forward = Forward {
            service: reading
                .operation
                .map_or(Service::Tables, |operation| operation.service()),
            body: reading.body.take(),
        };
        self.pending = Some(Pending {
            standing,
            reading,
            bytes: body.len(),
            is_later_page,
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
        let mut pending = self.pending.take()?;
        let text = wire::decode(&head.headers, body, wire::MAX_REPLY_BYTES).unwrap_or_default();
        let reply = Reply::read(head.status, &text, &mut self.bill);
        // Other errors can come before the signature is looked at, and so can unreadable requests.
        let is_accepted = head.status.is_success() || reply.failure == Some(Failure::Condition);
        if is_accepted && pending.reading.operation.is_some() {
            self.caller = Caller::Accepted;
            pending
                .stranger_key
                .take()
                .inspect(|key| upstream.accepted_keys.insert(key.as_bytes(), ()));
        }

        let permit = self.permit(gate, pending.standing)?;
        let earlier_rows = if pending.is_later_page && self.pages.0 == permit {
            self.pages.1
        } else {
            0
        };
        gate.meter(
            &permit,
            &Outcome {
                latency: Some(latency),
                rows: reply.rows,
                earlier_rows,
                request_bytes: pending.bytes as u64,
                reply_bytes: body.len() as u64,
                error: reply.failure.and_then(Failure::class),
                ..Outcome::default()
            },
        );
        for (query, direction, source, units) in self.bill.charges() {
            let dollars = upstream.prices.of_units(direction, units);
            gate.charge(
                &permit,
                query,
                Capacity {
                    direction,
                    source,
                    units,
                    dollars,
                },
            );
        }
        if !head.status.is_success() {
            return None;
        }

        let reading = pending.reading;
        if reading
            .operation
            .is_some_and(|operation| operation.class == Class::GetRecords)
        {
            let dollars = upstream.prices.of_stream_read();
            gate.charge(
                &permit,
                0,
                Capacity {
                    direction: Direction::Read,
                    source: Source::Estimated,
                    units: 0.0,
                    dollars,
                },
            );
        }
        reply
            .iterator
            .inspect(|iterator| upstream.streams.insert(iterator, permit.clone()));
        match (
            reading.table,
            reading.operation.map(|operation| operation.class),
        ) {
            (Some(table), Some(Class::DescribesTable)) => upstream.schemas.learn(&table, &text),
            (Some(table), _) => upstream.schemas.forget(&table),
            _ => {}
        }
        if reply.has_next_page {
            self.pages = (permit, earlier_rows + reply.rows);
        }
        reading
            .asks_capacity
            .then(|| cut_back(head, &text))
            .flatten()
    }

    /// Counts a request that got no reply. It does nothing if none is under way.
    pub fn fail(&mut self, gate: &impl Gate, error: ErrorClass, latency: Duration) {
        if let Some(pending) = self.pending.take()
            && let Some(permit) = self.permit(gate, pending.standing)
        {
            gate.meter(
                &permit,
                &Outcome {
                    latency: Some(latency),
                    request_bytes: pending.bytes as u64,
                    error: Some(error),
                    ..Outcome::default()
                },
            );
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

    /// `None` if a reload turned to enforce while a request that it denies was under way.
    fn permit(&self, gate: &impl Gate, standing: Standing) -> Option<Permit> {
        match standing {
            Standing::Permitted(permit) => Some(permit),
            Standing::Unjudged(request) => gate.judge(&request, self.caller).ok(),
        }
    }
}

/// Removes the capacity that only the gateway asked for.
fn cut_back(head: &mut response::Parts, text: &[u8]) -> Option<Vec<u8>> {
    let body = json::without_member(text, "ConsumedCapacity").ok()?;
    head.headers.remove(http::header::CONTENT_ENCODING);
    head.headers.insert(CONTENT_LENGTH, body.len().into());
    head.headers
        .insert(wire::CRC32, crc32fast::hash(&body).into());
    Some(body)
}
