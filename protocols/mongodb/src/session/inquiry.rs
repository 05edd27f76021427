//! Finds the plans of a request, and holds it while the server is asked for those that are new.

use std::collections::VecDeque;
use std::time::Instant;

use foldhash::HashMap;
use shapegate_policy::{Access, Query};
use shapegate_protocol::{Caller, Claim, Lane, Lookup, PROBE_DEADLINE, PROBE_POLL, ProbeResult};

use super::{Awaited, MongodbSession};
use crate::bson::Document;
use crate::command::{Command, Statement};
use crate::describe::Description;
use crate::probe::{Answer, Failure, Progress, Question, partial};

/// The statements of one request past this many new plans are left unverified.
const MOST_QUESTIONS: usize = 10_000;

/// The probes of one held request.
pub(super) struct Inquiry {
    pub arrived: Instant,
    /// Set while it waits for another connection's probe.
    pub look_again_at: Option<Instant>,
    /// The first is the one that is being asked.
    questions: VecDeque<(Claim<Answer>, Question)>,
    /// By plan key. `None` while its question is open.
    results: HashMap<Vec<u8>, Option<Result<Answer, Failure>>>,
    /// Keys whose probe failed on this connection.
    failed: Vec<(Vec<u8>, Failure)>,
    /// Why the first query that has no plan has none.
    failure: Option<Failure>,
    /// When it last had an answer. It waits for others no longer than for a probe of its own.
    answered_at: Instant,
    /// One probe has timed out, so the others are not tried.
    is_out_of_time: bool,
}

impl MongodbSession {
    /// Gives each query its plan. False if the request must be held.
    #[inline]
    pub(super) fn find_plans(
        &mut self,
        description: &mut Description,
        command: &Command<'_>,
        now: Instant,
    ) -> bool {
        let is_accepted = self.caller == Caller::Accepted;
        let are_fresh = description.planned().all(|(query, key)| {
            // A stranger is told nothing that others have learned, so it asks for itself.
            key.is_none_or(
                |key| match is_accepted.then(|| self.worker.answers.fresh(key, now)) {
                    Some(Some(Answer::Plan(plan))) => {
                        plan.apply_to(query);
                        true
                    }
                    _ => false,
                },
            )
        });
        are_fresh
            || !self.worker.gate.worth_probing(&description.request)
            || self.inquire(description, command, now)
    }

    fn inquire(
        &mut self,
        description: &mut Description,
        command: &Command<'_>,
        now: Instant,
    ) -> bool {
        let mut inquiry = self
            .inquiry
            .take()
            .unwrap_or_else(|| Box::new(Inquiry::new(now)));
        (inquiry.look_again_at, inquiry.failure) = (None, None);
        let mut planned = description.planned();
        // The same walk has just described them, so it does not fail now.
        let _ = command.statements(|statement| {
            if let Some((query, Some(key))) = planned.next() {
                self.find_plan(&mut inquiry, command, statement, query, key, now);
            }
            Ok(())
        });
        if !inquiry.questions.is_empty() {
            inquiry.look_again_at = None;
        }
        let is_complete = inquiry.questions.is_empty() && inquiry.look_again_at.is_none();
        self.inquiry = Some(inquiry);
        is_complete
    }

    fn find_plan(
        &self,
        inquiry: &mut Inquiry,
        command: &Command<'_>,
        statement: Statement<'_, '_>,
        query: &mut Query,
        key: &[u8],
        now: Instant,
    ) {
        let ask =
            |is_keyed_by_values| move || Question::new(command, statement, is_keyed_by_values);
        let mut result = self.look_up(inquiry, key, statement.db, ask(false), now);
        if let Some(Ok(Answer::ByValuesOf(fields))) = &result {
            let mut key = key.to_vec();
            partial::append_values(statement, fields, &mut key);
            result = self.look_up(inquiry, &key, statement.db, ask(true), now);
        }
        let failure = match result {
            None => return,
            Some(Ok(Answer::Plan(plan))) => return plan.apply_to(query),
            Some(Ok(Answer::ByValuesOf(_))) => Failure::Unclear,
            Some(Err(failure)) => failure,
        };
        query.access = Access::Unverified;
        inquiry.failure.get_or_insert(failure);
    }

    /// `None` if the answer is still to come, or is not waited for.
    fn look_up(
        &self,
        inquiry: &mut Inquiry,
        key: &[u8],
        db: &[u8],
        ask: impl FnOnce() -> Question,
        now: Instant,
    ) -> Option<Result<Answer, Failure>> {
        if let Some(result) = inquiry.results.get(key) {
            return result.clone();
        }
        let lookup = match self.caller {
            Caller::Accepted => self.prober.lookup(key, db, now),
            Caller::Stranger => Lookup::Ask(self.prober.ask_alone(key, db)),
        };
        let may_ask = !inquiry.is_out_of_time && inquiry.results.len() < MOST_QUESTIONS;
        match lookup {
            Lookup::Known(answer) => Some(Ok(answer)),
            Lookup::Ask(claim) if may_ask => {
                inquiry.results.insert(key.to_vec(), None);
                inquiry.questions.push_back((claim, ask()));
                None
            }
            Lookup::Ask(claim) => {
                let failure = if inquiry.is_out_of_time {
                    Failure::TimedOut
                } else {
                    Failure::Unclear
                };
                Some(claim.last().cloned().ok_or(failure))
            }
            Lookup::Wait if !self.worker.gate.enforces() => None,
            Lookup::Wait
                if now < inquiry.answered_at + PROBE_DEADLINE && !inquiry.is_out_of_time =>
            {
                inquiry.look_again_at = Some(now + PROBE_POLL);
                None
            }
            Lookup::Wait | Lookup::BackingOff => Some(Err(Failure::TimedOut)),
        }
    }

    /// Sends the next probe of the held request, if it has one.
    pub(super) fn send_probe(&mut self, requests: &mut Lane, now: Instant) {
        if let Some((_, question)) = self
            .inquiry
            .as_ref()
            .and_then(|inquiry| inquiry.questions.front())
        {
            requests.inject(&question.probe());
            self.awaited = Awaited::Probe {
                deadline: now + PROBE_DEADLINE,
            };
        }
    }

    pub(super) fn take_probe_reply(
        &mut self,
        reply: Option<Document<'_>>,
        requests: &mut Lane,
        now: Instant,
    ) {
        let Some(inquiry) = &mut self.inquiry else {
            return;
        };
        let Some((_, question)) = inquiry.questions.front_mut() else {
            return;
        };
        match reply.map_or(Progress::Failed(Failure::Unclear), |reply| {
            question.take_reply(reply)
        }) {
            Progress::Continue => {}
            Progress::Answered(answer, is_lasting) => {
                self.caller = Caller::Accepted;
                self.worker.gate.probed(ProbeResult::Answered);
                inquiry.answer(answer, is_lasting, now);
            }
            Progress::Failed(failure) => {
                self.worker.gate.probed(if failure == Failure::TimedOut {
                    ProbeResult::TimedOut
                } else {
                    ProbeResult::Failed
                });
                inquiry.fail(failure, now);
            }
        }
        self.send_probe(requests, now);
    }

    /// Spares the next requests a probe that is slow, or that made no difference.
    ///
    /// A refusal that the client is given is not remembered: it is quick, and ends with the next
    /// election or login. Nor is a first timeout, or the driver's one retry could never succeed.
    pub(super) fn back_off(&mut self, inquiry: &mut Inquiry, was_passed_on: bool, now: Instant) {
        let timed_out_before = std::mem::replace(
            &mut self.has_timed_out,
            inquiry.is_out_of_time || inquiry.failure == Some(Failure::TimedOut),
        );
        for (key, failure) in inquiry.failed.drain(..) {
            if was_passed_on || (failure == Failure::TimedOut && timed_out_before) {
                self.prober.back_off(&key, now);
            }
        }
    }

    pub(super) fn abandon_probe(&mut self, now: Instant) {
        self.awaited = Awaited::Nothing;
        self.abandoned_probes += 1;
        self.worker.gate.probed(ProbeResult::TimedOut);
        if let Some(inquiry) = &mut self.inquiry {
            inquiry.fail(Failure::TimedOut, now);
        }
    }
}

impl Inquiry {
    fn new(now: Instant) -> Self {
        Self {
            arrived: now,
            look_again_at: None,
            questions: VecDeque::new(),
            results: HashMap::default(),
            failed: Vec::new(),
            failure: None,
            answered_at: now,
            is_out_of_time: false,
        }
    }

    pub fn into_failure(self) -> Option<Failure> {
        self.failure
    }

    fn answer(&mut self, answer: Answer, is_lasting: bool, now: Instant) {
        let Some((claim, _)) = self.questions.pop_front() else {
            return;
        };
        self.results
            .insert(claim.key().to_vec(), Some(Ok(answer.clone())));
        claim.settle(is_lasting.then_some(answer), now);
        self.answered_at = now;
    }

    fn fail(&mut self, failure: Failure, now: Instant) {
        self.is_out_of_time |= failure == Failure::TimedOut;
        let failed = if self.is_out_of_time {
            self.questions.len()
        } else {
            self.questions.len().min(1)
        };
        for (claim, _) in self.questions.drain(..failed) {
            let result = claim.last().cloned().ok_or_else(|| failure.clone());
            self.results.insert(claim.key().to_vec(), Some(result));
            self.failed.push((claim.key().to_vec(), failure.clone()));
        }
        self.answered_at = now;
    }
}
