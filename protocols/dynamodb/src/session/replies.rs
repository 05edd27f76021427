//! From the upstream: meter a reply, learn from it, and pass it on.

use std::time::Instant;

use shapegate_policy::usage::{ErrorClass, Outcome};
use shapegate_protocol::{Caller, Lane, Lanes};

use super::{DynamodbSession, Exchange, Loss, Stage, await_rest};
use crate::denial::Refusal;
use crate::operation::Class;
use crate::reply::{Failure, Reply};
use crate::wire::{Body, Broken, CRC32, Chunks, Framing, MAX_REPLY_BYTES, ReplyHead, Room};
use crate::{json, wire};

impl DynamodbSession {
    /// Ends the exchange under way if all of its reply has come, or never will be understood.
    #[inline]
    pub(super) fn take_reply(&mut self, lanes: &mut Lanes, is_closed: bool, now: Instant) {
        while !lanes.replies.unread().is_empty() {
            match self.read_reply(&mut lanes.replies, is_closed, now) {
                Ok(true) => {}
                Ok(false) => break,
                Err(_) => self.lose_reply(Loss::Unanswered, lanes, now),
            }
        }
    }

    /// Answers the request under way, if any, with an error that SDKs retry.
    #[cold]
    pub(super) fn lose_reply(&mut self, loss: Loss, lanes: &mut Lanes, now: Instant) {
        lanes.replies.discard(lanes.replies.unread().len());
        self.chunks = Chunks::default();
        if let Some(terms) = self.fail(ErrorClass::Unavailable, Some(now)) {
            let answer = self.worker.refuse(Refusal::Unavailable, &loss);
            self.answer(&answer, terms, lanes);
        }
    }

    /// False if it must wait.
    #[inline]
    fn read_reply(
        &mut self,
        lane: &mut Lane,
        is_closed: bool,
        now: Instant,
    ) -> Result<bool, Broken> {
        // What follows a reply answers nothing, and must reach no client.
        let Stage::Awaiting(Exchange { mut terms, .. }) = self.stage else {
            self.left_link_usable = false;
            lane.discard(lane.unread().len());
            return Ok(false);
        };
        let (unread, mut room) = (lane.unread(), Room::default());
        let Some(head) = ReplyHead::read(unread, &mut room)? else {
            await_rest(lane, None);
            return Ok(false);
        };
        let (start, rest) = (head.bytes.len(), &unread[head.bytes.len()..]);
        let declared = match head.line.code {
            ..100 | 101 => return Err(Broken::NotHttp),
            100..200 => {
                lane.discard(start);
                return Ok(true);
            }
            code if terms.omits_body || matches!(code, 204 | 304) => Some(Framing::Length(0)),
            _ => Framing::of(&head)?,
        };
        let framing = declared.unwrap_or(match is_closed {
            true => Framing::Length(rest.len()),
            false => Framing::UntilClosed,
        });
        let (body, size) = match framing.read(rest, &mut self.chunks, MAX_REPLY_BYTES)? {
            Body::Whole { content, size } => (content, start + size),
            Body::Unfinished(size) => {
                await_rest(lane, size.map(|size| start + size));
                return Ok(false);
            }
        };

        let Some(exchange) = self.take_exchange() else {
            return Ok(false);
        };
        terms.closes |= self.worker.surroundings.is_stopping();
        self.stage = Stage::after(terms);
        self.left_link_usable = !(is_closed || head.closes() || exchange.spoils_link);
        let rewritten = match self.meter(exchange, &head, &body, now) {
            Some(cut_back) => {
                let checksum = [(CRC32, crc32fast::hash(&cut_back).to_string())];
                let head = head.rewrite(&["content-encoding", CRC32], terms);
                Some(head.headers(checksum).finish(&cut_back))
            }
            None if declared.is_some() && head.is_plain() && !terms.closes => None,
            None => Some(head.rewrite(&[], terms).finish(&body)),
        };
        match rewritten {
            Some(reply) => lane.replace(size, reply),
            None => lane.pass(size),
        }
        Ok(true)
    }

    /// Gives the body to send in its place, if the gateway asked for more than the application did.
    #[inline]
    fn meter(
        &mut self,
        exchange: Exchange,
        head: &ReplyHead<'_>,
        body: &[u8],
        now: Instant,
    ) -> Option<Vec<u8>> {
        let (upstream, gate) = (&self.worker.upstream, &self.worker.gate);
        let text = wire::decode(head, body, MAX_REPLY_BYTES).unwrap_or_default();
        let reply = Reply::read(head.line.code, &text, &mut self.bill);
        let outcome = Outcome {
            rows: reply.rows,
            reply_bytes: body.len() as u64,
            ..exchange.outcome(reply.failure.and_then(Failure::class), Some(now))
        };
        let (permit, reading) = (exchange.permit, exchange.reading);
        gate.meter(&permit, &outcome);
        for (query, direction, source, units) in self.bill.charges() {
            let capacity = upstream.prices.capacity(direction, source, units);
            gate.charge(&permit, query, capacity);
        }

        // Only the success of a real operation shows that the signature was looked at.
        let operation = reading.operation.filter(|_| head.line.code < 300)?;
        self.caller = Caller::Accepted;
        if let Some(key) = exchange.stranger_key {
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
        let cut_back = || json::without_member(&text, "ConsumedCapacity").ok();
        reading.asks_capacity.then(cut_back)?
    }
}
