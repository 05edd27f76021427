//! One client connection, as a state machine.
//!
//! The server answers a connection's requests one at a time, so the session takes them one at a
//! time too. A request stays unread in its lane until it is passed on or refused.

mod inquiry;
mod replies;
mod requests;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use shapegate_policy::usage::{ErrorClass, Outcome};
use shapegate_protocol::{
    Answers, Caller, Gate, Hangup, Lanes, Permit, Prober, Session, SharedAnswers,
};

use crate::command::Class;
use crate::cursors::Cursors;
use crate::describe::Description;
use crate::probe::Answer;
use crate::topology::Topology;
use crate::wire::Inflater;
use inquiry::Inquiry;
use replies::Streaming;

/// What all connections to one upstream share.
#[derive(Default)]
pub struct Cluster {
    features: Features,
    answers: Arc<SharedAnswers<Answer>>,
    cursors: Cursors,
    is_open: AtomicBool,
}

/// What is off unless it is asked for, because it alters or adds traffic.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Features {
    /// Gives a mapped command with no `comment` the name of its pattern as one.
    pub comment: bool,
    /// The share of reads that are run again, as an explain, to learn what they examine.
    pub sampled_share: f64,
}

impl Cluster {
    pub fn new(features: Features) -> Self {
        Self {
            features,
            ..Self::default()
        }
    }

    /// Says that the database asks for no login, so that it accepts every caller.
    pub fn set_open(&self, is_open: bool) {
        self.is_open.store(is_open, Ordering::Relaxed);
    }
}

/// What the connections of one upstream share on one thread.
pub struct Worker {
    cluster: Arc<Cluster>,
    gate: Box<dyn Gate>,
    answers: Rc<Answers<Answer>>,
    description: RefCell<Description>,
    inflater: RefCell<Inflater>,
}

impl Worker {
    pub fn new(cluster: Arc<Cluster>, gate: impl Gate + 'static) -> Self {
        Self {
            answers: Answers::new(Arc::clone(&cluster.answers), Answer::unshare),
            gate: Box::new(gate),
            description: RefCell::default(),
            inflater: RefCell::default(),
            cluster,
        }
    }
}

pub struct MongodbSession {
    worker: Rc<Worker>,
    topology: Box<dyn Topology>,
    prober: Prober<Answer>,
    caller: Caller,
    is_established: bool,
    awaited: Awaited,
    /// Probes that ran past their deadline. Their replies come before the awaited one.
    abandoned_probes: u32,
    /// Whether the last request that was held ran out of time.
    has_timed_out: bool,
    /// Present while the first unread request is held for its plans.
    inquiry: Option<Box<Inquiry>>,
    /// Present while a reply is part of the way through.
    streaming: Option<Streaming>,
}

/// What the next reply answers.
#[derive(Default)]
enum Awaited {
    #[default]
    Nothing,
    Reply(Exchange),
    Probe {
        deadline: Instant,
    },
    /// The abort of a transaction, after which the client gets this refusal.
    Abort {
        refusal: Vec<u8>,
    },
    Sample(Permit),
}

/// A request that was passed on.
struct Exchange {
    permit: Permit,
    class: Class,
    arrived: Instant,
    request_bytes: u64,
    /// The cursor that a `getMore` reads, if it is known, and the rows that it has returned.
    cursor: i64,
    earlier_rows: u64,
    /// It opens or reads a cursor that waits for data.
    is_tailing: bool,
    /// Its reply waits for something to happen, so its latency means nothing.
    is_long_poll: bool,
    /// To do if it succeeds.
    sequel: Option<Box<Sequel>>,
}

enum Sequel {
    /// Void the plans of one database, or of all.
    Invalidate(Option<Vec<u8>>),
    /// Send this explain.
    Sample(Vec<u8>),
}

impl MongodbSession {
    pub fn new(worker: Rc<Worker>, topology: impl Topology + 'static) -> Self {
        let is_open = worker.cluster.is_open.load(Ordering::Relaxed);
        Self {
            topology: Box::new(topology),
            prober: Prober::new(Rc::clone(&worker.answers)),
            caller: if is_open {
                Caller::Accepted
            } else {
                Caller::Stranger
            },
            is_established: false,
            awaited: Awaited::Nothing,
            abandoned_probes: 0,
            has_timed_out: false,
            inquiry: None,
            streaming: None,
            worker,
        }
    }
}

impl Session for MongodbSession {
    fn advance(&mut self, lanes: &mut Lanes, now: Instant) -> Result<(), Hangup> {
        while !lanes.replies.unread().is_empty() && self.take_reply(lanes, now)? {}
        if matches!(self.awaited, Awaited::Probe { deadline } if deadline <= now) {
            self.abandon_probe(now);
        }
        while matches!(self.awaited, Awaited::Nothing)
            && self.streaming.is_none()
            && lanes.is_client_reading()
            && !lanes.requests.unread().is_empty()
            && self.take_request(lanes, now)?
        {}
        Ok(())
    }

    fn wake_at(&self) -> Option<Instant> {
        match self.awaited {
            Awaited::Probe { deadline } => Some(deadline),
            _ => self.inquiry.as_ref()?.look_again_at,
        }
    }

    fn is_established(&self) -> bool {
        self.is_established
    }

    fn is_between_requests(&self) -> bool {
        let is_idle = match &self.awaited {
            Awaited::Nothing | Awaited::Sample(_) => true,
            // A driver's monitor is always waiting for one.
            Awaited::Reply(exchange) => exchange.class == Class::Hello && exchange.is_long_poll,
            Awaited::Probe { .. } | Awaited::Abort { .. } => false,
        };
        is_idle && self.inquiry.is_none() && self.streaming.is_none()
    }

    fn upstream_lost(&mut self) {
        if let Awaited::Reply(Exchange {
            permit,
            request_bytes,
            ..
        }) = std::mem::take(&mut self.awaited)
        {
            let error = Some(ErrorClass::Unavailable);
            self.worker.gate.meter(
                &permit,
                &Outcome {
                    request_bytes,
                    error,
                    ..Outcome::default()
                },
            );
        }
    }
}
