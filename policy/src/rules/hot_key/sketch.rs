//! The most frequent keys of a stream, in fixed memory: Space-Saving, with counts that fade.

use super::KeyDigest;

/// Every key with more than one part in this many of the requests is sure to have a counter.
const COUNTERS: usize = 64;
/// A key with less than this share has all but gone, and says nothing of what is usual.
const VESTIGE: f64 = 0.001;

#[derive(Clone, Debug)]
pub struct Sketch([Counter; COUNTERS]);

#[derive(Clone, Copy, Debug, Default)]
struct Counter {
    key: KeyDigest,
    /// The requests for this key and for all that had the counter before it.
    requests: f64,
    /// Those that are surely this key's.
    own_requests: f64,
    own_samples: f64,
}

/// One of the most frequent keys, with the share that it surely has.
pub(super) struct Leader {
    pub key: KeyDigest,
    pub share: f64,
    pub samples: f64,
}

impl Sketch {
    /// Adds a sample that stands for so many `requests`.
    pub fn add(&mut self, key: KeyDigest, requests: f64) {
        let known = self.0.iter().position(|counter| counter.key == key);
        let at = known.unwrap_or_else(|| self.take_least(key));
        let counter = &mut self.0[at];
        counter.requests += requests;
        counter.own_requests += requests;
        counter.own_samples += 1.0;
    }

    /// Scales down all that was added so far, so that recent samples count for more.
    pub fn fade(&mut self, factor: f64) {
        for counter in &mut self.0 {
            counter.requests *= factor;
            counter.own_requests *= factor;
            counter.own_samples *= factor;
        }
    }

    pub fn requests(&self) -> f64 {
        self.0.iter().map(|counter| counter.requests).sum()
    }

    /// The keys with enough samples, the most frequent first.
    pub(super) fn leaders(&self, fewest_samples: f64) -> Vec<Leader> {
        let all = self.requests();
        let mut leaders: Vec<_> = (self.0.iter())
            .filter(|counter| counter.own_samples >= fewest_samples)
            .map(|counter| Leader {
                key: counter.key,
                share: counter.own_requests / all,
                samples: counter.own_samples,
            })
            .collect();
        leaders.sort_by(|a, b| b.share.total_cmp(&a.share));
        leaders
    }

    /// The average share of the keys other than `key`.
    pub(super) fn usual_share(&self, key: KeyDigest) -> f64 {
        let all = self.requests();
        let others = (self.0.iter())
            .filter(|counter| counter.key != key && counter.requests > all * VESTIGE);
        let requests: f64 = others.clone().map(|counter| counter.own_requests).sum();
        requests / all / others.count().max(1) as f64
    }

    fn take_least(&mut self, key: KeyDigest) -> usize {
        let by_requests =
            |&a: &usize, &b: &usize| self.0[a].requests.total_cmp(&self.0[b].requests);
        let at = (0..COUNTERS).min_by(by_requests).unwrap_or_default();
        self.0[at] = Counter {
            key,
            requests: self.0[at].requests,
            ..Counter::default()
        };
        at
    }
}

impl Default for Sketch {
    fn default() -> Self {
        Self([Counter::default(); COUNTERS])
    }
}
