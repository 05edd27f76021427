//! A histogram of durations whose quantiles are within 2% of exact.

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Each doubling has 32 buckets, so the middle of one is at most 1/64 from any value in it.
const PRECISION_BITS: u32 = 5;
/// Durations are held within these, which keeps a histogram to a few kilobytes.
const SHORTEST_NANOS: u64 = 1 << 10;
const LONGEST_NANOS: u64 = 1 << 42;

/// Counts in buckets of equal relative width. It holds only the span that has been seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "Stored", from = "Stored")]
pub struct Latency {
    first: usize,
    counts: Vec<u64>,
    total_nanos: u64,
}

impl Latency {
    #[inline]
    pub fn record(&mut self, duration: Duration) {
        let nanos = duration.as_nanos() as u64;
        self.total_nanos = self.total_nanos.saturating_add(nanos);
        self.add(bucket_of(nanos), 1);
    }

    pub fn count(&self) -> u64 {
        self.counts
            .iter()
            .fold(0, |sum, count| sum.saturating_add(*count))
    }

    /// The sum of all durations.
    pub fn total(&self) -> Duration {
        Duration::from_nanos(self.total_nanos)
    }

    /// The duration that `share` of the requests were no slower than.
    pub fn quantile(&self, share: f64) -> Option<Duration> {
        let mut remaining = ((self.count() as f64 * share).ceil() as u64).max(1);
        self.buckets().find_map(|(duration, count)| {
            remaining = remaining.saturating_sub(count);
            (remaining == 0).then_some(duration)
        })
    }

    /// The middle and the count of each bucket that is not empty, shortest first.
    pub fn buckets(&self) -> impl Iterator<Item = (Duration, u64)> {
        let buckets = (self.first..)
            .zip(&self.counts)
            .filter(|(_, count)| **count > 0);
        buckets.map(|(bucket, count)| (Duration::from_nanos(middle_of(bucket)), *count))
    }

    /// What was recorded after `earlier`, which is an older copy of this histogram.
    pub fn since(&self, earlier: &Self) -> Self {
        let mut recent = self.clone();
        recent.total_nanos = self.total_nanos.saturating_sub(earlier.total_nanos);
        for (bucket, count) in (self.first..).zip(&mut recent.counts) {
            let before = earlier.counts.get(bucket.wrapping_sub(earlier.first));
            *count = count.saturating_sub(before.copied().unwrap_or_default());
        }
        recent
    }

    #[inline]
    fn add(&mut self, bucket: usize, count: u64) {
        if bucket.wrapping_sub(self.first) >= self.counts.len() {
            self.cover(bucket);
        }
        let sum = &mut self.counts[bucket - self.first];
        *sum = sum.saturating_add(count);
    }

    #[cold]
    fn cover(&mut self, bucket: usize) {
        if self.counts.is_empty() {
            self.first = bucket;
        }
        let missing = self.first.saturating_sub(bucket);
        self.counts.splice(..0, std::iter::repeat_n(0, missing));
        self.first -= missing;
        self.counts
            .resize(self.counts.len().max(bucket - self.first + 1), 0);
    }
}

impl AddAssign<&Self> for Latency {
    fn add_assign(&mut self, other: &Self) {
        self.total_nanos = self.total_nanos.saturating_add(other.total_nanos);
        (other.first..)
            .zip(&other.counts)
            .for_each(|(bucket, count)| self.add(bucket, *count));
    }
}

#[inline]
fn bucket_of(nanos: u64) -> usize {
    let nanos = nanos.clamp(SHORTEST_NANOS, LONGEST_NANOS);
    let dropped_bits = nanos.ilog2() - PRECISION_BITS;
    ((u64::from(dropped_bits) << PRECISION_BITS) + (nanos >> dropped_bits)) as usize
}

fn middle_of(bucket: usize) -> u64 {
    let dropped_bits = (bucket as u64 >> PRECISION_BITS) - 1;
    let leading_bits = bucket as u64 - (dropped_bits << PRECISION_BITS);
    (leading_bits << dropped_bits) + (1 << dropped_bits) / 2
}

/// The form in recordings. It names durations, so it outlives any change to the buckets.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    total_nanos: u64,
    counts_by_nanos: BTreeMap<u64, u64>,
}

impl From<Latency> for Stored {
    fn from(latency: Latency) -> Self {
        let counts = latency
            .buckets()
            .map(|(duration, count)| (duration.as_nanos() as u64, count));
        Self {
            total_nanos: latency.total_nanos,
            counts_by_nanos: counts.collect(),
        }
    }
}

impl From<Stored> for Latency {
    fn from(stored: Stored) -> Self {
        let mut latency = Self {
            total_nanos: stored.total_nanos,
            ..Self::default()
        };
        for (nanos, count) in stored.counts_by_nanos {
            latency.add(bucket_of(nanos), count);
        }
        latency
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_within_two_percent_after_merging_and_storing() {
        let mut durations: Vec<_> = (0..5000u64)
            .map(|n| Duration::from_nanos(20_000 + (n * 7919 % 5000).pow(3)))
            .collect();
        let mut halves = [Latency::default(), Latency::default()];
        durations
            .iter()
            .enumerate()
            .for_each(|(n, duration)| halves[n % 2].record(*duration));
        let [mut merged, other] = halves;
        merged += &other;
        let merged: Latency =
            serde_json::from_str(&serde_json::to_string(&merged).unwrap()).unwrap();

        durations.sort();
        for (share, rank) in [(0.01, 50), (0.5, 2500), (0.99, 4950), (1.0, 5000)] {
            let ratio = merged
                .quantile(share)
                .unwrap()
                .div_duration_f64(durations[rank - 1]);
            assert!((0.98..1.02).contains(&ratio), "{share}: {ratio}");
        }
        assert_eq!(merged.since(&other).count(), 2500);
    }
}
