//! One client's connection, as a state machine.
//!
//! Frames are passed on as they came. Only a frame from which an envelope is taken, to be held,
//! answered or rewritten, is written anew.

mod held;
mod judging;
mod opening;
mod probes;
mod replies;
mod requests;

use std::rc::Rc;
use std::time::Instant;

use foldhash::HashMap;
use shapegate_policy::usage::{ErrorClass, Outcome};
use shapegate_protocol::{Hangup, Lanes, Permit, Session};

use held::{Barrier, Waiting};
use probes::Probes;
use replies::Streaming;

use crate::cluster::Worker;
use crate::denial::Refusal;
use crate::describe::{KeyspaceUse, Task};
use crate::wire::{Decoder, Framing, Version};

/// Ample for any credentials. A stranger gets no more inflated or held for it.
const LARGEST_BEFORE_LOGIN: usize = 256 << 10;
/// The protocol's own limit.
const LARGEST_REPLY: usize = 256 << 20;
/// With this much held, or waiting to be answered, no more requests are read.
const MOST_BYTES_WAITING: usize = 256 << 10;
/// Room past these sizes is given back after use, so that one burst pins no memory.
const KEPT_SCRATCH: usize = 1 << 20;
const KEPT_STREAMS: usize = 2048;

pub struct CqlSession {
    worker: Rc<Worker>,
    phase: Phase,
    /// That of the latest request, until `STARTUP` settles it.
    version: Version,
    framing: Framing,
    request_decoder: Decoder,
    reply_decoder: Decoder,
    keyspace: Option<String>,
    in_flight: HashMap<i16, Pending>,
    barrier: Barrier,
    waiting: Waiting,
    probes: Probes,
    /// The long reply that is being passed on as it arrives.
    streaming: Option<Streaming>,
    /// Plain envelopes of the gateway's own, until their lane is between two frames.
    to_client: Vec<u8>,
    to_server: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Opening,
    /// `STARTUP` is in flight. This framing begins after its reply.
    Starting(Framing),
    Authenticating,
    Ready,
}

/// A request that the server has yet to answer.
struct Pending {
    permit: Permit,
    arrived: Instant,
    bytes: u32,
    /// How many of its statements write.
    writes: u32,
    earlier_rows: u64,
    keyspace_use: KeyspaceUse,
    task: Option<Box<Task>>,
}

impl CqlSession {
    pub fn new(worker: Rc<Worker>) -> Self {
        Self {
            phase: Phase::Opening,
            version: Version::V4,
            framing: Framing::Envelopes(None),
            request_decoder: Decoder::new(LARGEST_BEFORE_LOGIN),
            reply_decoder: Decoder::new(LARGEST_REPLY),
            keyspace: None,
            in_flight: HashMap::default(),
            barrier: Barrier::default(),
            waiting: Waiting::default(),
            probes: Probes::new(&worker),
            streaming: None,
            to_client: Vec::new(),
            to_server: Vec::new(),
            worker,
        }
    }

    fn exchange(
        &mut self,
        lanes: &mut Lanes,
        scratch: &mut Vec<u8>,
        now: Instant,
    ) -> Result<(), Hangup> {
        self.read_replies(lanes, scratch, now)?;
        if !self.waiting.is_empty() || !self.probes.is_empty() {
            self.retry_held(lanes, scratch, now)?;
            self.flush(lanes);
        }
        self.read_requests(lanes, scratch, now)
    }

    /// Sends the gateway's own envelopes. Only whole requests are ever passed on, but replies may
    /// have to wait for the end of the server's.
    #[inline]
    fn flush(&mut self, lanes: &mut Lanes) {
        if !self.to_server.is_empty() {
            self.framing
                .write(&std::mem::take(&mut self.to_server), lanes.requests.queue());
        }
        if !self.to_client.is_empty() && self.streaming.is_none() {
            self.framing
                .write(&std::mem::take(&mut self.to_client), lanes.replies.queue());
        }
    }

    fn refuse(&mut self, stream: i16, refusal: &Refusal) {
        self.to_client
            .extend(refusal.envelope(self.version, stream));
    }

    fn meter(&self, pending: &Pending, outcome: Outcome, now: Option<Instant>) {
        let outcome = Outcome {
            latency: now.map(|now| now.saturating_duration_since(pending.arrived)),
            request_bytes: pending.bytes.into(),
            earlier_rows: pending.earlier_rows,
            ..outcome
        };
        self.worker.gate.meter(&pending.permit, &outcome);
    }
}

impl Session for CqlSession {
    fn advance(&mut self, lanes: &mut Lanes, now: Instant) -> Result<(), Hangup> {
        let mut scratch = self.worker.scratch.take();
        let result = self.exchange(lanes, &mut scratch, now);
        if scratch.capacity() <= KEPT_SCRATCH {
            self.worker.scratch.replace(scratch);
        }
        if self.in_flight.is_empty() && self.in_flight.capacity() > KEPT_STREAMS {
            self.in_flight.shrink_to_fit();
        }
        self.flush(lanes);
        result
    }

    fn wake_at(&self) -> Option<Instant> {
        self.waiting
            .wake_at
            .into_iter()
            .chain(self.probes.deadline())
            .min()
    }

    fn is_established(&self) -> bool {
        matches!(self.phase, Phase::Authenticating | Phase::Ready)
    }

    fn is_between_requests(&self) -> bool {
        self.in_flight.is_empty() && self.waiting.is_empty() && self.streaming.is_none()
    }

    fn upstream_lost(&mut self) {
        let streamed = self.streaming.take().map(|streaming| streaming.pending);
        for pending in std::mem::take(&mut self.in_flight)
            .into_values()
            .chain(streamed)
        {
            let outcome = Outcome {
                error: Some(ErrorClass::Unavailable),
                ..Outcome::default()
            };
            self.meter(&pending, outcome, None);
        }
    }
}

#[cfg(test)]
mod tests;
