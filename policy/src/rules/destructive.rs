use super::{Action, Case, Doc};
use crate::Traits;

pub const DOC: Doc = Doc {
    id: "destructive",
    default: Action::Deny,
    reports_only: false,
    summary: "Removing data or indexes wholesale.",
    catches: "Dropping or truncating a database, table, collection, index or column; `$out`; \
        a rename over an existing target; and a delete of many rows with no filter.",
    fix: "Run migrations on a direct connection, or map the request with \"allow: \
        [destructive]\".",
};

#[inline]
pub(super) fn is_broken(case: &Case<'_>) -> bool {
    case.shape.traits.contains(Traits::DESTRUCTIVE)
}

pub(super) fn explain(case: &Case<'_>) -> String {
    format!(
        "{} {}. {}",
        case.shape,
        case.cause("removes data wholesale"),
        DOC.fix
    )
}
