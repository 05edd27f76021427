use super::{Action, Case, Doc};
use crate::Traits;

pub const DOC: Doc = Doc {
    id: "server-js",
    default: Action::Deny,
    reports_only: false,
    summary: "JavaScript that would run on the server.",
    catches: "`$where`, `$function`, `$accumulator` and `mapReduce`, wherever they stand, and \
        views that hold them. A script uses no index, and text that reaches one is code.",
    fix: "Use query operators or aggregation expressions instead.",
};

#[inline]
pub(super) fn is_broken(case: &Case<'_>) -> bool {
    case.shape.traits.contains(Traits::JAVASCRIPT)
}

pub(super) fn explain(case: &Case<'_>) -> String {
    format!("{} runs JavaScript on the server. {}", case.shape, DOC.fix)
}
