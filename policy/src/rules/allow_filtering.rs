use super::{Action, Case, Doc};
use crate::Traits;

pub const DOC: Doc = Doc {
    id: "allow-filtering",
    default: Action::Deny,
    reports_only: false,
    summary: "CQL's `ALLOW FILTERING`.",
    catches: "Any statement with the clause. It lets the server read rows only to discard \
        them, so its cost follows the size of the table or partition, not of the result.",
    fix: "Query a table whose key serves the predicates, or map the query with \"allow: \
        [allow-filtering]\".",
};

#[inline]
pub(super) fn is_broken(case: &Case<'_>) -> bool {
    case.shape.traits.contains(Traits::ALLOW_FILTERING)
}

pub(super) fn explain(case: &Case<'_>) -> String {
    format!("{} uses ALLOW FILTERING. {}", case.shape, DOC.fix)
}
