use super::Rule;
use super::{Action, Case, Doc};
use crate::{Access, Scanned};

pub const DOC: Doc = Doc {
    id: "scan",
    default: Action::Deny,
    reports_only: false,
    summary: "A query that reads a whole collection, table or index.",
    catches: "In MongoDB: a collection scan, a walk of a whole index, and a join that no \
        index serves; but not change streams, tailable cursors, or a walk with no filter that \
        stops within 1,000 documents. In CQL: a read without its whole partition key. In \
        DynamoDB: `Scan`, and PartiQL that does not pin the partition key. Being mapped is no \
        excuse.",
    fix: "Give the query an index or a key. If the data is small or the job is rare, map it \
        with \"allow: [scan]\" and a reason, or turn the rule off for that resource.",
};

#[inline]
pub(super) fn is_broken(case: &Case<'_>) -> bool {
    case.access == Access::Scan && !is_excused_elsewhere(case)
}

pub(super) fn explain(case: &Case<'_>) -> String {
    let remedy = case.notation.remedy(case.shape, case.route);
    format!(
        "{} {}. {}, or map the query with \"allow: [scan]\".",
        case.shape, remedy.problem, remedy.fix
    )
}

/// A join or a view may scan a resource for which the map has turned this rule off.
fn is_excused_elsewhere(case: &Case<'_>) -> bool {
    let is_excused = |scanned: &Scanned| {
        !case
            .policy
            .settings(&scanned.resource)
            .active
            .contains(Rule::Scan)
    };
    case.route
        .is_some_and(|route| !route.scanned.is_empty() && route.scanned.iter().all(is_excused))
}
