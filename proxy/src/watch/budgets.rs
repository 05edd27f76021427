//! Holds each pattern to its budget, over a sliding window.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use foldhash::HashMap;
use shapegate_policy::Rule;
use shapegate_policy::map::Budget;
use shapegate_policy::rules::over_budget::{Breach, Cost};

use super::{Round, WINDOW};
use crate::ledger::Account;

/// The window's far end moves in this many steps. Each keeps a histogram for a busy pattern.
const STEPS: u32 = 6;

#[derive(Default)]
pub(super) struct Budgets {
    histories: HashMap<Arc<str>, History>,
    /// By account, when it was last looked at.
    answered: HashMap<u32, u64>,
    last_step: Option<Instant>,
}

/// A pattern's total cost at the moments that its window will start from, oldest first.
struct History(VecDeque<(Instant, Cost)>);

impl Budgets {
    pub fn look(&mut self, round: &Round) -> BTreeMap<Arc<str>, Vec<Breach>> {
        let is_step = round.now - *self.last_step.get_or_insert(round.now) >= WINDOW / STEPS;
        if is_step {
            self.last_step = Some(round.now);
        }
        let budget_of = |account: &Account| {
            let budget = round.pattern(account)?.budget;
            (budget != Budget::default()).then_some(budget)
        };
        // A reload may give any pattern a budget, which must not be held against its whole past.
        let is_wanted = |account: &Account| {
            budget_of(account).is_some() || (is_step && account.pattern.is_some())
        };

        let mut patterns = HashMap::<_, (Cost, Vec<_>)>::default();
        for (account, usage) in round.post.ledger.snapshot_of(is_wanted) {
            let cost = Cost::of(&usage);
            let before = self.answered.insert(account.number, cost.answered);
            let (total, members) = patterns
                .entry(account.pattern.clone().unwrap_or_default())
                .or_default();
            *total += &cost;
            members.push((account, cost.answered - before.unwrap_or(0)));
        }

        let mut over_budget = BTreeMap::new();
        for (name, (total, members)) in patterns {
            let Some(budget) = budget_of(&members[0].0) else {
                self.histories
                    .insert(name, History::starting(round.now, total));
                continue;
            };
            let history = (self.histories.entry(Arc::clone(&name)))
                .or_insert_with(|| History::starting(round.now, Cost::default()));
            let breaches = total.since(history.start(round.now)).breaches(&budget);
            if is_step {
                history.mark(round.now, total);
            }
            if !breaches.is_empty() && count(round, &members) {
                over_budget.insert(name, breaches);
            }
        }
        over_budget
    }
}

/// Counts each account's new requests as violations. False if the rule is off for them all.
fn count(round: &Round, members: &[(Arc<Account>, u64)]) -> bool {
    let mut is_on = false;
    for (account, requests) in members {
        if round.settings(account).active.contains(Rule::OverBudget) {
            round.count(account.number, Rule::OverBudget, *requests);
            is_on = true;
        }
    }
    is_on
}

impl History {
    fn starting(now: Instant, total: Cost) -> Self {
        Self([(now, total)].into())
    }

    /// The total at the far end of the window.
    fn start(&mut self, now: Instant) -> &Cost {
        while self.0.get(1).is_some_and(|(at, _)| now - *at >= WINDOW) {
            self.0.pop_front();
        }
        &self.0[0].1
    }

    fn mark(&mut self, now: Instant, total: Cost) {
        if self
            .0
            .back()
            .is_none_or(|(_, last)| last.answered != total.answered)
        {
            self.0.push_back((now, total));
        }
    }
}
