//! What the database has answered to probes: plans and key schemas.
//!
//! Three layers: [`SharedAnswers`] for an upstream, [`Answers`] for a thread, so that a hit takes
//! no lock, and a [`Prober`] for a connection, which keeps its failures to itself.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use foldhash::HashSet;
use foldhash::fast::RandomState;
use parking_lot::Mutex;

use crate::Cache;

/// How long a request waits for its probe, or for another connection's.
pub const PROBE_DEADLINE: Duration = Duration::from_secs(2);
/// How often a request that waits for another connection's probe looks again.
pub const PROBE_POLL: Duration = Duration::from_millis(2);

/// Indexes change behind the gateway, so an answer is asked for again after about this long.
const FRESH_FOR: Duration = Duration::from_secs(60);
const PROBES_AT_ONCE: usize = 64;
const FIRST_BACK_OFF: Duration = Duration::from_millis(500);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(30);
const FAILURES_REMEMBERED: usize = 16;
const SHARED_BYTES: usize = 16 << 20;
const LOCAL_BYTES: usize = 4 << 20;
/// About what an answer keeps on the heap.
const ANSWER_BYTES: usize = 256;
/// Scopes share these by hash. A collision costs one needless probe.
const EPOCHS: usize = 256;

/// The answers of one upstream, for all threads.
pub struct SharedAnswers<A> {
    state: Mutex<State<A>>,
    /// Each counts the DDL in its scopes. An answer from an earlier epoch is void.
    epochs: [AtomicU64; EPOCHS],
    hasher: RandomState,
}

struct State<A> {
    /// `None` marks a question whose answer is never kept, so that nobody waits for it.
    known: Cache<Dated<Option<A>>>,
    asking: HashSet<Box<[u8]>>,
}

#[derive(Clone)]
struct Dated<A> {
    answer: A,
    stale_at: Instant,
    epoch: Epoch,
}

#[derive(Clone, Copy)]
struct Epoch {
    scope: usize,
    count: u64,
}

impl<A> Default for SharedAnswers<A> {
    fn default() -> Self {
        Self {
            state: Mutex::new(State {
                known: Cache::new(SHARED_BYTES),
                asking: HashSet::default(),
            }),
            epochs: std::array::from_fn(|_| AtomicU64::new(0)),
            hasher: RandomState::default(),
        }
    }
}

impl<A> SharedAnswers<A> {
    fn epoch(&self, scope: &[u8]) -> Epoch {
        let scope = self.hasher.hash_one(scope) as usize % EPOCHS;
        Epoch {
            scope,
            count: self.epochs[scope].load(Ordering::Acquire),
        }
    }

    #[inline]
    fn is_current(&self, epoch: Epoch) -> bool {
        self.epochs[epoch.scope].load(Ordering::Acquire) == epoch.count
    }
}

/// One thread's copies of the fresh answers.
pub struct Answers<A> {
    shared: Arc<SharedAnswers<A>>,
    fresh: RefCell<Cache<Dated<A>>>,
    unshare: fn(&A) -> A,
}

impl<A: Clone> Answers<A> {
    /// `unshare` makes a deep copy, so that threads do not fight over one reference count.
    pub fn new(shared: Arc<SharedAnswers<A>>, unshare: fn(&A) -> A) -> Rc<Self> {
        Rc::new(Self {
            shared,
            fresh: RefCell::new(Cache::new(LOCAL_BYTES)),
            unshare,
        })
    }

    /// The answer, if this thread has a fresh one.
    #[inline(always)]
    pub fn fresh(&self, key: &[u8], now: Instant) -> Option<A> {
        let read = |dated: &mut Dated<A>| {
            (now < dated.stale_at && self.shared.is_current(dated.epoch))
                .then(|| dated.answer.clone())
        };
        self.fresh.borrow_mut().with(key, read).flatten()
    }

    /// Voids the answers in a scope after DDL there, those of probes still under way included.
    pub fn invalidate(&self, scope: &[u8]) {
        self.shared.epochs[self.shared.epoch(scope).scope].fetch_add(1, Ordering::AcqRel);
    }

    pub fn invalidate_all(&self) {
        for epoch in &self.shared.epochs {
            epoch.fetch_add(1, Ordering::AcqRel);
        }
    }
}

/// What to do about a question.
pub enum Lookup<A> {
    Known(A),
    /// Send a probe, and settle the claim with its result.
    Ask(Claim<A>),
    /// Another connection is asking. Look again after [`PROBE_POLL`], up to [`PROBE_DEADLINE`].
    Wait,
    /// This connection's last probe failed, and it is too soon for another.
    BackingOff,
}

/// One connection's way to the answers.
pub struct Prober<A> {
    answers: Rc<Answers<A>>,
    failures: Vec<Failure>,
}

struct Failure {
    key_hash: u64,
    pause: Duration,
    retry_at: Instant,
}

impl<A: Clone> Prober<A> {
    pub fn new(answers: Rc<Answers<A>>) -> Self {
        Self {
            answers,
            failures: Vec::new(),
        }
    }

    #[inline]
    pub fn answers(&self) -> &Answers<A> {
        &self.answers
    }

    /// Looks up `key`. DDL in `scope`, a database or a keyspace, voids its answer.
    #[inline]
    pub fn lookup(&self, key: &[u8], scope: &[u8], now: Instant) -> Lookup<A> {
        self.answers
            .fresh(key, now)
            .map_or_else(|| self.lookup_shared(key, scope, now), Lookup::Known)
    }

    /// A claim that neither uses nor waits for the answers of others.
    pub fn ask_alone(&self, key: &[u8], scope: &[u8]) -> Claim<A> {
        let shared = Arc::clone(&self.answers.shared);
        Claim {
            epoch: shared.epoch(scope),
            shared,
            key: key.into(),
            last: None,
            is_exclusive: false,
        }
    }

    /// Keeps this connection from asking for `key` again for a while, longer each time.
    pub fn back_off(&mut self, key: &[u8], now: Instant) {
        let key_hash = self.answers.shared.hasher.hash_one(key);
        let earlier = self
            .failures
            .iter()
            .position(|failure| failure.key_hash == key_hash);
        let pause = earlier.map_or(FIRST_BACK_OFF, |at| self.failures.remove(at).pause * 2);
        let pause = pause.min(LONGEST_BACK_OFF);
        self.failures.truncate(FAILURES_REMEMBERED - 1);
        self.failures.insert(
            0,
            Failure {
                key_hash,
                pause,
                retry_at: now + pause,
            },
        );
    }

    #[cold]
    fn lookup_shared(&self, key: &[u8], scope: &[u8], now: Instant) -> Lookup<A> {
        let shared = &self.answers.shared;
        let mut state = shared.state.lock();
        let known = state.known.with(key, |dated| dated.clone());
        let (last, is_kept) = match known.filter(|dated| shared.is_current(dated.epoch)) {
            Some(Dated {
                answer: Some(answer),
                stale_at,
                epoch,
            }) if now < stale_at => {
                let dated = Dated {
                    answer: (self.answers.unshare)(&answer),
                    stale_at,
                    epoch,
                };
                self.answers
                    .fresh
                    .borrow_mut()
                    .insert(key, dated, ANSWER_BYTES);
                return Lookup::Known(answer);
            }
            Some(Dated { answer, .. }) => (answer.clone(), answer.is_some()),
            None => (None, true),
        };
        let key_hash = shared.hasher.hash_one(key);
        if self
            .failures
            .iter()
            .any(|failure| failure.key_hash == key_hash && now < failure.retry_at)
        {
            return last.map_or(Lookup::BackingOff, Lookup::Known);
        }
        if is_kept && (state.asking.len() >= PROBES_AT_ONCE || !state.asking.insert(key.into())) {
            return last.map_or(Lookup::Wait, Lookup::Known);
        }
        drop(state);
        let mut claim = self.ask_alone(key, scope);
        (claim.last, claim.is_exclusive) = (last, is_kept);
        Lookup::Ask(claim)
    }
}

/// The right to probe for one key. Dropping it, as after a failure, lets the next connection try.
pub struct Claim<A> {
    shared: Arc<SharedAnswers<A>>,
    key: Box<[u8]>,
    epoch: Epoch,
    last: Option<A>,
    is_exclusive: bool,
}

impl<A> Claim<A> {
    pub fn key(&self) -> &[u8] {
        &self.key
    }

    /// The stale answer, which stands if the probe fails.
    pub fn last(&self) -> Option<&A> {
        self.last.as_ref()
    }

    /// Shares the answer. `None` says that it holds for this request alone, as on a missing table.
    pub fn settle(self, answer: Option<A>, now: Instant) {
        // The jitter keeps shapes that were learned together from going stale together.
        let stale_at = now + FRESH_FOR.mul_f64(0.8 + 0.2 * fastrand::f64());
        let dated = Dated {
            answer,
            stale_at,
            epoch: self.epoch,
        };
        self.shared
            .state
            .lock()
            .known
            .insert(&self.key, dated, ANSWER_BYTES);
    }
}

impl<A> Drop for Claim<A> {
    fn drop(&mut self) {
        if self.is_exclusive {
            self.shared.state.lock().asking.remove(&self.key);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn two_connections() -> [Prober<u8>; 2] {
        let shared = Arc::new(SharedAnswers::default());
        [(); 2].map(|()| Prober::new(Answers::new(Arc::clone(&shared), u8::clone)))
    }

    fn claim(prober: &Prober<u8>, now: Instant) -> Claim<u8> {
        match prober.lookup(b"key", b"shop", now) {
            Lookup::Ask(claim) => claim,
            _ => panic!("expected to be the one who asks"),
        }
    }

    #[test]
    fn one_asks_while_the_others_wait_or_use_the_stale_answer() {
        let ([first, second], now) = (two_connections(), Instant::now());
        let asking = claim(&first, now);
        assert!(matches!(second.lookup(b"key", b"shop", now), Lookup::Wait));
        asking.settle(Some(1), now);
        assert!(matches!(
            second.lookup(b"key", b"shop", now),
            Lookup::Known(1)
        ));

        let refreshing = claim(&first, now + FRESH_FOR);
        assert_eq!(refreshing.last(), Some(&1));
        assert!(matches!(
            second.lookup(b"key", b"shop", now + FRESH_FOR),
            Lookup::Known(1)
        ));
    }

    #[test]
    fn ddl_voids_answers_and_the_probes_that_raced_it() {
        let ([first, second], now) = (two_connections(), Instant::now());
        let racing = claim(&first, now);
        second.answers().invalidate(b"shop");
        racing.settle(Some(1), now);
        assert_eq!(claim(&second, now).last(), None);
    }

    #[test]
    fn a_failure_holds_back_only_its_own_connection() {
        let ([mut first, second], now) = (two_connections(), Instant::now());
        drop(claim(&first, now));
        first.back_off(b"key", now);
        assert!(matches!(
            first.lookup(b"key", b"shop", now),
            Lookup::BackingOff
        ));
        drop(claim(&second, now));
        drop(claim(&first, now + FIRST_BACK_OFF));
    }

    #[test]
    fn nobody_waits_for_an_answer_that_is_never_kept() {
        let ([first, second], now) = (two_connections(), Instant::now());
        claim(&first, now).settle(None, now);
        let _both = (claim(&first, now), claim(&second, now));
    }
}
