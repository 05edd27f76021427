//! What both rules need for one look at an upstream: the time, the policy, and a place to count.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use shapegate_policy::map::Settings;
use shapegate_policy::{Pattern, Policy, Rule};

use crate::gate::Post;
use crate::ledger::{Account, Sheet};

pub(super) struct Round {
    pub post: Arc<Post>,
    pub now: Instant,
    /// Since the round before.
    pub elapsed: Duration,
    policy: Arc<Policy>,
    patterns: HashMap<Arc<str>, Arc<Pattern>>,
    sheet: Arc<Sheet>,
}

impl Round {
    pub fn new(post: &Arc<Post>, now: Instant) -> Self {
        Self {
            post: Arc::clone(post),
            now,
            elapsed: Duration::ZERO,
            policy: Arc::default(),
            patterns: HashMap::default(),
            sheet: post.ledger.new_sheet(),
        }
    }

    pub fn advance(&mut self, now: Instant) {
        (self.elapsed, self.now) = (now - self.now, now);
        let policy = &self.post.orders().policy;
        if !Arc::ptr_eq(policy, &self.policy) {
            let named = |pattern: &Arc<Pattern>| (Arc::clone(&pattern.name), Arc::clone(pattern));
            self.patterns = policy.patterns().iter().map(named).collect();
            self.policy = Arc::clone(policy);
        }
    }

    /// The account's pattern, if the map still has it.
    pub fn pattern(&self, account: &Account) -> Option<&Arc<Pattern>> {
        self.patterns.get(account.pattern.as_ref()?)
    }

    pub fn settings(&self, account: &Account) -> Settings {
        let pattern = self.pattern(account);
        let shape = (account.shape().map(Arc::as_ref)).or(pattern.map(|pattern| &pattern.shape));
        let settings = self
            .policy
            .settings(shape.map_or("", |shape| &shape.resource));
        pattern.map_or(settings, |pattern| settings.for_pattern(pattern))
    }

    /// Counts that so many of an account's requests broke `rule`.
    pub fn count(&self, account: u32, rule: Rule, requests: u64) {
        if requests > 0 {
            self.sheet.lock().of(account).violations.add(rule, requests);
        }
    }
}
