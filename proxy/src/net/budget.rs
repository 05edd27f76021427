//! The cap on memory for large messages.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::Notify;

/// Bytes that connections borrow for one message at a time.
///
/// A message reserves all that it needs at once, so half-read messages cannot deadlock.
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

    /// Waits for room. A message must leave as much free as it takes, so a crowd of huge ones
    /// never shuts out smaller ones. One alone may be larger than the budget.
    pub async fn reserve(self: Arc<Self>, bytes: usize) -> Reservation {
        let take =
            |used: usize| (used == 0 || used + 2 * bytes <= self.capacity).then_some(used + bytes);
        loop {
            let released = self.released.notified();
            if self
                .used
                .fetch_update(Ordering::AcqRel, Ordering::Acquire, take)
                .is_ok()
            {
                return Reservation {
                    budget: Arc::clone(&self),
                    bytes,
                };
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
