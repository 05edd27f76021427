mod digest;
mod sketch;

pub use digest::KeyDigest;
pub use sketch::Sketch;

use super::{Action, Doc};
use crate::Rule;
use crate::map::Settings;
use sketch::Leader;

pub const DOC: Doc = Doc {
    id: "hot-key",
    default: Action::Warn,
    reports_only: true,
    summary: "One partition key that takes an outsized share of a pattern.",
    catches: "In a pattern with 500 requests a minute or more, a key that takes over 10% of them \
        (threshold `hot-key`, from 2% up) and three times as many as the pattern's other keys do \
        on average. In DynamoDB also any key that uses half of what one partition serves: 3,000 \
        read or 1,000 write units a second. Keys are sampled, and shown only as a keyed hash; \
        `shapegate hot-key HASH VALUE` tests a suspect against it.",
    fix: "Spread the key over several by adding a suffix, or cache what is read from it.",
};

const MOST_SHARE: f64 = 0.1;
/// No partition suffers from a pattern that is quieter than this, however skewed it is.
const FEWEST_REQUESTS: f64 = 500.0;
/// A share that rests on fewer samples may be chance.
const FEWEST_SAMPLES: f64 = 30.0;
/// Three keys with a third each are few, but none of them is hot.
const TIMES_THE_OTHERS: f64 = 3.0;
const MOST_PARTITION_LOAD: f64 = 0.5;
const MOST_REPORTED: usize = 3;

/// What part of those limits a key must pass.
struct Bar {
    /// Of the counts of requests and samples.
    traffic: f64,
    /// Of the share and the load.
    level: f64,
}

const ENTERING: Bar = Bar {
    traffic: 1.0,
    level: 1.0,
};
/// Lower, or a key near a limit would come and go every second.
const STAYING: Bar = Bar {
    traffic: 0.25,
    level: 0.8,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HotKey {
    pub key: KeyDigest,
    /// Of the requests in the sketch.
    pub share: f64,
}

/// The hottest keys of a pattern, hottest first.
///
/// `load` is what the whole pattern consumes, in partitions' worth: 1,500 write units a second
/// are 1.5 in DynamoDB. It is zero where the engine has no such cap. `before` is what the
/// last call found.
pub fn find(
    sketch: &Sketch,
    load: f64,
    before: &[HotKey],
    settings: impl FnOnce() -> Settings,
) -> Vec<HotKey> {
    let leaders = sketch.leaders(FEWEST_SAMPLES * STAYING.traffic);
    let settings = (!leaders.is_empty()).then(settings);
    let Some(settings) = settings.filter(|settings| settings.active.contains(Rule::HotKey)) else {
        return Vec::new();
    };
    let most = settings
        .thresholds
        .hot_key
        .map_or(MOST_SHARE, |most| most.0);
    let hot = |Leader {
                   key,
                   share,
                   samples,
               }| {
        let was_hot = before.iter().any(|hot| hot.key == key);
        let bar = if was_hot { STAYING } else { ENTERING };
        let is_busy = sketch.requests() >= FEWEST_REQUESTS * bar.traffic;
        let is_outsized = share > most.max(TIMES_THE_OTHERS * sketch.usual_share(key)) * bar.level;
        let nears_limit = share * load > MOST_PARTITION_LOAD * bar.level;
        let is_sure = samples >= FEWEST_SAMPLES * bar.traffic;
        (is_sure && (is_busy && is_outsized || nears_limit)).then_some(HotKey { key, share })
    };
    leaders
        .into_iter()
        .filter_map(hot)
        .take(MOST_REPORTED)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units::Share;
    use crate::{Policy, Value};

    fn key(number: u64) -> KeyDigest {
        KeyDigest::of([Value::Integer(number as i64)])
    }

    /// Key 0 takes `percent` of the requests, and the rest go evenly to `others` keys.
    fn traffic(requests: u64, percent: u64, others: u64) -> Sketch {
        let (mut sketch, mut random) = (Sketch::default(), fastrand::Rng::with_seed(others));
        for _ in 0..requests {
            let is_hot = random.u64(..100) < percent;
            sketch.add(key(if is_hot { 0 } else { random.u64(1..=others) }), 1.0);
        }
        sketch
    }

    fn defaults() -> Settings {
        Policy::default().settings("shop")
    }

    #[test]
    fn a_fifth_of_the_requests_among_a_million_keys_is_found() {
        let found = find(&traffic(200_000, 20, 1_000_000), 0.0, &[], defaults);
        assert_eq!(
            found.iter().map(|hot| hot.key).collect::<Vec<_>>(),
            [key(0)]
        );
        assert!((0.19..0.21).contains(&found[0].share), "{found:?}");
    }

    #[test]
    fn uniform_traffic_and_quiet_patterns_raise_nothing() {
        for keys in [2, 3, 5, 9, 10, 11, 20, 63, 64, 65, 100, 1000, 1_000_000] {
            for requests in [500, 5000] {
                assert_eq!(
                    find(&traffic(requests, 0, keys), 0.0, &[], defaults),
                    [],
                    "{keys}"
                );
            }
        }
        assert_eq!(find(&traffic(499, 100, 1), 0.0, &[], defaults), []);
        assert_eq!(find(&traffic(500, 100, 1), 0.0, &[], defaults).len(), 1);
    }

    #[test]
    fn a_hot_key_does_not_flicker_at_the_limit() {
        let mut sketch = traffic(520, 20, 1000);
        let found = find(&sketch, 0.0, &[], defaults);
        sketch.fade(0.5);
        assert_eq!(find(&sketch, 0.0, &[], defaults), []);
        assert_eq!(find(&sketch, 0.0, &found, defaults).len(), 1);
        sketch.fade(0.4);
        assert_eq!(find(&sketch, 0.0, &found, defaults), []);
    }

    #[test]
    fn the_map_moves_the_threshold() {
        let with = |share| {
            let mut settings = defaults();
            settings.thresholds.hot_key = Some(Share(share));
            move || settings
        };
        let sketch = traffic(20_000, 4, 1_000_000);
        assert_eq!(find(&sketch, 0.0, &[], defaults), []);
        assert_eq!(find(&sketch, 0.0, &[], with(0.02)).len(), 1);
        assert_eq!(find(&traffic(5000, 40, 1000), 0.0, &[], with(0.5)), []);
    }

    #[test]
    fn a_key_near_the_limit_of_its_partition_is_hot_at_any_share() {
        let sketch = traffic(20_000, 4, 1_000_000);
        assert_eq!(find(&sketch, 10.0, &[], defaults), []);
        assert_eq!(find(&sketch, 15.0, &[], defaults).len(), 1);
        let off = || defaults().set(Rule::HotKey, Action::Off);
        assert_eq!(find(&sketch, 15.0, &[], off), []);
    }
}
