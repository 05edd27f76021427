//! What a gate keeps for each spelling: its analysis, its accounts and its last denial.

use std::sync::Arc;

use shapegate_policy::usage::Seen;
use shapegate_policy::{Analysis, Facts, Notation, Policy, Query, Route, Rule, RuleSet, Verdict};
use shapegate_protocol::{Caller, Denial};

use super::Post;
use crate::config::Mode;
use crate::ledger::Account;
use crate::log;

/// How many violations are explained in full in each window of the log.
const EXPLAINED_PER_WINDOW: u32 = 50;

pub(super) struct Known {
    pub analysis: Analysis,
    /// One for the unmapped, then one for each candidate.
    slots: Box<[Option<Slot>]>,
    denial: Option<Box<(Grounds, Denial)>>,
}

struct Slot {
    account: Arc<Account>,
    /// A copy, so that the warm path does not read what other threads do.
    number: u32,
    opened_by: Caller,
    logged: RuleSet,
}

/// All that the text of a denial depends on, besides the spelling.
#[derive(PartialEq)]
struct Grounds {
    verdict: Verdict,
    caller: Caller,
    facts: Facts,
    route: Option<Arc<Route>>,
}

impl Known {
    #[cold]
    pub fn new(policy: &Arc<Policy>, notation: &'static dyn Notation, query: &Query) -> Self {
        let analysis = Analysis::new(policy, notation, query.shape(notation.engine()));
        let slots = (0..=analysis.candidates().len()).map(|_| None).collect();
        Self {
            analysis,
            slots,
            denial: None,
        }
    }

    /// A rough count, for the cache.
    pub fn heap_bytes(&self) -> usize {
        const PER_PART: usize = 256;
        let shape = self.analysis.shape();
        PER_PART * (4 + shape.size() + self.slots.len())
            + shape.resource.len()
            + shape.operation.len()
    }

    /// The number of the query's account. Logs each rule that the account breaks for the first time.
    #[inline]
    pub fn enter(
        &mut self,
        post: &Post,
        mode: Mode,
        query: &Query,
        verdict: Verdict,
        caller: Caller,
    ) -> u32 {
        let slot = slot(
            &mut self.slots,
            &self.analysis,
            post,
            query,
            verdict,
            caller,
        );
        if slot.logged.union(verdict.violations) != slot.logged {
            slot.logged = slot.logged.union(verdict.violations);
            log_violations(post, mode, &self.analysis, &slot.account, query, verdict);
        }
        slot.number
    }

    pub fn denial(&mut self, post: &Post, rule: Rule, query: &Query, caller: Caller) -> Denial {
        let verdict = self.analysis.judge(query);
        let grounds = Grounds {
            verdict,
            caller,
            facts: query.facts,
            route: query.route.clone(),
        };
        if let Some((_, denial)) = self.denial.as_deref().filter(|(last, _)| *last == grounds) {
            return denial.clone();
        }
        let account = &slot(
            &mut self.slots,
            &self.analysis,
            post,
            query,
            verdict,
            caller,
        )
        .account;
        let shown = account.shape().map(Arc::as_ref);
        let explanation = match caller {
            Caller::Stranger if matches!(rule, Rule::Scan | Rule::WrongIndex) => {
                match query.facts.cause {
                    "" => "the query may not run as it is planned.".to_owned(),
                    cause => format!("the query {cause}."),
                }
            }
            _ => self
                .analysis
                .explain(rule, verdict, &Seen::of(query), shown),
        };
        let message = format!("shapegate: denied by rule {rule}: {explanation}").into();
        self.denial
            .insert(Box::new((grounds, Denial { rule, message })))
            .1
            .clone()
    }
}

#[inline]
fn slot<'a>(
    slots: &'a mut [Option<Slot>],
    analysis: &Analysis,
    post: &Post,
    query: &Query,
    verdict: Verdict,
    caller: Caller,
) -> &'a mut Slot {
    let slot = &mut slots[verdict.candidate.map_or(0, |at| at + 1)];
    slot.take_if(|slot| slot.opened_by == Caller::Stranger && caller == Caller::Accepted);
    slot.get_or_insert_with(|| {
        let pattern = analysis.pattern(verdict).map(|pattern| &pattern.name);
        let account = post.ledger.account(analysis.shape(), pattern, caller);
        account.note_literals(&analysis.literals(query, verdict));
        Slot {
            number: account.number,
            account,
            opened_by: caller,
            logged: RuleSet::default(),
        }
    })
}

/// Repeats are left to the summary.
#[cold]
fn log_violations(
    post: &Post,
    mode: Mode,
    analysis: &Analysis,
    account: &Account,
    query: &Query,
    verdict: Verdict,
) {
    for rule in verdict
        .violations
        .iter()
        .filter(|&rule| account.is_first_violation(rule))
    {
        if log::sparingly("violation", EXPLAINED_PER_WINDOW).is_none() {
            continue;
        }
        let action = match (analysis.settings(verdict).denying.contains(rule), mode) {
            (true, Mode::Enforce) => "denied",
            (true, Mode::Observe) => "would_deny",
            (false, _) => "allowed",
        };
        let explanation = account.shape().map_or_else(
            || rule.doc().summary.to_owned(),
            |shape| analysis.explain(rule, verdict, &Seen::of(query), Some(shape)),
        );
        tracing::warn!(
            upstream = post.name,
            pattern = account.label(),
            rule = rule.id(),
            verdict = action,
            "{explanation}"
        );
    }
}
