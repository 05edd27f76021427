//! Picks requests at random, so that the watch can look for hot keys among them.

use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;
use shapegate_policy::rules::hot_key::KeyDigest;

/// A thread keeps this many samples between two visits of the watch, however busy it is.
const MOST_SAMPLES: usize = 1024;
/// Also a bound on how long a thread takes to notice that its traffic has dropped.
const LONGEST_STRIDE: u32 = 4096;
const NO_ACCOUNT: u32 = u32::MAX;

/// One thread's sampling. A request that is not picked costs it one subtraction.
pub(super) struct Sampler {
    /// Requests to pass over before the next sample.
    gap: u32,
    random: fastrand::Rng,
    tray: Arc<Tray>,
}

/// Where one thread leaves its samples. Its lock is contended only while the watch empties it.
#[derive(Default)]
pub struct Tray(Mutex<Samples>);

/// One request in `stride`, on average.
pub struct Samples {
    pub stride: u32,
    /// Each with the number of its account.
    pub keys: Vec<(u32, KeyDigest)>,
}

impl Sampler {
    pub fn new(tray: Arc<Tray>) -> Self {
        Self {
            gap: 0,
            random: fastrand::Rng::new(),
            tray,
        }
    }

    /// Whether to [`keep`](Self::keep) this request.
    #[inline]
    pub fn is_due(&mut self) -> bool {
        let is_due = self.gap == 0;
        self.gap = self.gap.saturating_sub(1);
        is_due
    }

    /// Takes the sample that was due, if its request has a key.
    pub fn keep(&mut self, sample: Option<(u32, KeyDigest)>) {
        let mut samples = self.tray.0.lock();
        // A request with no key takes a place too, or keyless traffic would never be thinned out.
        samples
            .keys
            .push(sample.unwrap_or((NO_ACCOUNT, KeyDigest::default())));
        if samples.keys.len() == MOST_SAMPLES {
            self.random.shuffle(&mut samples.keys);
            samples.keys.truncate(MOST_SAMPLES / 2);
            samples.stride = LONGEST_STRIDE.min(samples.stride * 2);
        }
        // A fixed gap would fall into step with an application's loop.
        self.gap = self.random.u32(..samples.stride * 2 - 1);
    }
}

impl Tray {
    /// The samples since the last call.
    pub fn empty(&self) -> Samples {
        let mut next = Samples::default();
        let mut samples = self.0.lock();
        next.stride = samples.stride.div_ceil(2);
        let mut taken = mem::replace(&mut *samples, next);
        drop(samples);
        taken.keys.retain(|&(account, _)| account != NO_ACCOUNT);
        taken
    }
}

impl Default for Samples {
    fn default() -> Self {
        Self {
            stride: 1,
            keys: Vec::with_capacity(MOST_SAMPLES),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bounded_sample_stands_for_any_amount_of_periodic_traffic() {
        for requests in [1000, 50_000, 2_000_000] {
            let tray = Arc::<Tray>::default();
            let mut sampler = Sampler::new(Arc::clone(&tray));
            sampler.random.seed(7);
            for request in 0..requests {
                if sampler.is_due() {
                    sampler.keep(Some((0, KeyDigest(request % 4))));
                }
            }
            let Samples { stride, keys } = tray.empty();
            assert_eq!(keys.capacity(), MOST_SAMPLES);
            let of_one_key = keys.iter().filter(|(_, key)| key.0 == 0).count();
            let share = of_one_key as f64 * f64::from(stride) / requests as f64;
            assert!((0.2..0.3).contains(&share), "{requests}: {share}");
        }
    }
}
