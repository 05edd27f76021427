//! Asks the server how it would run one statement, on the client's own connection.
//!
//! One question can take several probes: an explain, one more for each join whose far side it
//! hides, and the list of indexes, where a partial one could make the answer depend on values.

mod explain;
mod join;
pub(crate) mod partial;
mod stand_ins;

use std::collections::VecDeque;
use std::sync::Arc;

use shapegate_policy::Route;

pub(crate) use explain::sample;

use crate::bson::Document;
use crate::command::{Command, Statement};
use crate::plan::{Context, Findings, Plan};
use crate::reply::{self, UNAUTHORIZED};
use explain::Origin;
use join::Join;

/// A statement with more joins than this is left unverified.
const MOST_JOINS: usize = 64;
const MAX_TIME_EXPIRED: u64 = 50;
/// Errors that say nothing of the statement: the explain nests deeper and is larger than it,
/// was not supported, was killed, or failed inside the server.
const PROBES_OWN_ERRORS: [u64; 9] = [15, 10334, 20, 59, 115, 11601, 1, 8, 96];

/// What is kept for a plan key.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Answer {
    Plan(Plan),
    /// A partial index makes the plan depend on the values of these fields.
    ByValuesOf(Arc<[Vec<u8>]>),
}

impl Answer {
    pub fn unshare(&self) -> Self {
        match self {
            Self::Plan(plan) => {
                let mut plan = plan.clone();
                plan.route = Arc::new(Route::clone(&plan.route));
                Self::Plan(plan)
            }
            Self::ByValuesOf(fields) => Self::ByValuesOf(fields.to_vec().into()),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Failure {
    /// The server's reply, which the statement itself would have had.
    Refused(Arc<[u8]>),
    TimedOut,
    Unclear,
}

pub(crate) enum Progress {
    /// Send [`Question::probe`].
    Continue,
    /// The answer, and whether it holds for later requests.
    Answered(Answer, bool),
    Failed(Failure),
}

/// The probes for one statement.
pub(crate) struct Question {
    origin: Origin,
    context: Context,
    step: Step,
    joins: VecDeque<Join>,
    joins_seen: Vec<Vec<u8>>,
    findings: Findings,
    /// Its filter and its pipeline. Absent if the plan key already has the values that matter.
    tested: Option<Vec<u8>>,
}

enum Step {
    /// With what to ask instead, if the role may write but not read.
    Explain {
        probe: Vec<u8>,
        fallback: Option<Vec<u8>>,
    },
    Join(Join),
    Indexes(Vec<u8>),
}

impl Question {
    pub fn new(
        command: &Command<'_>,
        statement: Statement<'_, '_>,
        is_keyed_by_values: bool,
    ) -> Self {
        let origin = Origin::of(command, statement.db);
        let (probe, fallback) = explain::probes(&origin, command, statement);
        Self {
            context: explain::context(statement),
            step: Step::Explain { probe, fallback },
            joins: VecDeque::new(),
            joins_seen: Vec::new(),
            findings: Findings::default(),
            tested: (!is_keyed_by_values).then(|| partial::tested(statement)),
            origin,
        }
    }

    /// The message to send now.
    pub fn probe(&self) -> Vec<u8> {
        match &self.step {
            Step::Explain { probe, .. } | Step::Indexes(probe) => probe.clone(),
            Step::Join(join) => join.probe(&self.origin),
        }
    }

    pub fn take_reply(&mut self, reply: Document<'_>) -> Progress {
        if !reply::is_ok(reply) {
            return self.take_error(reply);
        }
        let (context, outer) = match &self.step {
            Step::Explain { .. } => (&self.context, None),
            Step::Join(join) => (&join.context, Some(join)),
            Step::Indexes(_) => return self.take_indexes(reply),
        };
        let Ok(stages) = self.findings.add(reply, context) else {
            return Progress::Failed(Failure::Unclear);
        };
        for stage in stages {
            // Each shard repeats the pipeline.
            if !self.joins_seen.iter().any(|seen| seen == stage.bytes) {
                self.joins_seen.push(stage.bytes.to_vec());
                self.joins.push_back(Join::new(stage, &self.origin, outer));
                self.findings.joins += 1;
            }
            if self.joins_seen.len() > MOST_JOINS {
                return Progress::Failed(Failure::Unclear);
            }
        }
        self.next_step()
    }

    fn next_step(&mut self) -> Progress {
        if let Some(join) = self.joins.pop_front() {
            self.step = Step::Join(join);
            return Progress::Continue;
        }
        let findings = &self.findings;
        if findings.uses_partial_index && findings.joins > 0 {
            return self.answer(false);
        }
        // For other values, a partial index may serve what scans now, or the other way round.
        if self.tested.is_some()
            && (findings.is_scan() || findings.uses_partial_index || findings.may_use_partial_index)
        {
            let namespace = findings
                .namespace
                .as_ref()
                .unwrap_or(&self.context.namespace);
            if let Some((_, collection)) = namespace.split_once('.') {
                self.step = Step::Indexes(self.origin.list_indexes(collection));
                return Progress::Continue;
            }
        }
        self.answer(true)
    }

    fn take_indexes(&self, reply: Document<'_>) -> Progress {
        let fields = partial::deciding_fields(reply, self.tested.as_deref().unwrap_or_default());
        if fields.is_empty() {
            self.answer(true)
        } else {
            Progress::Answered(Answer::ByValuesOf(fields.into()), true)
        }
    }

    fn take_error(&mut self, reply: Document<'_>) -> Progress {
        let code = reply.count("code").unwrap_or_default();
        let failure = match &mut self.step {
            // A role that may not list indexes must not cost a probe for each read by key.
            Step::Indexes(_) => {
                return self.answer(!self.findings.is_scan() && !self.findings.uses_partial_index);
            }
            _ if code == MAX_TIME_EXPIRED => Failure::TimedOut,
            _ if reply::is_transient(code) => Failure::Refused(reply.bytes().into()),
            _ if PROBES_OWN_ERRORS.contains(&code) => Failure::Unclear,
            Step::Explain { probe, fallback } => match fallback.take() {
                Some(as_write) if code == UNAUTHORIZED => {
                    *probe = as_write;
                    return Progress::Continue;
                }
                _ => Failure::Refused(reply.bytes().into()),
            },
            Step::Join(join) => {
                if code != UNAUTHORIZED && join.try_other_values() {
                    return Progress::Continue;
                }
                Failure::Unclear
            }
        };
        // What the joins do makes no difference to a statement that scans already.
        if self.findings.is_scan() {
            self.answer(false)
        } else {
            Progress::Failed(failure)
        }
    }

    fn answer(&self, may_be_kept: bool) -> Progress {
        let lasts = self.findings.is_scan() || !self.findings.is_provisional;
        Progress::Answered(Answer::Plan(self.findings.plan()), may_be_kept && lasts)
    }
}
