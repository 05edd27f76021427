//! Decides what becomes of one request: it is forwarded, held, or answered in the server's place.

use std::rc::Rc;
use std::time::Instant;

use shapegate_policy::{Kind, Request as Model, Rule};
use shapegate_protocol::{Caller, Hangup};

use super::held::Inquiry;
use super::{CqlSession, Pending, Phase};
use crate::denial::{Illegible, Refusal};
use crate::describe::{Describer, Finding, KeyspaceUse, Notes, Unprepared};
use crate::request::Request;
use crate::wire::{Header, opcode};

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

impl CqlSession {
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

    pub(super) fn upkeep(
        &mut self,
        operation: &str,
        arrival: &Arrival,
        model: &mut Model,
    ) -> Result<Fate, Hangup> {
        model.clear();
        model.begin(Kind::Upkeep, operation, &[]);
        self.judge(arrival, model, Notes::default(), &Inquiry::default(), 0)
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
            inquiry.keyspace_use = notes.keyspace_use;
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

    pub(super) fn caller(&self) -> Caller {
        if self.phase == Phase::Ready {
            Caller::Accepted
        } else {
            Caller::Stranger
        }
    }

    pub(super) fn protocol_error(&mut self, arrival: &Arrival, problem: &'static str) -> Hangup {
        let hangup = Hangup::Client(problem);
        self.refuse(arrival.header.stream, &Refusal::protocol(hangup));
        hangup
    }
}
