//! Feeds the gates' samples into a sketch for each pattern, and finds the hot keys.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use shapegate_policy::rules::hot_key::{self, HotKey, KeyDigest, Sketch};
use shapegate_policy::usage::Usage;
use shapegate_policy::{Rule, Shape};

use super::{KeyHasher, Round, WINDOW};
use crate::gate::Samples;
use crate::ledger::Account;

/// At 2 KiB each. When they are all taken, the quietest quarter make way.
pub(super) const MOST_SKETCHES: usize = 1024;
/// A partition is throttled within seconds, so its load is averaged over few of them.
const LOAD_WINDOW: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct HotKeys {
    pub streams: HashMap<Source, Box<Stream>>,
    /// The [`partition_seconds`] of each account, when it was last sampled.
    spent: HashMap<u32, f64>,
}

/// A hot key, as it may be shown.
#[derive(Clone, Debug, PartialEq)]
pub struct HashedKey {
    pub hash: String,
    /// Of its pattern's requests.
    pub share: f64,
    /// Of what its partition can serve. Zero where the engine has no such cap.
    pub load: f64,
}

/// A `pattern` label and a resource: the same value in two tenants' tables is not one key.
type Source = (Arc<str>, String);

pub(super) struct Stream {
    /// One of those that it has samples from. They all have the same settings.
    account: Arc<Account>,
    sketch: Sketch,
    /// In partitions' worth.
    load: f64,
    hot: Vec<HotKey>,
    /// The samples of this round: an account, a key, and how many requests they stand for.
    fresh: Vec<(u32, KeyDigest, u32)>,
}

impl HotKeys {
    pub fn look(
        &mut self,
        round: &Round,
        hasher: &KeyHasher,
    ) -> BTreeMap<Arc<str>, Vec<HashedKey>> {
        self.age(round);
        self.add_samples(round);

        let mut alarms = BTreeMap::<_, Vec<HashedKey>>::new();
        for ((pattern, _), stream) in &mut self.streams {
            let fresh = std::mem::take(&mut stream.fresh);
            let settings = || round.settings(&stream.account);
            stream.hot = hot_key::find(&stream.sketch, stream.load, &stream.hot, settings);
            for hot in &stream.hot {
                for &(account, _, requests) in fresh.iter().filter(|sample| sample.1 == hot.key) {
                    round.count(account, Rule::HotKey, requests.into());
                }
                let (keys, hash) = (
                    alarms.entry(Arc::clone(pattern)).or_default(),
                    hasher.hash(hot.key),
                );
                // The same value can be hot in two resources, and must not make two series.
                if keys.iter().all(|key| key.hash != hash) {
                    keys.push(HashedKey {
                        hash,
                        share: hot.share,
                        load: hot.share * stream.load,
                    });
                }
            }
        }
        alarms
    }

    fn age(&mut self, round: &Round) {
        let remaining = |window| (-round.elapsed.div_duration_f64(window)).exp();
        self.streams.retain(|_, stream| {
            stream.sketch.fade(remaining(WINDOW));
            stream.load *= remaining(LOAD_WINDOW);
            stream.sketch.requests() >= 0.5
        });
        if self.streams.len() == MOST_SKETCHES {
            let mut streams: Vec<_> = self.streams.drain().collect();
            streams.sort_by_cached_key(|(_, stream)| stream.sketch.requests() as u64);
            self.streams.extend(streams.split_off(MOST_SKETCHES / 4));
        }
    }

    fn add_samples(&mut self, round: &Round) {
        let mut sampled = HashMap::<_, Vec<_>>::default();
        for Samples { stride, keys } in round.post.take_samples() {
            for (account, key) in keys {
                sampled
                    .entry(account)
                    .or_default()
                    .push((account, key, stride));
            }
        }
        let mut accounts =
            (round.post.ledger).snapshot_of(|account| sampled.contains_key(&account.number));
        // The busiest get the sketches that are left.
        accounts.sort_by_key(|(account, _)| Reverse(sampled[&account.number].len()));
        for (account, usage) in accounts {
            let samples = &sampled[&account.number];
            let spent = partition_seconds(round, &usage);
            let more = spent - self.spent.insert(account.number, spent).unwrap_or(0.0);
            if let Some(stream) = self.stream(account) {
                for &(_, key, requests) in samples {
                    stream.sketch.add(key, requests.into());
                }
                stream.fresh.extend(samples);
                // With this divisor, a steady rate settles at its own value as the past fades.
                stream.load += more / (LOAD_WINDOW + round.elapsed / 2).as_secs_f64();
            }
        }
    }

    fn stream(&mut self, account: Arc<Account>) -> Option<&mut Stream> {
        let source = source_of(&account)?;
        if self.streams.len() == MOST_SKETCHES && !self.streams.contains_key(&source) {
            return None;
        }
        Some(self.streams.entry(source).or_insert_with(|| {
            Box::new(Stream {
                account,
                sketch: Sketch::default(),
                load: 0.0,
                hot: Vec::new(),
                fresh: Vec::new(),
            })
        }))
    }
}

/// For how long one partition, working at its limits, would have had to serve `usage`.
fn partition_seconds(round: &Round, usage: &Usage) -> f64 {
    let limits = round.post.notation.partition_limits();
    limits.map_or(0.0, |(read, written)| {
        usage.read_units.total() / read + usage.write_units.total() / written
    })
}

/// None for upkeep, and for an account that many shapes share.
fn source_of(account: &Account) -> Option<Source> {
    let Shape { resource, .. } = &**account.shape()?;
    let is_shared = matches!(account.label(), "system" | "unmapped:other");
    (!is_shared).then(|| (account.label().into(), resource.clone()))
}

/// "key 3fa9c2d1e4b07a55 takes 20% of the requests, and 60% of what a partition serves"
impl fmt::Display for HashedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [share, load] = [self.share, self.load].map(|part| (part * 100.0).round());
        write!(f, "key {} takes {share}% of the requests", self.hash)?;
        if load > 0.0 {
            write!(f, ", and {load}% of what a partition serves")?;
        }
        Ok(())
    }
}
