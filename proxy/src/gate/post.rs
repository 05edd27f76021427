//! What the gates of one upstream share across threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use shapegate_policy::recording::Recording;
use shapegate_policy::{Notation, Policy};
use shapegate_protocol::ProbeResult;

use super::sampler::{Samples, Tray};
use crate::config::Mode;
use crate::ledger::Ledger;
use crate::watch::Alarms;

/// The post that the gates of one upstream stand at: its orders, and its ledger.
pub struct Post {
    /// The name of the upstream.
    pub name: String,
    pub notation: &'static dyn Notation,
    pub ledger: Ledger,
    /// What the watch found when it last looked.
    pub(crate) alarms: ArcSwap<Alarms>,
    trays: Mutex<Vec<Arc<Tray>>>,
    orders: ArcSwap<Orders>,
    /// Counts changes of orders, so that a gate can tell by one read that it is up to date.
    generation: AtomicU64,
    probes: [AtomicU64; 3],
}

/// The mode and the policy. They change together, so that no request sees one without the other.
pub struct Orders {
    pub mode: Mode,
    pub policy: Arc<Policy>,
}

impl Post {
    pub fn new(
        name: String,
        notation: &'static dyn Notation,
        orders: Orders,
        most_shapes: usize,
    ) -> Self {
        Self {
            name,
            notation,
            ledger: Ledger::new(most_shapes),
            alarms: ArcSwap::default(),
            trays: Mutex::default(),
            orders: ArcSwap::from_pointee(orders),
            generation: AtomicU64::new(0),
            probes: Default::default(),
        }
    }

    pub fn orders(&self) -> Arc<Orders> {
        self.orders.load_full()
    }

    pub fn set_orders(&self, orders: Orders) {
        self.orders.store(Arc::new(orders));
        self.generation.fetch_add(1, Ordering::Release);
    }

    /// What this process has seen since it started.
    pub fn recording(&self) -> Recording {
        let mut recording = Recording::default();
        for (account, usage) in self.ledger.snapshot() {
            if let Some(entry) = account.recorded(self.notation.engine(), usage) {
                recording.add(entry, usize::MAX);
            }
        }
        recording
    }

    pub fn probes(&self, result: ProbeResult) -> u64 {
        self.probes[result as usize].load(Ordering::Relaxed)
    }

    /// The keys that each thread has sampled since the last call.
    pub(crate) fn take_samples(&self) -> Vec<Samples> {
        self.trays.lock().iter().map(|tray| tray.empty()).collect()
    }

    pub(super) fn new_tray(&self) -> Arc<Tray> {
        let tray = Arc::<Tray>::default();
        self.trays.lock().push(Arc::clone(&tray));
        tray
    }

    pub(super) fn count_probe(&self, result: ProbeResult) {
        self.probes[result as usize].fetch_add(1, Ordering::Relaxed);
    }

    #[inline]
    pub(super) fn generation(&self) -> u64 {
        self.generation.load(Ordering::Acquire)
    }
}
