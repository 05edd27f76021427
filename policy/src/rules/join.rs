use super::{Action, Case, Doc};

pub const DOC: Doc = Doc {
    id: "join",
    default: Action::Warn,
    reports_only: false,
    summary: "A query that joins other collections.",
    catches: "`$lookup`, `$graphLookup` and `$unionWith` (threshold `join`, the count that is \
        let pass). Even with an index, a join is one more query for each document.",
    fix: "Copy the few fields that are needed into the document, rather than joining on every \
        read.",
};

#[inline]
pub(super) fn is_broken(case: &Case<'_>) -> bool {
    case.facts.joins > case.settings.thresholds.join.unwrap_or(0)
}

pub(super) fn explain(case: &Case<'_>) -> String {
    format!("{} joins other collections. {}", case.shape, DOC.fix)
}
