//! Requests that must wait, each on its own stream, while the others go on.

use std::collections::BTreeMap;
use std::time::Instant;

use shapegate_protocol::{Hangup, Lanes};

use super::judging::{Arrival, Fate};
use super::{CqlSession, MOST_BYTES_WAITING};
use crate::describe::{Finding, KeyspaceUse};
use crate::wire::{Header, Next};

/// The held requests, in the order of their arrival.
#[derive(Default)]
pub struct Waiting {
    requests: Vec<Held>,
    pub bytes: usize,
    /// Something that they may be waiting for has happened.
    pub is_due: bool,
    pub wake_at: Option<Instant>,
}

pub struct Held {
    header: Header,
    /// `None` if it is so long that nothing after it is read anyway. Then it stays unread in the
    /// lane, as it came, and the relay's budget goes on counting it.
    envelope: Option<Vec<u8>>,
    arrived: Instant,
    inquiry: Inquiry,
}

/// How far one request has come in finding out about its tables.
#[derive(Default)]
pub struct Inquiry {
    /// By resource. They outrank the shared answers, which leave out failures and missing tables.
    pub findings: BTreeMap<String, Finding>,
    pub deadline: Option<Instant>,
    /// Kept so that it is not read again until the barrier admits it.
    pub keyspace_use: KeyspaceUse,
}

/// Keeps a `USE` apart from the requests whose meaning it changes, since the server runs the
/// requests of a connection in any order.
#[derive(Default)]
pub struct Barrier {
    readers_in_flight: usize,
    is_changing: bool,
    /// The strongest use among the held requests, which later ones must not overtake.
    held: KeyspaceUse,
}

impl Waiting {
    pub fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }

    pub fn hold(&mut self, arrival: &Arrival, inquiry: Inquiry) {
        let Arrival {
            header,
            envelope,
            arrived,
        } = *arrival;
        self.push(Held {
            header,
            envelope: (envelope.len() < MOST_BYTES_WAITING).then(|| envelope.to_vec()),
            arrived,
            inquiry,
        });
    }

    /// Whether the frame at the start of the lane is a held request.
    pub fn blocks_lane(&self) -> bool {
        let last = self.requests.last();
        last.is_some_and(|held| held.envelope.is_none())
    }

    pub fn wake_by(&mut self, time: Instant) {
        self.wake_at = Some(self.wake_at.map_or(time, |earlier| earlier.min(time)));
    }

    pub fn holds(&self, stream: i16) -> bool {
        self.requests
            .iter()
            .any(|held| held.header.stream == stream)
    }

    /// Hands a probe's result to the request on the stream that asked for it.
    pub fn tell(&mut self, stream: i16, resource: String, finding: Finding) {
        let asker = self
            .requests
            .iter_mut()
            .find(|held| held.header.stream == stream);
        if let Some(held) = asker.filter(|held| held.inquiry.deadline.is_some()) {
            held.inquiry.findings.insert(resource, finding);
        }
        self.is_due = true;
    }

    fn push(&mut self, held: Held) {
        self.bytes += size_of::<Held>() + held.header.total();
        self.requests.push(held);
    }
}

impl Barrier {
    #[inline]
    pub fn admits(&self, usage: KeyspaceUse) -> bool {
        match usage {
            KeyspaceUse::None => true,
            KeyspaceUse::Reads => !self.is_changing && self.held < KeyspaceUse::Changes,
            KeyspaceUse::Changes => {
                !self.is_changing && self.held == KeyspaceUse::None && self.readers_in_flight == 0
            }
        }
    }

    pub fn note_held(&mut self, usage: KeyspaceUse) {
        self.held = self.held.max(usage);
    }

    #[inline]
    pub fn enter(&mut self, usage: KeyspaceUse) {
        self.readers_in_flight += usize::from(usage == KeyspaceUse::Reads);
        self.is_changing |= usage == KeyspaceUse::Changes;
    }

    /// Notes a reply, and says whether it may have opened the barrier.
    #[inline]
    pub fn leave(&mut self, usage: KeyspaceUse) -> bool {
        self.readers_in_flight -= usize::from(usage == KeyspaceUse::Reads);
        self.is_changing &= usage != KeyspaceUse::Changes;
        usage != KeyspaceUse::None && self.readers_in_flight == 0
    }
}

impl CqlSession {
    /// Decides on the held requests afresh, if anything has changed for them.
    pub(super) fn retry_held(
        &mut self,
        lanes: &mut Lanes,
        scratch: &mut Vec<u8>,
        now: Instant,
    ) -> Result<(), Hangup> {
        self.expire_probes(now);
        if !self.waiting.is_due && self.waiting.wake_at.is_none_or(|time| now < time) {
            return Ok(());
        }
        self.barrier.held = KeyspaceUse::None;
        for mut held in std::mem::take(&mut self.waiting).requests {
            if !self.barrier.admits(held.inquiry.keyspace_use) {
                self.barrier.note_held(held.inquiry.keyspace_use);
                self.waiting.push(held);
                continue;
            }
            let (envelope, in_lane) = match &held.envelope {
                Some(envelope) => (&envelope[..], 0),
                None => loop {
                    let unread = lanes.requests.unread();
                    match self.request_decoder.next(self.framing, unread, scratch) {
                        Ok(Next::Frame(frame)) => break (frame.plain, frame.size),
                        Ok(Next::Opening { needs, .. }) if needs <= unread.len() => {}
                        // These bytes have been read once already.
                        _ => return Err(Hangup::Client("sent a broken frame")),
                    }
                },
            };
            let arrival = Arrival {
                header: held.header,
                envelope,
                arrived: held.arrived,
            };
            match (
                self.decide(&arrival, &mut held.inquiry, now)?,
                &held.envelope,
            ) {
                (Fate::Hold, _) => self.waiting.push(held),
                (Fate::Pass, Some(envelope)) => self.to_server.extend(envelope),
                (Fate::Taken, Some(_)) => {}
                (Fate::Pass, None) => {
                    self.flush(lanes);
                    lanes.requests.pass(in_lane);
                }
                (Fate::Taken, None) => lanes.requests.discard(in_lane),
            }
        }
        Ok(())
    }
}
