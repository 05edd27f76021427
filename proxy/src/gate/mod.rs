//! Judges requests and meters replies: the one place where protocols meet the policy.

mod known;
mod post;
mod sampler;

use std::cell::RefCell;
use std::sync::Arc;

use shapegate_policy::rules::hot_key::KeyDigest;
use shapegate_policy::rules::unbounded_read;
use shapegate_policy::usage::{Capacity, Direction, Examined, Outcome, Usage};
use shapegate_policy::{Access, Flags, Policy, Query, Request, Rule, RuleSet, Traits};
use shapegate_protocol::{Cache, Caller, Denial, Entry, Gate, Permit, ProbeResult};

pub use post::{Orders, Post};
pub(crate) use sampler::Samples;

use crate::config::Mode;
use crate::ledger::Sheet;
use known::Known;
use sampler::Sampler;

/// Room for the analyses of some thousands of spellings on each thread.
const CACHE_BYTES: usize = 16 << 20;

/// The gate of one upstream on one thread. When warm, it shares no lock or counter with another.
pub struct ThreadGate {
    post: Arc<Post>,
    sheet: Arc<Sheet>,
    state: RefCell<State>,
}

struct State {
    generation: u64,
    orders: Arc<Orders>,
    spellings: Cache<Known>,
    /// For each entry of the permit that is being made, the rules that its queries break.
    violations: Vec<RuleSet>,
    sampler: Sampler,
}

impl ThreadGate {
    pub fn new(post: Arc<Post>) -> Self {
        let (generation, orders) = (post.generation(), post.orders());
        let state = State {
            generation,
            orders,
            spellings: Cache::new(CACHE_BYTES),
            violations: Vec::new(),
            sampler: Sampler::new(post.new_tray()),
        };
        Self {
            sheet: post.ledger.new_sheet(),
            state: RefCell::new(state),
            post,
        }
    }

    /// The state, under the orders of the latest reload.
    #[inline(always)]
    fn state(&self) -> std::cell::RefMut<'_, State> {
        let (mut state, generation) = (self.state.borrow_mut(), self.post.generation());
        if state.generation != generation {
            (state.generation, state.orders) = (generation, self.post.orders());
            state.spellings.clear();
        }
        state
    }

    /// Calls `read` with what is known of the query's spelling, which is analysed if it is new.
    #[inline(always)]
    fn with_known<T>(&self, state: &mut State, query: &Query, read: impl Fn(&mut Known) -> T) -> T {
        state
            .spellings
            .with(query.spelling(), &read)
            .unwrap_or_else(|| {
                let mut known = Known::new(&state.orders.policy, self.post.notation, query);
                match known.heap_bytes() {
                    // One giant must not push out all the others.
                    bytes if bytes > CACHE_BYTES / 8 => read(&mut known),
                    bytes => read(state.spellings.insert(query.spelling(), known, bytes)),
                }
            })
    }

    /// Gives the sampler one of the keys that a request names.
    #[cold]
    fn sample(&self, state: &mut State, request: &Request, permit: &Permit) {
        let pick = |count: usize| fastrand::usize(..count.max(1));
        let position = pick(request.queries().len());
        let sample = request.queries().get(position).and_then(|query| {
            let key = self.with_known(state, query, |known| {
                KeyDigest::of_query(known.analysis.shape(), query, pick)
            })?;
            Some((permit.entries[entry_of(permit, position)].account, key))
        });
        state.sampler.keep(sample);
    }

    #[inline]
    fn count(
        &self,
        request: &Request,
        permit: &Permit,
        violations: &[RuleSet],
        add: fn(&mut Usage),
    ) {
        let mut columns = self.sheet.lock();
        let mut counted = 0;
        for (position, query) in request.queries().iter().enumerate() {
            let at = entry_of(permit, position);
            let usage = columns.of(permit.entries[at].account);
            usage.seen.note(query);
            // Entries are in the order of their first queries. Each counts as one request.
            if at == counted {
                counted += 1;
                add(usage);
                usage.keys = usage.keys.saturating_add(query.facts.keys);
                usage.scans += u64::from(query.access == Access::Scan);
                usage.later_pages += u64::from(query.facts.flags.contains(Flags::LATER_PAGE));
                violations[at]
                    .iter()
                    .for_each(|rule| usage.violations.add(rule, 1));
            }
        }
    }
}

impl Gate for ThreadGate {
    fn enforces(&self) -> bool {
        self.state().orders.mode == Mode::Enforce
    }

    fn policy(&self) -> Arc<Policy> {
        Arc::clone(&self.state().orders.policy)
    }

    fn is_under(&self, policy: &Arc<Policy>) -> bool {
        Arc::ptr_eq(&self.state().orders.policy, policy)
    }

    fn worth_probing(&self, request: &Request) -> bool {
        let mut state = self.state();
        let enforces = state.orders.mode == Mode::Enforce;
        !request.queries().iter().any(|query| {
            let is_denied = |known: &mut Known| known.analysis.judge(query).denied_by.is_some();
            query.traits().contains(Traits::UNREADABLE)
                || (enforces && self.with_known(&mut state, query, is_denied))
        })
    }

    fn judge(&self, request: &Request, caller: Caller) -> Result<Permit, Denial> {
        let state = &mut *self.state();
        let mode = state.orders.mode;
        let mut permit = Permit::default();
        let mut refusal: Option<(Rule, &Query)> = None;
        let mut watches_keys = false;
        state.violations.clear();

        for (position, query) in request.queries().iter().enumerate() {
            let (verdict, entry, active) = self.with_known(state, query, |known| {
                let verdict = known.analysis.judge(query);
                let settings = known.analysis.settings(verdict);
                let active = settings.active;
                let most_rows = unbounded_read::most_rows(query, settings);
                let entry = Entry {
                    queries: 1,
                    most_rows: most_rows
                        .and_then(|rows| rows.try_into().ok())
                        .unwrap_or(u32::MAX),
                    reports_tombstones: active.contains(Rule::Tombstones),
                    account: known.enter(&self.post, mode, query, verdict, caller),
                };
                (verdict, entry, active)
            });
            watches_keys |= active.contains(Rule::HotKey);
            match add_entry(&mut permit, position, entry) {
                at if at < state.violations.len() => {
                    state.violations[at] = state.violations[at].union(verdict.violations);
                }
                _ => state.violations.push(verdict.violations),
            }
            if let Some(rule) = verdict
                .denied_by
                .filter(|rule| refusal.is_none_or(|(first, _)| *rule < first))
            {
                refusal = Some((rule, query));
            }
        }

        let add: fn(&mut Usage) = match (refusal, mode) {
            (None, _) => |usage| usage.allowed += 1,
            (Some(_), Mode::Observe) => |usage| usage.would_deny += 1,
            (Some(_), Mode::Enforce) => |usage| usage.denied += 1,
        };
        self.count(request, &permit, &state.violations, add);
        match refusal.filter(|_| mode == Mode::Enforce) {
            Some((rule, query)) => Err(self.with_known(state, query, |known| {
                known.denial(&self.post, rule, query, caller)
            })),
            None => {
                if watches_keys && state.sampler.is_due() {
                    self.sample(state, request, &permit);
                }
                Ok(permit)
            }
        }
    }

    fn resume(&self, permit: &Permit) {
        let mut columns = self.sheet.lock();
        for entry in &permit.entries {
            let usage = columns.of(entry.account);
            usage.allowed += 1;
            usage.later_pages += 1;
        }
    }

    fn meter(&self, permit: &Permit, outcome: &Outcome) {
        let queries = permit.entry_of_query.len() as u64;
        let mut earlier_queries = 0;
        let mut columns = self.sheet.lock();
        for entry in &permit.entries {
            let (from, to) = (earlier_queries, earlier_queries + u64::from(entry.queries));
            earlier_queries = to;
            // Cutting at the running count makes the shares add up to the whole.
            let share = |whole: u64| match queries {
                0 => whole,
                _ => whole.saturating_mul(to) / queries - whole.saturating_mul(from) / queries,
            };
            let usage = columns.of(entry.account);
            let rows = share(outcome.rows);
            usage.rows = usage.rows.saturating_add(rows);
            usage.request_bytes += share(outcome.request_bytes);
            usage.reply_bytes += share(outcome.reply_bytes);
            if let Some(latency) = outcome.latency {
                usage.latency.record(latency);
            }
            match outcome.error {
                Some(class) => usage.errors.add(class, 1),
                None => usage.accepted += 1,
            }
            usage.conflicts += u64::from(outcome.is_conflict);
            let (most, earlier) = (u64::from(entry.most_rows), outcome.earlier_rows);
            if earlier <= most && most < earlier.saturating_add(rows) && entry.most_rows != u32::MAX
            {
                usage.violations.add(Rule::UnboundedRead, 1);
            }
            if outcome.tombstones && entry.reports_tombstones {
                usage.violations.add(Rule::Tombstones, 1);
            }
        }
    }

    fn charge(&self, permit: &Permit, query: usize, capacity: Capacity) {
        let Some(entry) = permit.entries.get(entry_of(permit, query)) else {
            return;
        };
        let mut columns = self.sheet.lock();
        let usage = columns.of(entry.account);
        let units = match capacity.direction {
            Direction::Read => &mut usage.read_units,
            Direction::Write => &mut usage.write_units,
        };
        units.add(capacity.source, capacity.units);
        usage.dollars.add(capacity.source, capacity.dollars);
    }

    fn examined(&self, permit: &Permit, examined: Examined) {
        if let Some(entry) = permit.entries.first() {
            *self.sheet.lock().of(entry.account) += &Usage {
                examined,
                ..Usage::default()
            };
        }
    }

    fn pattern_name(&self, permit: &Permit) -> Option<Arc<str>> {
        self.post
            .ledger
            .by_number(permit.entries.first()?.account)?
            .pattern
            .clone()
    }

    fn probed(&self, result: ProbeResult) {
        self.post.count_probe(result);
    }
}

/// Adds the query at `position` to the permit, and returns the place of its entry.
#[inline]
fn add_entry(permit: &mut Permit, position: usize, entry: Entry) -> usize {
    let known = permit
        .entries
        .iter()
        .position(|known| known.account == entry.account);
    let at = known.unwrap_or(permit.entries.len());
    match known {
        Some(at) => permit.entries[at].queries += 1,
        None => permit.entries.push(entry),
    }
    if permit.entries.len() > 1 {
        permit.entry_of_query.resize(position, 0);
        permit.entry_of_query.push(at as u32);
    }
    at
}

#[inline]
fn entry_of(permit: &Permit, query: usize) -> usize {
    permit
        .entry_of_query
        .get(query)
        .map_or(0, |&at| at as usize)
}
