//! Sets of positions by key, which are intersected 64 positions at a time.

use std::hash::{BuildHasher, Hash};
use std::iter::successors;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use smallvec::SmallVec;

/// The number of a run of 64 positions, and a bit for each that is in the set.
type Block = (usize, u64);

#[derive(Clone, Debug, Default)]
pub(super) struct Sieve(HashMap<u64, SmallVec<Block, 1>>);

impl Sieve {
    /// No position may be less than an earlier one.
    pub fn insert(&mut self, key: u64, position: usize) {
        let (number, bit) = (position / 64, 1 << (position % 64));
        let set = self.0.entry(key).or_default();
        match set.last_mut() {
            Some((last, bits)) if *last == number => *bits |= bit,
            _ => set.push((number, bit)),
        }
    }

    /// The positions that are under one of the keys of every demand, in order.
    pub fn find(
        &self,
        demands: impl Iterator<Item = impl IntoIterator<Item = u64>>,
    ) -> impl Iterator<Item = usize> {
        let unions = demands.map(|keys| {
            let sets = keys
                .into_iter()
                .filter_map(|key| Some(self.0.get(&key)?.as_slice()));
            Some(SmallVec::<_, 2>::from_iter(sets)).filter(|sets| !sets.is_empty())
        });
        let mut unions: Vec<_> = unions.collect::<Option<_>>().unwrap_or_default();
        // The smallest sets the cost.
        unions.sort_by_key(|sets| sets.iter().map(|set| set.len()).sum::<usize>());
        let mut blocks = unions.first().map_or_else(Vec::new, |sets| sets.concat());
        blocks.sort();
        blocks.dedup_by_key(|(number, _)| *number);
        blocks.retain_mut(|(number, bits)| {
            *bits = u64::MAX;
            unions.iter_mut().all(|sets| {
                *bits &= (sets.iter_mut()).fold(0, |any, set| any | skip_to(set, *number));
                *bits != 0
            })
        });
        blocks.into_iter().flat_map(|(number, bits)| {
            let rests = successors(Some(bits), |bits| {
                Some(bits & (bits - 1)).filter(|&r| r != 0)
            });
            rests.map(move |bits| number * 64 + bits.trailing_zeros() as usize)
        })
    }
}

/// Leaves the blocks before this one behind, and returns its bits.
fn skip_to(set: &mut &[Block], number: usize) -> u64 {
    let gap = set
        .first()
        .map_or(0, |(first, _)| number.saturating_sub(*first));
    let passed = set[..gap.min(set.len())].partition_point(|(own, _)| *own < number);
    *set = &set[passed..];
    match set.first() {
        Some(&(own, bits)) if own == number => bits,
        _ => 0,
    }
}

pub(super) fn key(parts: impl Hash) -> u64 {
    FixedState::default().hash_one(parts)
}
