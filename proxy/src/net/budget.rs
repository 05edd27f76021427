//! The cap on memory for large messages.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::Notify;

/// Bytes that connections borrow for one message at a time.
///
/// A message reserves all that it is likely to need at once, so half-read ones do not deadlock.
/// One that needs more after all keeps what it has while it waits, and is timed out if they do.
pub struct Budget {
    capacity: usize,
    used: AtomicUsize,
    released: Notify,
}

/// Given back when dropped.
pub struct Reservation {
    budget: Arc<Budget>,
    bytes: usize,
}

impl Budget {
    pub fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self {
            capacity,
            used: AtomicUsize::new(0),
            released: Notify::new(),
        })
    }

    pub fn used(&self) -> usize {
        self.used.load(Ordering::Relaxed)
    }

    /// Waits for room for `bytes`, in place of what is `held`. A message must leave as much free as
    /// it takes, so a crowd of huge ones never shuts out smaller ones. One alone may be larger than
    /// the budget.
    pub async fn reserve(self: Arc<Self>, bytes: usize, held: Option<Reservation>) -> Reservation {
        let budget = Arc::clone(&self);
        let mut held = held.unwrap_or(Reservation { budget, bytes: 0 });
        let own = held.bytes;
        let take = |used: usize| {
            let others = used - own;
            (others == 0 || others + 2 * bytes <= self.capacity).then_some(others + bytes)
        };
        loop {
            let released = self.released.notified();
            let taken = (self.used).try_update(Ordering::AcqRel, Ordering::Acquire, take);
            if taken.is_ok() {
                held.bytes = bytes;
                return held;
            }
            released.await;
        }
    }
}

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.used.fetch_sub(self.bytes, Ordering::AcqRel);
        self.budget.released.notify_waiters();
    }
}
