//! From the client: frame, describe, judge, and pass on or refuse.

use std::rc::Rc;
use std::time::Instant;

use shapegate_policy::usage::Outcome;
use shapegate_policy::{Kind, Rule, Traits, Value};
use shapegate_protocol::{Denial, Hangup, Lanes, Permit};

use super::{Awaited, Exchange, MongodbSession, Sequel};
use crate::bson::{Document, Element, Writer};
use crate::command::{Class, Command, Field};
use crate::describe::Description;
use crate::probe::{self, Failure};
use crate::wire::{self, HEADER, Header, LARGEST_MESSAGE, Message, OP_MSG, OP_QUERY, Payload};
use crate::{Unreadable, denial};

/// The server takes a command of 16 MiB and a little more. One near that gets no comment.
const LARGEST_COMMENTED_BODY: usize = 16 << 20;

/// What becomes of a request's bytes.
enum Fate {
    Pass,
    Replace(Vec<u8>),
    /// They stay unread until its plans are known.
    Hold,
    /// They are dropped, and these go to the upstream and to the client instead.
    Refuse {
        abort: Option<Vec<u8>>,
        refusal: Vec<u8>,
    },
}

/// One request, as far as it could be read.
struct Arrival<'c, 'a> {
    header: Header,
    payload: Payload<'a>,
    body: Option<Document<'a>>,
    command: Option<&'c Command<'a>>,
}

impl MongodbSession {
    /// Deals with the first unread request. False if it must wait.
    #[inline]
    pub(super) fn take_request(&mut self, lanes: &mut Lanes, now: Instant) -> Result<bool, Hangup> {
        let unread = lanes.requests.unread();
        let header = Header::read(unread).map_err(Hangup::Client)?;
        let Some((header, frame)) =
            header.and_then(|header| Some((header, unread.get(..header.length)?)))
        else {
            lanes
                .requests
                .expect(header.map_or(HEADER, |header| header.length));
            return Ok(false);
        };
        self.is_established = true;
        let fate = self.decide(header, frame, now);
        self.worker.inflater.borrow_mut().release();
        self.worker.description.borrow_mut().clear();

        match fate? {
            Fate::Pass => lanes.requests.pass(header.length),
            Fate::Hold => {
                self.send_probe(&mut lanes.requests, now);
                return Ok(false);
            }
            Fate::Replace(frame) => lanes.requests.replace(header.length, frame),
            Fate::Refuse { abort, refusal } => {
                lanes.requests.discard(header.length);
                match abort {
                    Some(abort) => {
                        lanes.requests.inject(&abort);
                        self.awaited = Awaited::Abort { refusal };
                    }
                    None => lanes.replies.inject(&refusal),
                }
            }
        }
        Ok(true)
    }

    #[inline]
    fn decide(&mut self, header: Header, frame: &[u8], now: Instant) -> Result<Fate, Hangup> {
        let worker = Rc::clone(&self.worker);
        let (mut inflater, mut description) = (
            worker.inflater.borrow_mut(),
            worker.description.borrow_mut(),
        );
        // Cleared after use as well; this is in case a panic came between.
        description.clear();
        let payload = inflater.open(header, frame);
        let message = payload.and_then(Message::read);
        let command = message.and_then(Command::read);
        let described = command
            .as_ref()
            .map_err(|cause| *cause)
            .and_then(|command| description.describe(command));
        match (described, &command) {
            (Ok(()), Ok(command)) if !self.find_plans(&mut description, command, now) => {
                return Ok(Fate::Hold);
            }
            (Ok(()), _) => {}
            (Err(Unreadable(cause)), _) => description.request.unreadable(
                command.as_ref().map_or("", |command| command.verb.name),
                cause,
            ),
        }
        let arrival = Arrival {
            header,
            payload: payload.unwrap_or(Payload {
                opcode: header.opcode,
                bytes: &[],
            }),
            body: message.ok().map(|message| message.body),
            command: command.as_ref().ok().filter(|_| described.is_ok()),
        };
        self.judge(&arrival, &description, now)
    }

    #[inline]
    fn judge(
        &mut self,
        arrival: &Arrival<'_, '_>,
        description: &Description,
        now: Instant,
    ) -> Result<Fate, Hangup> {
        let mut inquiry = self.inquiry.take();
        let class = arrival
            .command
            .map_or(Class::Admin, |command| command.verb.class);
        let mut exchange = Exchange {
            permit: Permit::default(),
            class,
            arrived: inquiry.as_ref().map_or(now, |inquiry| inquiry.arrived),
            request_bytes: arrival.header.length as u64,
            cursor: 0,
            earlier_rows: 0,
            is_tailing: description.is_tailing,
            is_long_poll: false,
            sequel: None,
        };
        let is_plain = description
            .request
            .queries()
            .iter()
            .all(|query| query.traits().is_empty());
        if !arrival
            .command
            .is_some_and(|command| is_plain && self.resume_cursor(command, &mut exchange))
        {
            let verdict = self.worker.gate.judge(&description.request, self.caller);
            if let Some(inquiry) = &mut inquiry {
                self.back_off(inquiry, verdict.is_ok(), now);
            }
            match verdict {
                Ok(permit) => exchange.permit = permit,
                Err(denial) => {
                    return refuse(
                        arrival,
                        &denial,
                        inquiry.and_then(|inquiry| inquiry.into_failure()),
                    );
                }
            }
        }

        let mut fate = Fate::Pass;
        if let Some(command) = arrival.command {
            self.prepare_for_reply(command, description, &mut exchange);
            if self.worker.cluster.features.comment {
                fate = self
                    .commented(arrival, command, &exchange.permit)
                    .map_or(Fate::Pass, Fate::Replace);
            }
        }
        if arrival.payload.is_answered() {
            self.awaited = Awaited::Reply(exchange);
        } else {
            self.worker.gate.meter(
                &exchange.permit,
                &Outcome {
                    request_bytes: exchange.request_bytes,
                    ..Outcome::default()
                },
            );
            self.invalidate(exchange.sequel.as_deref());
        }
        Ok(fate)
    }

    /// True for the `getMore` of a known cursor, which runs on the permit that opened it.
    #[inline]
    fn resume_cursor(&self, command: &Command<'_>, exchange: &mut Exchange) -> bool {
        let id = cursor_id(command.subject).filter(|_| command.verb.class == Class::GetMore);
        let Some((id, cursor)) = id.and_then(|id| Some((id, self.worker.cluster.cursors.get(id)?)))
        else {
            return false;
        };
        self.worker.gate.resume(&cursor.permit);
        (exchange.permit, exchange.cursor, exchange.earlier_rows) =
            (cursor.permit, id, cursor.rows);
        (exchange.is_tailing, exchange.is_long_poll) = (cursor.is_tailing, cursor.is_tailing);
        true
    }

    #[inline]
    fn prepare_for_reply(
        &self,
        command: &Command<'_>,
        description: &Description,
        exchange: &mut Exchange,
    ) {
        let cluster = &self.worker.cluster;
        let sequel = match command.verb.class {
            Class::Hello => {
                exchange.is_long_poll = command.body.get("maxAwaitTimeMS").is_some();
                None
            }
            Class::KillCursors => {
                let ids = command
                    .body
                    .child("cursors")
                    .into_iter()
                    .flat_map(Document::iter);
                ids.filter_map(cursor_id)
                    .for_each(|id| cluster.cursors.forget(id));
                None
            }
            // These name their collections in full, or not at all.
            Class::Rename | Class::Wipe => Some(Sequel::Invalidate(None)),
            class if class.changes_plans() => Some(Sequel::Invalidate(Some(command.db.to_vec()))),
            _ if cluster.features.sampled_share > 0.0
                && fastrand::f64() < cluster.features.sampled_share =>
            {
                is_safe_to_repeat(command, description)
                    .then(|| Sequel::Sample(probe::sample(command)))
            }
            _ => None,
        };
        exchange.sequel = sequel.map(Box::new);
    }

    /// The request with its pattern's name as its comment, if it has a pattern and no comment.
    fn commented(
        &self,
        arrival: &Arrival<'_, '_>,
        command: &Command<'_>,
        permit: &Permit,
    ) -> Option<Vec<u8>> {
        let body = command.envelope;
        let wants_one = command.verb.class.has_statements()
            && body.bytes().len() < LARGEST_COMMENTED_BODY
            && body
                .get("comment")
                .or_else(|| command.body.get("comment"))
                .is_none();
        let name = wants_one.then(|| self.worker.gate.pattern_name(permit))??;
        let commented = Writer::build(|new| _ = new.copy_all(body.iter()).text("comment", &*name));
        Some(arrival.payload.replace(arrival.header, body, &commented))
            .filter(|frame| frame.len() <= LARGEST_MESSAGE)
    }
}

fn refuse(
    arrival: &Arrival<'_, '_>,
    denial: &Denial,
    failure: Option<Failure>,
) -> Result<Fate, Hangup> {
    let Arrival {
        header,
        payload,
        body,
        ..
    } = *arrival;
    if !matches!(payload.opcode, OP_MSG | OP_QUERY) {
        return Err(Hangup::Client(
            "sent a message with an unknown opcode, or one that does not inflate",
        ));
    }
    let failure = failure.filter(|_| denial.rule == Rule::Unverified);
    let error = failure
        .zip(body)
        .and_then(|(failure, body)| denial::in_place_of_plan(&failure, body));
    let error = error.unwrap_or_else(|| denial::denial(&denial.message));
    let refusal = payload
        .is_answered()
        .then(|| wire::reply(header.request_id, payload.opcode, &error));
    Ok(Fate::Refuse {
        abort: body.and_then(denial::abort),
        refusal: refusal.unwrap_or_default(),
    })
}

/// A read outside a transaction, that runs no script, writes nothing and waits for nothing.
fn is_safe_to_repeat(command: &Command<'_>, description: &Description) -> bool {
    let stages = command
        .fields
        .get(Field::Pipeline)
        .and_then(Element::nested)
        .unwrap_or(Document::EMPTY);
    let merges = stages
        .iter()
        .filter_map(Element::nested)
        .any(|stage| stage.get("$merge").is_some());
    let is_risky = Traits::JAVASCRIPT | Traits::DESTRUCTIVE;
    matches!(description.request.queries(), [query] if query.kind() == Kind::Read && !query.traits().intersects(is_risky))
        && !(merges || description.is_tailing || command.is_in_transaction())
}

fn cursor_id(element: Element<'_>) -> Option<i64> {
    if let Value::Integer(id) = element.value() {
        Some(id)
    } else {
        None
    }
}
