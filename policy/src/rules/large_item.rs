use super::{Action, Case, Doc};

pub const DOC: Doc = Doc {
    id: "large-item",
    default: Action::Warn,
    reports_only: false,
    summary: "A write past half of the engine's size limit.",
    catches: "An item larger than half of what the engine takes: 16 MB in MongoDB and CQL, \
        400 KB in DynamoDB (threshold `large-item`). Every read pays for the whole item, and one \
        that keeps growing will be refused.",
    fix: "Split the item, or keep its large parts in an object store and their keys here.",
};

#[inline]
pub(super) fn is_broken(case: &Case<'_>) -> bool {
    case.facts.item_bytes > largest(case)
}

pub(super) fn explain(case: &Case<'_>) -> String {
    format!(
        "{} writes an item of more than {} bytes. {}",
        case.shape,
        largest(case),
        DOC.fix
    )
}

#[inline]
fn largest(case: &Case<'_>) -> u64 {
    case.settings
        .thresholds
        .large_item
        .map_or(case.item_limit / 2, |size| size.0)
}
