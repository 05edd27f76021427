//! From the client: frame, verify, describe, judge, and pass on or refuse.

use std::rc::Rc;
use std::time::Instant;

use shapegate_policy::{Flags, Query};
use shapegate_protocol::{Caller, Hangup, Lanes};

use super::{DynamodbSession, Exchange, Stage, await_rest};
use crate::denial::{Answer, Refusal};
use crate::operation::{Operation, Service};
use crate::signing::Authorization;
use crate::topology;
use crate::wire::{
    Body, Broken, Framing, LONGEST_HEAD, MAX_REQUEST_BYTES, RequestHead, Room, Terms,
};

/// A client with a body larger than this is not let finish.
const LARGEST_SKIPPED: usize = 2 * MAX_REQUEST_BYTES;

impl DynamodbSession {
    /// Deals with the first unread request. False if it must wait.
    #[inline]
    pub(super) fn take_request(&mut self, lanes: &mut Lanes, now: Instant) -> Result<bool, Hangup> {
        if let Stage::Skipping { left, terms } = self.stage {
            return Ok(self.skip(left, terms, lanes));
        }
        self.read_request(lanes, now).map_err(|broken| {
            let (omits_body, closes) = (false, true);
            let answer = self.worker.refuse(Refusal::Invalid, &broken);
            self.answer(&answer, Terms { omits_body, closes }, lanes);
            Hangup::Client("sent a request whose end cannot be found")
        })
    }

    #[inline]
    fn read_request(&mut self, lanes: &mut Lanes, now: Instant) -> Result<bool, Broken> {
        let unread = lanes.requests.unread();
        // Some clients send an empty line after a body.
        if let blank @ 1.. = unread.iter().take_while(|it| b"\r\n".contains(it)).count() {
            lanes.requests.discard(blank);
            return Ok(true);
        }
        let mut room = Room::default();
        let Some(head) = RequestHead::read(unread, &mut room)? else {
            await_rest(&mut lanes.requests, None);
            return Ok(false);
        };
        self.is_established = true;
        let (start, terms) = (head.bytes.len(), head.terms());
        let framing = Framing::of(&head)?.unwrap_or(Framing::Length(0));
        match framing.read(&unread[start..], &mut self.chunks, MAX_REQUEST_BYTES) {
            Ok(Body::Whole { content, size }) => {
                let size = start + size;
                match self.admit(&head, &content, terms, now) {
                    Ok(None) => lanes.requests.pass(size),
                    Ok(Some(rewritten)) => lanes.requests.replace(size, rewritten),
                    Err(answer) => {
                        lanes.requests.discard(size);
                        self.answer(&answer, terms, lanes);
                    }
                }
                Ok(true)
            }
            Ok(Body::Unfinished(size)) => {
                if let Stage::Reading { has_said_continue } = &mut self.stage
                    && !*has_said_continue
                    && waits_for_continue(&head)
                {
                    *has_said_continue = true;
                    lanes.replies.inject(b"HTTP/1.1 100 Continue\r\n\r\n");
                }
                await_rest(&mut lanes.requests, size.map(|size| start + size));
                Ok(false)
            }
            Err(broken) => match framing {
                Framing::Length(left @ ..=LARGEST_SKIPPED) if !waits_for_continue(&head) => {
                    lanes.requests.discard(start);
                    Ok(self.skip(left, terms, lanes))
                }
                _ => Err(broken),
            },
        }
    }

    /// Drops what has come of a body that is too large. True once that is all of it.
    #[cold]
    fn skip(&mut self, left: usize, terms: Terms, lanes: &mut Lanes) -> bool {
        let count = left.min(lanes.requests.unread().len());
        lanes.requests.discard(count);
        if let left @ 1.. = left - count {
            self.stage = Stage::Skipping { left, terms };
            lanes.requests.expect(left.min(LONGEST_HEAD));
            return false;
        }
        let answer = self.worker.refuse(Refusal::Invalid, &Broken::TooLarge);
        self.answer(&answer, terms, lanes);
        true
    }

    /// Begins an exchange, and gives what to send if that is not the request as it came.
    #[inline]
    fn admit(
        &mut self,
        head: &RequestHead<'_>,
        body: &[u8],
        terms: Terms,
        now: Instant,
    ) -> Result<Option<Vec<u8>>, Answer> {
        if let Some(answer) = topology::answer(head) {
            return Err(answer);
        }
        if self.worker.upstream.re_signs {
            return self.admit_re_signed(head, body, terms, now).map(Some);
        }
        self.stage = Stage::Awaiting(self.judge(head, body, terms, now)?);
        Ok((head.line.had_host || !head.is_plain()).then(|| head.rewrite(body)))
    }

    #[inline(never)]
    fn admit_re_signed(
        &mut self,
        head: &RequestHead<'_>,
        body: &[u8],
        terms: Terms,
        now: Instant,
    ) -> Result<Vec<u8>, Answer> {
        let worker = Rc::clone(&self.worker);
        let no_keys = || worker.refuse(Refusal::UnknownKey, &"the gateway has no keys");
        let keys = worker.surroundings.keys().ok_or_else(no_keys)?;
        let verified = keys.verify(head, body);
        let verified = verified.map_err(|error| worker.refuse(error.refusal(), &error))?;
        let mut exchange = self.judge(head, body, terms, now)?;
        let changed = exchange.reading.body.take();
        let signed = verified.sign(exchange.service, changed.as_deref());
        let unsigned = || worker.refuse(Refusal::Unavailable, &"the request cannot be signed");
        let signed = signed.ok_or_else(unsigned)?;
        self.stage = Stage::Awaiting(exchange);
        Ok(signed)
    }

    fn judge(
        &mut self,
        head: &RequestHead<'_>,
        body: &[u8],
        terms: Terms,
        now: Instant,
    ) -> Result<Exchange, Answer> {
        let stranger_key = self.identify(head);
        let (gate, mut reader) = (&*self.worker.gate, self.worker.reader.borrow_mut());
        reader.refresh(gate);
        let mut reading = reader.read(head, body, &mut self.bill);
        let permit = match reading.stream.take().inspect(|permit| gate.resume(permit)) {
            Some(permit) => permit,
            None => gate.judge(&reader.request, self.caller).map_err(|denial| {
                let cause = reading.error.map(|error| format!(" Cause: {error}."));
                Refusal::Denied.answer(&format!("{}{}", denial.message, cause.unwrap_or_default()))
            })?,
        };
        let is_later_page = |query: &Query| query.facts.flags.contains(Flags::LATER_PAGE);
        let reads_on = reader.request.queries().first().is_some_and(is_later_page);
        let signs_connection = || Authorization::of(head).is_some_and(|it| it.signs("connection"));
        Ok(Exchange {
            service: reading
                .operation
                .map_or(Service::Tables, Operation::service),
            terms,
            spoils_link: reading.operation.is_none() && !body.is_empty()
                || terms.closes && signs_connection(),
            earlier_rows: if reads_on && self.pages.0 == permit {
                self.pages.1
            } else {
                0
            },
            arrived: now,
            bytes: body.len() as u64,
            permit,
            reading,
            stranger_key,
        })
    }

    /// Gives the caller's access key, if neither that nor this connection has been accepted.
    fn identify(&mut self, head: &RequestHead<'_>) -> Option<String> {
        if self.caller == Caller::Accepted {
            return None;
        }
        let (upstream, key) = (&self.worker.upstream, Authorization::of(head)?.key_id);
        if upstream.re_signs || upstream.accepted_keys.get(key.as_bytes()).is_some() {
            self.caller = Caller::Accepted;
            return None;
        }
        Some(key.to_owned())
    }
}

fn waits_for_continue(head: &RequestHead<'_>) -> bool {
    head.is_version_1_1 && (head.all("expect")).any(|it| it.eq_ignore_ascii_case(b"100-continue"))
}
