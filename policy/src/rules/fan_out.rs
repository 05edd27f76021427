use super::{Action, Case, Doc};
use crate::Flags;

pub const DOC: Doc = Doc {
    id: "fan-out",
    default: Action::Warn,
    reports_only: false,
    summary: "One request that spreads over many keys, partitions or shards.",
    catches: "A request that names more than 100 keys or partitions (threshold `fan-out`), a \
        query that is sent to more than one shard (threshold `shards`), and a logged CQL batch \
        that spans partitions. It is as slow as the slowest of them.",
    fix: "Store what is read together under one key, include the shard key, or send smaller \
        requests side by side.",
};

const MOST_KEYS: u64 = 100;

#[inline]
pub(super) fn is_broken(case: &Case<'_>) -> bool {
    spread(case).is_some()
}

pub(super) fn explain(case: &Case<'_>) -> String {
    format!(
        "{} {}. {}",
        case.shape,
        spread(case).unwrap_or("fans out"),
        DOC.fix
    )
}

#[inline]
fn spread(case: &Case<'_>) -> Option<&'static str> {
    let thresholds = &case.settings.thresholds;
    if case.facts.keys > thresholds.fan_out.unwrap_or(MOST_KEYS) {
        Some("names too many keys or partitions")
    } else if case
        .route
        .is_some_and(|route| route.shards > thresholds.shards.unwrap_or(1))
    {
        Some("is sent to several shards")
    } else if case.facts.flags.contains(Flags::LOGGED_ACROSS_PARTITIONS) {
        Some("is in a logged batch that spans partitions")
    } else {
        None
    }
}
