//! One client connection, as a state machine.
//!
//! HTTP/1 has one request under way at a time, and each may go to the upstream on another
//! connection. So after each step, whoever drives the session asks for its [`Need`].

mod replies;
mod requests;

use std::cell::RefCell;
use std::fmt::Display;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use shapegate_policy::usage::{ErrorClass, Outcome};
use shapegate_protocol::{Caller, Gate, Hangup, Lane, Lanes, Permit, Session};

use crate::denial::{Answer, Refusal};
use crate::operation::Service;
use crate::reading::{Reader, Reading};
use crate::reply::Bill;
use crate::signing::Keys;
use crate::upstream::Upstream;
use crate::wire::{Chunks, LONGEST_HEAD, MAX_REQUEST_BYTES, Terms};

/// What a session needs of the process around it.
pub trait Surroundings {
    /// The keys and the time, as of now. Asked only where the upstream re-signs.
    fn keys(&self) -> Option<Keys<'_>>;

    /// Whether clients should be told to take their next request elsewhere.
    fn is_stopping(&self) -> bool;

    /// Hears why a request failed, in the gateway's own words and none of the client's.
    fn report(&self, reason: &str);
}

/// None at all, for a session that runs on bytes alone.
impl Surroundings for () {
    fn keys(&self) -> Option<Keys<'_>> {
        None
    }

    fn is_stopping(&self) -> bool {
        false
    }

    fn report(&self, _: &str) {}
}

/// What the connections of one upstream share on one thread.
pub struct Worker {
    upstream: Arc<Upstream>,
    gate: Box<dyn Gate>,
    surroundings: Box<dyn Surroundings>,
    reader: RefCell<Reader>,
}

impl Worker {
    pub fn new(
        upstream: Arc<Upstream>,
        gate: impl Gate + 'static,
        surroundings: impl Surroundings + 'static,
    ) -> Self {
        Self {
            reader: RefCell::new(Reader::new(Arc::clone(&upstream), gate.policy())),
            gate: Box::new(gate),
            surroundings: Box::new(surroundings),
            upstream,
        }
    }

    #[cold]
    fn refuse(&self, refusal: Refusal, reason: &dyn Display) -> Answer {
        let reason = reason.to_string();
        self.surroundings.report(&reason);
        refusal.answer(&format!("shapegate: {reason}."))
    }
}

pub struct DynamodbSession {
    worker: Rc<Worker>,
    stage: Stage,
    caller: Caller,
    is_established: bool,
    /// Of the message that is being read, in either direction.
    chunks: Chunks,
    bill: Bill,
    /// The permit and the rows so far of the last read that had a next page.
    pages: (Permit, u64),
    left_link_usable: bool,
    wake_at: Option<Instant>,
}

#[expect(
    clippy::large_enum_variant,
    reason = "a box would allocate for each request"
)]
enum Stage {
    Reading {
        has_said_continue: bool,
    },
    /// A body is too large. A client that is still sending would not hear that, so it is let finish.
    Skipping {
        left: usize,
        terms: Terms,
    },
    Awaiting(Exchange),
    Closing,
}

/// A request that was passed on.
struct Exchange {
    service: Service,
    terms: Terms,
    /// The server is told to close, or may take a body that it does not expect for another request.
    spoils_link: bool,
    permit: Permit,
    reading: Reading,
    arrived: Instant,
    bytes: u64,
    earlier_rows: u64,
    /// The access key of a caller whom DynamoDB has yet to accept.
    stranger_key: Option<String>,
}

/// What a session needs of the upstream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Nothing,
    /// One connection to this service, until the need changes.
    Link(Service),
    /// Nothing ever again: the client is to be closed once it has its replies.
    Closing,
}

/// Why a request got no reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Loss {
    #[error("DynamoDB cannot be reached. The request was not sent")]
    Unreachable,
    #[error("DynamoDB's reply was lost. The request may have taken effect, and was not sent again")]
    Unanswered,
}

impl DynamodbSession {
    pub fn new(worker: Rc<Worker>) -> Self {
        Self {
            worker,
            stage: Stage::START,
            caller: Caller::Stranger,
            is_established: false,
            chunks: Chunks::default(),
            bill: Bill::default(),
            pages: Default::default(),
            left_link_usable: false,
            wake_at: None,
        }
    }

    #[inline]
    pub fn need(&self) -> Need {
        match &self.stage {
            Stage::Awaiting(exchange) => Need::Link(exchange.service),
            Stage::Closing => Need::Closing,
            Stage::Reading { .. } | Stage::Skipping { .. } => Need::Nothing,
        }
    }

    /// Whether the connection of the last exchange can carry another, for any client.
    pub fn left_link_usable(&self) -> bool {
        self.left_link_usable
    }

    /// The upstream has closed the connection in good order, which is how some replies end.
    pub fn link_closed(&mut self, lanes: &mut Lanes, now: Instant) {
        self.take_reply(lanes, true, now);
    }

    /// The connection that was needed has ended, or could not be made.
    pub fn link_lost(&mut self, loss: Loss, lanes: &mut Lanes, now: Instant) {
        self.lose_reply(loss, lanes, now);
        self.look_for_more(lanes, now);
    }

    /// The client has gone, which is what one does when it stops waiting.
    pub fn client_left(&mut self, lanes: &mut Lanes, now: Instant) {
        lanes.replies.discard(lanes.replies.unread().len());
        self.fail(ErrorClass::Timeout, Some(now));
    }

    /// Counts the request under way, if any, as one that got no reply, and gives its terms.
    fn fail(&mut self, error: ErrorClass, now: Option<Instant>) -> Option<Terms> {
        let exchange = self.take_exchange()?;
        let outcome = exchange.outcome(Some(error), now);
        self.worker.gate.meter(&exchange.permit, &outcome);
        self.left_link_usable = false;
        Some(exchange.terms)
    }

    /// Leaves the session closing, unless the caller goes on to end the exchange well.
    #[inline]
    fn take_exchange(&mut self) -> Option<Exchange> {
        match std::mem::replace(&mut self.stage, Stage::Closing) {
            Stage::Awaiting(exchange) => Some(exchange),
            other => {
                self.stage = other;
                None
            }
        }
    }

    /// Ends an exchange with an answer of the gateway's own.
    fn answer(&mut self, answer: &Answer, mut terms: Terms, lanes: &mut Lanes) {
        terms.closes |= self.worker.surroundings.is_stopping();
        lanes.replies.inject(&answer.encode(terms));
        self.stage = Stage::after(terms);
    }

    /// A request that came behind the last waits for another step, so that the need is seen to end.
    fn look_for_more(&mut self, lanes: &Lanes, now: Instant) {
        let has_more = self.need() == Need::Nothing && !lanes.requests.unread().is_empty();
        self.wake_at = has_more.then_some(now);
    }
}

impl Session for DynamodbSession {
    fn advance(&mut self, lanes: &mut Lanes, now: Instant) -> Result<(), Hangup> {
        if matches!(self.stage, Stage::Awaiting(_)) {
            self.take_reply(lanes, false, now);
            self.look_for_more(lanes, now);
            return Ok(());
        }
        self.wake_at = None;
        while self.need() == Need::Nothing
            && lanes.is_client_reading()
            && !lanes.requests.unread().is_empty()
            && self.take_request(lanes, now)?
        {}
        Ok(())
    }

    fn wake_at(&self) -> Option<Instant> {
        self.wake_at
    }

    fn is_established(&self) -> bool {
        self.is_established
    }

    fn is_between_requests(&self) -> bool {
        matches!(self.stage, Stage::Reading { .. } | Stage::Closing)
    }

    fn upstream_lost(&mut self) {
        self.fail(ErrorClass::Unavailable, None);
    }
}

impl Stage {
    const START: Self = Self::Reading {
        has_said_continue: false,
    };

    fn after(terms: Terms) -> Self {
        if terms.closes {
            Self::Closing
        } else {
            Self::START
        }
    }
}

impl Exchange {
    fn outcome(&self, error: Option<ErrorClass>, now: Option<Instant>) -> Outcome {
        Outcome {
            latency: now.map(|now| now.duration_since(self.arrived)),
            earlier_rows: self.earlier_rows,
            request_bytes: self.bytes,
            error,
            ..Outcome::default()
        }
    }
}

/// Waits for the rest of a message. One of unknown size is taken to be small, and then to be as
/// large as DynamoDB's are, so that it reserves memory once and a trickle is not taken for progress.
fn await_rest(lane: &mut Lane, size: Option<usize>) {
    let estimate = match lane.unread().len() {
        ..LONGEST_HEAD => LONGEST_HEAD,
        so_far => (so_far + 1).next_multiple_of(MAX_REQUEST_BYTES),
    };
    lane.expect(size.unwrap_or(estimate));
}
