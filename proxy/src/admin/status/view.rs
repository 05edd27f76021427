//! All that the page shows, gathered from every upstream.

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde::Serialize;
use shapegate_policy::Rule;
use shapegate_policy::recording::SYSTEM;
use shapegate_policy::report::{self, Summary};
use shapegate_policy::usage::Usage;

use super::chart::{Axis, Tick};
use super::denials::Denial;
use super::patterns::{Order, Row};
use crate::config::Mode;
use crate::gate::Post;
use crate::server::{Server, Upstream};

/// Of denials and of patterns, unless all are asked for.
const MOST_SHOWN: usize = 100;

#[derive(Default, Serialize)]
pub(super) struct View {
    version: &'static str,
    upstreams: Vec<Badge>,
    all_enforce: bool,
    has_map: bool,
    reload_failed: bool,
    totals: Totals,
    alarms: Vec<Alarm>,
    denials: Vec<Denial>,
    more_denials: usize,
    order: Order,
    ticks: Vec<Tick>,
    patterns: Vec<Row>,
    more_patterns: usize,
}

#[derive(Serialize)]
struct Badge {
    name: String,
    mode: &'static str,
}

/// Upkeep is left out, unless it was refused.
#[derive(Default, Serialize)]
struct Totals {
    requests: u64,
    mapped: u64,
    denied: u64,
    would_deny: u64,
    /// Those of both kinds that have no shape to show.
    shapeless_refusals: u64,
    seconds: f64,
    dollars: f64,
    is_estimated: bool,
}

#[derive(Serialize)]
struct Alarm {
    rule: Rule,
    pattern: Arc<str>,
    text: String,
    fix: &'static str,
}

impl View {
    pub fn new(server: &Server, upstreams: &[Arc<Upstream>], query: &str) -> Self {
        let mut view = Self {
            version: env!("CARGO_PKG_VERSION"),
            all_enforce: true,
            reload_failed: server.reloads.last_failed.load(Ordering::Relaxed),
            order: Order::asked_in(query),
            ..Self::default()
        };
        let seen: Vec<_> = (upstreams.iter())
            .map(|upstream| {
                (
                    &*upstream.post,
                    upstream.post.orders(),
                    upstream.post.recording(),
                )
            })
            .collect();
        let mut summaries = Vec::new();
        for (post, orders, recording) in &seen {
            view.add_upstream(post, orders.mode);
            view.has_map |= orders.policy.has_map();
            view.denials
                .extend(Denial::all_in(post, recording, &orders.policy));
            for summary in report::by_pattern(recording, &orders.policy, &[post.notation]) {
                view.totals.add(&summary);
                summaries.push((*post, &orders.policy, summary));
            }
        }

        let shows_all = query.split('&').any(|word| word == "all");
        let most = if shows_all { usize::MAX } else { MOST_SHOWN };
        view.denials.sort_by_key(|denial| Reverse(denial.requests));
        view.more_denials = view.denials.len().saturating_sub(most);
        view.denials.truncate(most);

        summaries.retain(|(.., summary)| summary.label != SYSTEM);
        let weight = |summary: &Summary<'_>| view.order.weight(&summary.usage);
        summaries.sort_by(|(.., a), (.., b)| weight(b).total_cmp(&weight(a)));
        view.more_patterns = summaries.len().saturating_sub(most);
        summaries.truncate(most);
        let axis = Axis::covering(summaries.iter().map(|(.., summary)| summary));
        view.ticks = axis.ticks();
        view.patterns = (summaries.iter())
            .map(|(post, policy, summary)| Row::new(post, policy, summary, &axis))
            .collect();
        view
    }

    fn add_upstream(&mut self, post: &Post, mode: Mode) {
        self.all_enforce &= mode == Mode::Enforce;
        self.upstreams.push(Badge {
            name: post.name.clone(),
            mode: mode.name(),
        });
        self.alarms.extend(
            post.alarms
                .load()
                .findings()
                .map(|(pattern, rule, text)| Alarm {
                    rule,
                    pattern: Arc::clone(pattern),
                    text,
                    fix: rule.doc().fix,
                }),
        );
        for (account, usage) in post.ledger.snapshot_of(|account| account.shape().is_none()) {
            self.totals.shapeless_refusals += usage.denied + usage.would_deny;
            // A recording leaves out callers whom the database never accepted.
            if !account.is_vouched_for() {
                self.totals.add_refusals(&usage);
                self.totals.requests += usage.denied + usage.would_deny;
            }
        }
    }
}

impl Totals {
    fn add(
        &mut self,
        Summary {
            usage,
            label,
            pattern,
            ..
        }: &Summary<'_>,
    ) {
        self.add_refusals(usage);
        if label == SYSTEM {
            self.requests += usage.denied + usage.would_deny;
            return;
        }
        self.requests += usage.requests();
        self.mapped += pattern.as_ref().map_or(0, |_| usage.requests());
        self.seconds += usage.latency.total().as_secs_f64();
        self.dollars += usage.dollars.total();
        self.is_estimated |= usage.dollars.estimated > 0.0;
    }

    fn add_refusals(&mut self, usage: &Usage) {
        self.denied += usage.denied;
        self.would_deny += usage.would_deny;
    }
}
