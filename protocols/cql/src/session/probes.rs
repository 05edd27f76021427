//! Finds out about tables, on the client's own connection and with its role.
//!
//! A probe takes a stream that the client is not using. The request that waits for it can then be
//! forwarded or answered at the deadline, and the probe's late reply still reaches nobody.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use shapegate_protocol::{Claim, Lookup, PROBE_DEADLINE, PROBE_POLL, ProbeResult, Prober};

use super::CqlSession;
use super::held::Inquiry;
use crate::cluster::Worker;
use crate::denial::Refusal;
use crate::describe::{Finding, TableName};
use crate::probe::{Question, Table};
use crate::reply::{Content, Reply};
use crate::wire::Header;

/// On one connection, counting those that are overdue.
const PROBES_AT_ONCE: usize = 32;

pub struct Probes {
    prober: Prober<Arc<Table>>,
    running: Vec<Probe>,
}

struct Probe {
    stream: i16,
    /// `None` once it is overdue, when only its stream is still taken.
    errand: Option<Errand>,
}

struct Errand {
    name: TableName,
    claim: Claim<Arc<Table>>,
    /// The stream of the request that it was sent for.
    asker: i16,
    deadline: Instant,
    /// Set once the columns have come, while the indexes are asked for.
    table: Option<Table>,
}

impl Probes {
    pub fn new(worker: &Worker) -> Self {
        Self {
            prober: Prober::new(Rc::clone(&worker.tables)),
            running: Vec::new(),
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    #[inline]
    pub fn occupy(&self, stream: i16) -> bool {
        self.running.iter().any(|probe| probe.stream == stream)
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.errands().map(|errand| errand.deadline).min()
    }

    fn errands(&self) -> impl Iterator<Item = &Errand> {
        self.running
            .iter()
            .filter_map(|probe| probe.errand.as_ref())
    }
}

impl CqlSession {
    /// Adds what is known of these tables to the inquiry, and asks about the others.
    /// Returns whether the request on the stream `asker` can now be judged.
    pub(super) fn inquire(
        &mut self,
        wanted: Vec<TableName>,
        asker: i16,
        inquiry: &mut Inquiry,
        now: Instant,
    ) -> bool {
        let deadline = *inquiry.deadline.get_or_insert(now + PROBE_DEADLINE);
        let mut is_complete = true;
        for name in wanted {
            let (key, scope) = (name.resource.as_bytes(), name.keyspace.as_bytes());
            let is_asked_here = self
                .probes
                .errands()
                .any(|errand| errand.name.resource == name.resource);
            let lookup = match self.probes.prober.lookup(key, scope, now) {
                Lookup::Ask(_) if is_asked_here => Lookup::Wait,
                Lookup::Wait if !is_asked_here && !self.worker.gate.enforces() => {
                    Lookup::Ask(self.probes.prober.ask_alone(key, scope))
                }
                lookup => lookup,
            };
            let may_ask = matches!(lookup, Lookup::Ask(_)) && now < deadline;
            let stream = may_ask.then(|| self.free_stream(asker)).flatten();
            let finding = match (lookup, stream) {
                (Lookup::Known(table), _) => Finding::Known(table),
                (Lookup::BackingOff, _) => Finding::Failed(None),
                (Lookup::Ask(claim), Some(stream)) => {
                    let errand = Errand {
                        name,
                        claim,
                        asker,
                        deadline,
                        table: None,
                    };
                    self.ask(Question::Columns, stream, errand);
                    is_complete = false;
                    continue;
                }
                (Lookup::Ask(claim), None) if claim.last().is_some() => fallback(&claim, None),
                _ if now >= deadline => Finding::Failed(Some(Refusal::probe_timed_out())),
                _ => {
                    self.waiting.wake_by(if is_asked_here {
                        deadline
                    } else {
                        now + PROBE_POLL
                    });
                    is_complete = false;
                    continue;
                }
            };
            inquiry.findings.insert(name.resource, finding);
        }
        is_complete
    }

    /// Takes the reply on a stream that a probe occupies.
    pub(super) fn probe_answered(&mut self, header: &Header, body: &[u8], now: Instant) {
        let at = self
            .probes
            .running
            .iter()
            .position(|probe| probe.stream == header.stream);
        self.waiting.is_due = true;
        let Some(mut errand) = at.and_then(|at| self.probes.running.swap_remove(at).errand) else {
            return;
        };
        let Ok(Reply {
            content, preamble, ..
        }) = Reply::read(header, body)
        else {
            return self.probe_failed(errand, ProbeResult::Failed, None, now);
        };
        let table = match (content, errand.table.take()) {
            (Content::Rows(rows), None) => match Table::from_columns(&rows) {
                Ok(None) => None,
                Ok(table) => {
                    return self.ask(Question::Indexes, header.stream, Errand { table, ..errand });
                }
                Err(_) => return self.probe_failed(errand, ProbeResult::Failed, None, now),
            },
            (Content::Rows(rows), Some(mut table)) => {
                // The keys decide what is a scan, and are worth having without the indexes.
                let _ = table.add_indexes(&rows);
                Some(table)
            }
            (_, Some(table)) => Some(table),
            (content, None) => {
                let error = matches!(content, Content::Error(_))
                    .then(|| Refusal(body[preamble.len()..].to_vec()));
                return self.probe_failed(errand, ProbeResult::Failed, error, now);
            }
        };
        let table = table.map(Arc::new);
        self.worker.gate.probed(ProbeResult::Answered);
        errand.claim.settle(table.clone(), now);
        self.waiting.tell(
            errand.asker,
            errand.name.resource,
            table.map_or(Finding::Missing, Finding::Known),
        );
    }

    pub(super) fn expire_probes(&mut self, now: Instant) {
        let running = self.probes.running.iter_mut();
        let overdue: Vec<_> = running
            .filter_map(|probe| probe.errand.take_if(|it| it.deadline <= now))
            .collect();
        for errand in overdue {
            self.probe_failed(
                errand,
                ProbeResult::TimedOut,
                Some(Refusal::probe_timed_out()),
                now,
            );
        }
    }

    fn probe_failed(
        &mut self,
        errand: Errand,
        result: ProbeResult,
        error: Option<Refusal>,
        now: Instant,
    ) {
        self.worker.gate.probed(result);
        self.probes.prober.back_off(errand.claim.key(), now);
        self.waiting.tell(
            errand.asker,
            errand.name.resource,
            fallback(&errand.claim, error),
        );
    }

    fn ask(&mut self, question: Question, stream: i16, errand: Errand) {
        let TableName {
            keyspace, table, ..
        } = &errand.name;
        self.to_server
            .extend(question.envelope(self.version, stream, keyspace, table));
        self.probes.running.push(Probe {
            stream,
            errand: Some(errand),
        });
    }

    /// From the top, where drivers rarely get to.
    fn free_stream(&self, asker: i16) -> Option<i16> {
        let is_taken = |stream: i16| {
            stream == asker
                || self.in_flight.contains_key(&stream)
                || self.probes.occupy(stream)
                || self.waiting.holds(stream)
        };
        let has_room = self.probes.running.len() < PROBES_AT_ONCE;
        has_room.then(|| {
            (0..=i16::MAX)
                .rev()
                .take(1024)
                .find(|stream| !is_taken(*stream))
        })?
    }
}

/// When a probe fails, the last answer stands.
fn fallback(claim: &Claim<Arc<Table>>, error: Option<Refusal>) -> Finding {
    claim
        .last()
        .cloned()
        .map_or(Finding::Failed(error), Finding::Known)
}
