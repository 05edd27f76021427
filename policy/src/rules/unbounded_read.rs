use super::Rule;
use super::{Action, Case, Doc};
use crate::map::Settings;
use crate::{Access, Flags, Kind, Query};

pub const DOC: Doc = Doc {
    id: "unbounded-read",
    default: Action::Warn,
    reports_only: false,
    summary: "A read with no limit that returns many rows.",
    catches: "As a warning: a read without a limit that did return more than 1,000 rows \
        (threshold `unbounded-read`). As a denial: any read without a limit that can return many \
        rows.",
    fix: "Set a limit, and page through the rest by key.",
};

const MOST_ROWS: u64 = 1000;

#[inline]
pub(super) fn is_broken(case: &Case<'_>) -> bool {
    case.settings.denying.contains(Rule::UnboundedRead)
        && is_unbounded(case.shape.kind, case.facts.flags)
        // Until it has been planned, it may yet turn out to read one row.
        && !matches!(case.access, Access::Point | Access::Unasked)
}

pub(super) fn explain(case: &Case<'_>) -> String {
    format!("{} reads many rows with no limit. {}", case.shape, DOC.fix)
}

/// The count of rows past which the replies to `query` break this rule.
#[inline]
pub fn most_rows(query: &Query, settings: &Settings) -> Option<u64> {
    (is_unbounded(query.kind(), query.facts.flags) && settings.active.contains(Rule::UnboundedRead))
        .then(|| settings.thresholds.unbounded_read.unwrap_or(MOST_ROWS))
}

#[inline]
fn is_unbounded(kind: Kind, flags: Flags) -> bool {
    kind == Kind::Read && flags.contains(Flags::UNLIMITED)
}
