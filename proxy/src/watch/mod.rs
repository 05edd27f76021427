//! The rules that no single request can break: `over-budget` and `hot-key`.
//!
//! The watch looks at each upstream once a second, off the path of requests. It counts violations
//! in the ledger, as a gate does, and posts what is wrong right now as [`Alarms`].

mod budgets;
mod hot_keys;
mod round;
mod secret;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use shapegate_policy::Rule;
use shapegate_policy::rules::over_budget::Breach;

pub use hot_keys::HashedKey;
pub use secret::{KeyHasher, KeySecret};

use crate::gate::Post;
use crate::log;
use budgets::Budgets;
use hot_keys::HotKeys;
use round::Round;

const PERIOD: Duration = Duration::from_secs(1);
/// How far back both rules look.
const WINDOW: Duration = Duration::from_secs(60);
/// How many new alarms are explained in each window of the log.
const EXPLAINED_PER_WINDOW: u32 = 20;

pub struct Watch {
    beats: Mutex<Vec<Beat>>,
    hasher: KeyHasher,
}

/// What is wrong right now at one upstream, by `pattern` label. No list is empty.
#[derive(Debug, Default)]
pub struct Alarms {
    pub over_budget: BTreeMap<Arc<str>, Vec<Breach>>,
    pub hot_keys: BTreeMap<Arc<str>, Vec<HashedKey>>,
}

/// What the watch remembers of one upstream.
struct Beat {
    round: Round,
    budgets: Budgets,
    hot_keys: HotKeys,
}

impl Watch {
    /// Looks once in each period from now on.
    pub fn start<'a>(posts: impl Iterator<Item = &'a Arc<Post>>, hasher: KeyHasher) -> Arc<Self> {
        let beats = Mutex::new(posts.map(|post| Beat::new(post, Instant::now())).collect());
        let watch = Arc::new(Self { beats, hasher });
        let periodic = Arc::clone(&watch);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(PERIOD).await;
                let watch = Arc::clone(&periodic);
                let _ = tokio::task::spawn_blocking(move || watch.look()).await;
            }
        });
        watch
    }

    pub fn look(&self) {
        for beat in self.beats.lock().iter_mut() {
            beat.look(Instant::now(), &self.hasher);
        }
    }
}

impl Alarms {
    /// Each as a pattern, a rule, and what is wrong in words.
    pub fn findings(&self) -> impl Iterator<Item = (&Arc<str>, Rule, String)> {
        fn listed<T: ToString>(
            rule: Rule,
            by_pattern: &BTreeMap<Arc<str>, Vec<T>>,
        ) -> impl Iterator<Item = (&Arc<str>, Rule, String)> {
            by_pattern.iter().flat_map(move |(pattern, found)| {
                found.iter().map(move |it| (pattern, rule, it.to_string()))
            })
        }
        listed(Rule::OverBudget, &self.over_budget).chain(listed(Rule::HotKey, &self.hot_keys))
    }

    fn has(&self, pattern: &str, rule: Rule) -> bool {
        match rule {
            Rule::OverBudget => self.over_budget.contains_key(pattern),
            _ => self.hot_keys.contains_key(pattern),
        }
    }
}

impl Beat {
    fn new(post: &Arc<Post>, now: Instant) -> Self {
        Self {
            round: Round::new(post, now),
            budgets: Budgets::default(),
            hot_keys: HotKeys::default(),
        }
    }

    fn look(&mut self, now: Instant, hasher: &KeyHasher) {
        self.round.advance(now);
        let alarms = Arc::new(Alarms {
            over_budget: self.budgets.look(&self.round),
            hot_keys: self.hot_keys.look(&self.round, hasher),
        });
        let post = &self.round.post;
        let before = post.alarms.swap(Arc::clone(&alarms));
        for (pattern, rule, text) in alarms.findings() {
            if !before.has(pattern, rule) && log::sparingly("alarm", EXPLAINED_PER_WINDOW).is_some()
            {
                let (upstream, pattern, fix) = (&post.name, &**pattern, rule.doc().fix);
                tracing::warn!(upstream, pattern, rule = rule.id(), "{text}. {fix}");
            }
        }
    }
}

#[cfg(test)]
mod tests;
