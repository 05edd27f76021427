//! From the upstream: meter a reply as it passes, rewrite a `hello`, keep what is the gateway's own.

use std::rc::Rc;
use std::time::Instant;

use shapegate_policy::usage::Outcome;
use shapegate_protocol::{Caller, Hangup, Lanes};

use super::{Awaited, MongodbSession, Sequel};
use crate::command::Class;
use crate::cursors::Cursor;
use crate::reply::{self, ReplyReader, Summary};
use crate::wire::{HEADER, Header, OP_COMPRESSED, Payload};
use crate::{plan, topology};

/// The header and the flags, which say how to take the rest.
const START: usize = HEADER + 4;

/// A reply that is passed on as it arrives.
pub(super) struct Streaming {
    reader: ReplyReader,
    length: usize,
    has_more_to_come: bool,
}

impl MongodbSession {
    /// Deals with the first unread reply, or with as much of it as there is. False if that is all.
    #[inline]
    pub(super) fn take_reply(&mut self, lanes: &mut Lanes, now: Instant) -> Result<bool, Hangup> {
        if self.streaming.is_none() {
            let unread = lanes.replies.unread();
            let Some(header) = Header::read(unread).map_err(Hangup::Upstream)? else {
                return Ok(false);
            };
            let is_for_client = match &self.awaited {
                Awaited::Reply(exchange) => exchange.class != Class::Hello,
                other => matches!(other, Awaited::Nothing),
            };
            if !is_for_client || self.abandoned_probes > 0 || header.opcode == OP_COMPRESSED {
                return self.take_whole_reply(header, lanes, now);
            }
            let Some(flags) = unread.get(HEADER..START.min(header.length)) else {
                return Ok(false);
            };
            self.streaming = Some(Streaming {
                reader: ReplyReader::new(header.opcode, header.length - HEADER),
                length: header.length,
                has_more_to_come: Payload {
                    opcode: header.opcode,
                    bytes: flags,
                }
                .has_more_to_come(),
            });
            lanes.replies.pass(HEADER);
        }
        let finished = self.streaming.take_if(|Streaming { reader, .. }| {
            lanes.replies.pass(reader.read(lanes.replies.unread()));
            reader.is_finished()
        });
        let Some(Streaming {
            reader,
            length,
            has_more_to_come,
        }) = finished
        else {
            return Ok(false);
        };
        self.finish_exchange(&reader.summary, length, has_more_to_come, lanes, now);
        Ok(true)
    }

    fn take_whole_reply(
        &mut self,
        header: Header,
        lanes: &mut Lanes,
        now: Instant,
    ) -> Result<bool, Hangup> {
        let Some(frame) = lanes.replies.unread().get(..header.length) else {
            lanes.replies.expect(header.length);
            return Ok(false);
        };
        if self.abandoned_probes > 0 {
            self.abandoned_probes -= 1;
            lanes.replies.discard(header.length);
            return Ok(true);
        }
        let worker = Rc::clone(&self.worker);
        let mut inflater = worker.inflater.borrow_mut();
        let payload = inflater
            .open(header, frame)
            .map_err(|_| Hangup::Upstream("sent a reply that does not inflate"))?;
        let body = payload.reply_body();

        let replacement = match std::mem::take(&mut self.awaited) {
            Awaited::Probe { .. } => {
                self.take_probe_reply(body, &mut lanes.requests, now);
                Some(Vec::new())
            }
            Awaited::Abort { refusal } => Some(refusal),
            Awaited::Sample(permit) => {
                if let Some(body) = body.filter(|body| reply::is_ok(*body)) {
                    worker.gate.examined(&permit, plan::examined(body));
                }
                Some(Vec::new())
            }
            awaited => {
                let hello = body.filter(|_| matches!(&awaited, Awaited::Reply(exchange) if exchange.class == Class::Hello));
                let rewritten = hello.and_then(|hello| {
                    Some(payload.replace(
                        header,
                        hello,
                        &topology::rewrite(hello, &*self.topology)?,
                    ))
                });
                let (summary, has_more_to_come) =
                    (ReplyReader::whole(payload), payload.has_more_to_come());
                self.awaited = awaited;
                self.finish_exchange(&summary, header.length, has_more_to_come, lanes, now);
                rewritten
            }
        };
        inflater.release();
        match replacement {
            Some(bytes) => lanes.replies.replace(header.length, bytes),
            None => lanes.replies.pass(header.length),
        }
        Ok(true)
    }

    #[inline(always)]
    fn finish_exchange(
        &mut self,
        summary: &Summary,
        length: usize,
        has_more_to_come: bool,
        lanes: &mut Lanes,
        now: Instant,
    ) {
        let Awaited::Reply(exchange) = &mut self.awaited else {
            return;
        };
        let (gate, cursors) = (&self.worker.gate, &self.worker.cluster.cursors);
        let outcome = Outcome {
            latency: (!exchange.is_long_poll).then(|| now.duration_since(exchange.arrived)),
            rows: summary.rows(exchange.class),
            earlier_rows: exchange.earlier_rows,
            request_bytes: std::mem::take(&mut exchange.request_bytes),
            reply_bytes: length as u64,
            error: summary.error(),
            is_conflict: summary.has_duplicate_key,
            tombstones: false,
        };
        gate.meter(&exchange.permit, &outcome);

        exchange.earlier_rows = exchange.earlier_rows.saturating_add(outcome.rows);
        if summary.cursor != 0 {
            let cursor = Cursor {
                permit: exchange.permit.clone(),
                rows: exchange.earlier_rows,
                is_tailing: exchange.is_tailing,
            };
            cursors.keep(summary.cursor, cursor);
        } else if exchange.cursor != 0 {
            cursors.forget(exchange.cursor);
        }
        match exchange.class {
            Class::Logout => self.caller = Caller::Stranger,
            Class::Login if summary.is_ok && summary.is_done => self.caller = Caller::Accepted,
            class if summary.is_ok && class.has_statements() => self.caller = Caller::Accepted,
            _ => {}
        }
        if has_more_to_come {
            // Each further reply of a stream stands for a request that the client was spared.
            exchange.arrived = now;
            if exchange.class == Class::GetMore {
                gate.resume(&exchange.permit);
            }
            return;
        }

        let sequel = exchange.sequel.take();
        self.awaited = match sequel.as_deref() {
            Some(Sequel::Sample(explain)) if summary.is_ok => {
                lanes.requests.inject(explain);
                Awaited::Sample(exchange.permit.clone())
            }
            _ => Awaited::Nothing,
        };
        if summary.is_ok {
            self.invalidate(sequel.as_deref());
        }
    }

    #[inline]
    pub(super) fn invalidate(&self, sequel: Option<&Sequel>) {
        match sequel {
            Some(Sequel::Invalidate(Some(db))) => self.worker.answers.invalidate(db),
            Some(Sequel::Invalidate(None)) => self.worker.answers.invalidate_all(),
            _ => {}
        }
    }
}
