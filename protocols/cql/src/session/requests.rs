//! From the client: frame, describe, judge, and then forward, hold or refuse.

use std::rc::Rc;
use std::time::Instant;

use shapegate_policy::{Kind, Request as Model, Rule};
use shapegate_protocol::{Caller, Hangup, Lanes};

use super::held::Inquiry;
use super::{CqlSession, MOST_BYTES_WAITING, Pending, Phase};
use crate::denial::{Illegible, Refusal};
use crate::describe::{Describer, Finding, KeyspaceUse, Notes, Unprepared};
use crate::handshake::Startup;
use crate::request::Request;
use crate::wire::{Broken, Compression, Format, Framing, Header, Next, Version, opcode};

/// A request, as a plain envelope.
pub struct Arrival<'a> {
    pub header: Header,
    pub envelope: &'a [u8],
    pub arrived: Instant,
}

pub enum Fate {
    /// It goes to the server as it is.
    Pass,
    Hold,
    /// It has been answered, or sent in another form.
    Taken,
}

/// Why no more can be read from the client.
enum Stop {
    Broken(Broken),
    Hangup(Hangup),
}

impl From<Broken> for Stop {
    fn from(broken: Broken) -> Self {
        Self::Broken(broken)
    }
}

impl CqlSession {
    pub(super) fn read_requests(
        &mut self,
        lanes: &mut Lanes,
        scratch: &mut Vec<u8>,
        now: Instant,
    ) -> Result<(), Hangup> {
        if lanes.requests.unread().is_empty() {
            return Ok(());
        }
        let worker = Rc::clone(&self.worker);
        self.read_frames(lanes, scratch, now)
            .map_err(|stop| match stop {
                Stop::Hangup(hangup) => hangup,
                Stop::Broken(Broken { stream, error }) => {
                    let mut describer = worker.describer.borrow_mut();
                    describer
                        .request()
                        .unreadable("", "breaks the framing of the protocol");
                    // Counted in either mode, though nothing after it can be forwarded.
                    let _ = worker.gate.judge(describer.request(), self.caller());
                    self.refuse(stream, &Refusal::protocol(error));
                    Hangup::Client("sent a broken frame")
                }
            })
    }

    #[inline]
    fn read_frames(
        &mut self,
        lanes: &mut Lanes,
        scratch: &mut Vec<u8>,
        now: Instant,
    ) -> Result<(), Stop> {
        while !lanes.requests.unread().is_empty()
            && !matches!(self.phase, Phase::Starting(_))
            && self.waiting.bytes + self.to_client.len() < MOST_BYTES_WAITING
        {
            let lane = &mut lanes.requests;
            if self.phase == Phase::Opening
                && !self.negotiate(lane.unread()).map_err(Stop::Hangup)?
            {
                lane.expect(Header::SIZE);
                break;
            }
            let frame = match self
                .request_decoder
                .next(self.framing, lane.unread(), scratch)?
            {
                Next::Frame(frame) => frame,
                Next::Opening { needs, .. } | Next::Needs(needs) => {
                    // The rest of a spanning envelope may be there already.
                    if needs <= lane.unread().len() {
                        continue;
                    }
                    lane.expect(needs);
                    break;
                }
            };
            frame.verify().map_err(Broken::from)?;
            let kept = frame.sift(|header, envelope| {
                let arrival = Arrival {
                    header,
                    envelope,
                    arrived: now,
                };
                self.arrive(&arrival, now).map_err(Stop::Hangup)
            })?;
            let size = frame.size;
            match kept {
                None => lane.pass(size),
                Some(kept) => {
                    lane.discard(size);
                    self.to_server.extend(kept);
                    self.flush(lanes);
                }
            }
        }
        Ok(())
    }

    /// Takes the version from the first byte, as older headers are shorter. False if too few came.
    fn negotiate(&mut self, unread: &[u8]) -> Result<bool, Hangup> {
        let &[first_byte, _, high, low, ..] = unread else {
            return Ok(false);
        };
        self.version = Version::of_request(first_byte).unwrap_or(Version::V4);
        if self.version as u8 == first_byte {
            return Ok(true);
        }
        let stream = if first_byte < 3 {
            (high as i8).into()
        } else {
            i16::from_be_bytes([high, low])
        };
        self.refuse(stream, &Refusal::unsupported_version(first_byte));
        Err(Hangup::Renegotiation)
    }

    /// Returns whether the request stays in its frame.
    #[inline]
    fn arrive(&mut self, arrival: &Arrival, now: Instant) -> Result<bool, Hangup> {
        if arrival.header.version != self.version as u8 {
            return Err(self.protocol_error(arrival, "changed its protocol version"));
        }
        let mut inquiry = Inquiry::default();
        let fate = self.decide(arrival, &mut inquiry, now)?;
        if let Fate::Hold = fate {
            self.waiting.hold(arrival, inquiry);
        }
        Ok(matches!(fate, Fate::Pass))
    }

    #[inline]
    pub(super) fn decide(
        &mut self,
        arrival: &Arrival,
        inquiry: &mut Inquiry,
        now: Instant,
    ) -> Result<Fate, Hangup> {
        if self.probes.occupy(arrival.header.stream) {
            return Ok(self.hold_unread());
        }
        let worker = Rc::clone(&self.worker);
        let mut describer = worker.describer.borrow_mut();
        let upkeep = match (arrival.header.opcode, self.phase) {
            (opcode::OPTIONS, _) => "OPTIONS",
            (opcode::STARTUP, Phase::Opening) => return self.start(arrival, describer.request()),
            (opcode::AUTH_RESPONSE, Phase::Authenticating) => "AUTH_RESPONSE",
            (opcode::REGISTER, Phase::Ready) => "REGISTER",
            (opcode::STARTUP | opcode::AUTH_RESPONSE, _)
            | (_, Phase::Opening | Phase::Starting(_)) => {
                return Err(self.protocol_error(arrival, "sent a message out of turn"));
            }
            (_, Phase::Ready) => return self.statements(arrival, inquiry, &mut describer, now),
            // By the time that the server got it, the login might have succeeded.
            (_, Phase::Authenticating) if !self.in_flight.is_empty() => {
                return Ok(self.hold_unread());
            }
            (_, Phase::Authenticating) => {
                return Err(self.protocol_error(arrival, "has not logged in"));
            }
        };
        self.upkeep(upkeep, arrival, describer.request())
    }

    /// Holds a request that has not been read, and so may be a `USE`.
    fn hold_unread(&mut self) -> Fate {
        self.barrier.note_held(KeyspaceUse::Changes);
        Fate::Hold
    }

    fn upkeep(
        &mut self,
        operation: &str,
        arrival: &Arrival,
        model: &mut Model,
    ) -> Result<Fate, Hangup> {
        model.clear();
        model.begin(Kind::Upkeep, operation, &[]);
        self.judge(arrival, model, Notes::default(), &Inquiry::default(), 0)
    }

    fn start(&mut self, arrival: &Arrival, model: &mut Model) -> Result<Fate, Hangup> {
        let Arrival {
            header, envelope, ..
        } = *arrival;
        let startup = Startup::read(&envelope[Header::SIZE..], &self.worker.cluster.topology);
        let Startup { compression, body } = startup.map_err(|error| {
            self.refuse(header.stream, &Refusal::protocol(error));
            Hangup::Client("sent a broken STARTUP")
        })?;
        self.phase = Phase::Starting(match (self.version, compression) {
            (Version::V5, Some(Compression::Lz4)) => Framing::Segments(Format::Lz4),
            (Version::V5, _) => Framing::Segments(Format::Plain),
            // The reply may be compressed already.
            _ => {
                self.framing = Framing::Envelopes(compression);
                self.framing
            }
        });
        self.upkeep("STARTUP", arrival, model)?;
        self.to_server
            .extend(Header { flags: 0, ..header }.wrap(&body));
        Ok(Fate::Taken)
    }

    /// A `QUERY`, `PREPARE`, `EXECUTE` or `BATCH`, or an opcode that is none of these.
    #[inline]
    fn statements(
        &mut self,
        arrival: &Arrival,
        inquiry: &mut Inquiry,
        describer: &mut Describer,
        now: Instant,
    ) -> Result<Fate, Hangup> {
        let (header, body) = (arrival.header, &arrival.envelope[Header::SIZE..]);
        let request = match Request::read(self.version, &header, body) {
            Ok(request) => request,
            Err(error) => {
                describer
                    .request()
                    .unreadable("", "is not a message that the gateway can read");
                let notes = Notes {
                    illegible: Some(Illegible::Bytes(error)),
                    ..Notes::default()
                };
                return self.judge(arrival, describer.request(), notes, inquiry, 0);
            }
        };
        let notes = loop {
            let tables = |resource: &str| {
                let found = inquiry.findings.get(resource).cloned();
                found.or_else(|| {
                    self.worker
                        .tables
                        .fresh(resource.as_bytes(), now)
                        .map(Finding::Known)
                })
            };
            let mut notes =
                match describer.describe(&request, body, self.keyspace.as_deref(), &tables) {
                    Ok(notes) => notes,
                    Err(Unprepared(id)) => {
                        self.refuse(header.stream, &Refusal::unprepared(id));
                        return Ok(Fate::Taken);
                    }
                };
            if self.barrier.admits(notes.keyspace_use) {
                let wanted = std::mem::take(&mut notes.wanted);
                if wanted.is_empty()
                    || !(notes.has_guessed || self.worker.gate.worth_probing(describer.request()))
                {
                    break notes;
                }
                if self.inquire(wanted, header.stream, inquiry, now) {
                    continue;
                }
            }
            self.barrier.note_held(notes.keyspace_use);
            return Ok(Fate::Hold);
        };
        let rows_before = |state| {
            self.worker
                .cluster
                .rows_before
                .lock()
                .with(state, |rows| *rows)
        };
        let earlier_rows = request
            .options
            .paging_state
            .and_then(rows_before)
            .unwrap_or(0);
        self.judge(arrival, describer.request(), notes, inquiry, earlier_rows)
    }

    #[inline]
    fn judge(
        &mut self,
        arrival: &Arrival,
        model: &Model,
        notes: Notes,
        inquiry: &Inquiry,
        earlier_rows: u64,
    ) -> Result<Fate, Hangup> {
        let Arrival {
            header,
            envelope,
            arrived,
        } = *arrival;
        let permit = match self.worker.gate.judge(model, self.caller()) {
            Ok(permit) => permit,
            Err(denial) => {
                let probe_error = inquiry.findings.values().find_map(|finding| match finding {
                    Finding::Failed(error) if denial.rule == Rule::Unverified => error.clone(),
                    _ => None,
                });
                let refusal =
                    probe_error.unwrap_or_else(|| Refusal::denied(&denial, notes.illegible));
                self.refuse(header.stream, &refusal);
                return Ok(Fate::Taken);
            }
        };
        let Notes {
            keyspace_use,
            writes,
            task,
            bound_addresses,
            ..
        } = notes;
        let bytes = envelope.len() as u32;
        let pending = Pending {
            permit,
            arrived,
            bytes,
            writes,
            earlier_rows,
            keyspace_use,
            task,
        };
        if self.in_flight.insert(header.stream, pending).is_some() {
            return Err(Hangup::Client("reused a stream that was in flight"));
        }
        self.barrier.enter(keyspace_use);
        if bound_addresses.is_empty() {
            return Ok(Fate::Pass);
        }
        let topology = &self.worker.cluster.topology;
        let body = topology.with_real_addresses(&envelope[Header::SIZE..], &bound_addresses);
        self.to_server.extend(header.wrap(&body));
        Ok(Fate::Taken)
    }

    fn caller(&self) -> Caller {
        if self.phase == Phase::Ready {
            Caller::Accepted
        } else {
            Caller::Stranger
        }
    }

    fn protocol_error(&mut self, arrival: &Arrival, problem: &'static str) -> Hangup {
        let hangup = Hangup::Client(problem);
        self.refuse(arrival.header.stream, &Refusal::protocol(hangup));
        hangup
    }
}
