use super::{Action, Case, Doc};
use crate::Access;

pub const DOC: Doc = Doc {
    id: "unverified",
    default: Action::Deny,
    reports_only: false,
    summary: "A query whose plan or key schema could not be had.",
    catches: "A query that might be a scan, because the probe for its plan failed or the keys \
        of its table are not known. A mapped query is counted and forwarded; only an unmapped \
        one is denied.",
    fix: "Map the query, or let the gateway learn how it runs.",
};

#[inline]
pub(super) fn is_broken(case: &Case<'_>) -> bool {
    case.access == Access::Unverified
}

pub(super) fn explain(case: &Case<'_>) -> String {
    let cause = case.cause("could not be checked for a scan, because its plan could not be had");
    format!("{} {cause}. {}", case.shape, DOC.fix)
}
