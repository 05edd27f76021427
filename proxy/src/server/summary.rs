//! Sums up violations in the log. Only the first of each is explained when it happens.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use shapegate_policy::Rule;

use super::Upstream;
use crate::log;

const MOST_LINES: usize = 20;

pub(super) struct Summary {
    upstreams: Arc<[Arc<Upstream>]>,
    /// The counts at the last summary, by upstream, account and rule.
    reported: Mutex<BTreeMap<(usize, u32, Rule), u64>>,
}

impl Summary {
    /// Logs once in each window from now on.
    pub fn start(upstreams: &Arc<[Arc<Upstream>]>) -> Arc<Self> {
        let summary = Arc::new(Self {
            upstreams: Arc::clone(upstreams),
            reported: Mutex::default(),
        });
        let periodic = Arc::clone(&summary);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(log::WINDOW).await;
                let summary = Arc::clone(&periodic);
                let _ = tokio::task::spawn_blocking(move || summary.log()).await;
            }
        });
        summary
    }

    /// One line for each pattern and rule since the last summary, the most frequent first.
    pub fn log(&self) {
        let mut reported = self.reported.lock();
        for (position, upstream) in self.upstreams.iter().enumerate() {
            let accounts = upstream.post.ledger.snapshot();
            let mut counts = BTreeMap::<_, u64>::new();
            for (account, usage) in &accounts {
                for (rule, total) in usage.violations.iter() {
                    let before = reported.insert((position, account.number, rule), total);
                    *counts.entry((account.label(), rule)).or_default() +=
                        total - before.unwrap_or(0);
                }
            }
            let mut counts: Vec<_> = counts.into_iter().filter(|(_, count)| *count > 0).collect();
            counts.sort_by_key(|(_, count)| Reverse(*count));
            let upstream = &upstream.post.name;
            for ((pattern, rule), count) in counts.iter().take(MOST_LINES) {
                tracing::warn!(
                    upstream,
                    pattern,
                    rule = rule.id(),
                    count,
                    "violations since the last summary"
                );
            }
            if counts.len() > MOST_LINES {
                let count: u64 = counts[MOST_LINES..].iter().map(|(_, count)| count).sum();
                tracing::warn!(upstream, count, "further violations, in other patterns");
            }
        }
    }
}
