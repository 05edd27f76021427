use super::{Action, Case, Doc};
use crate::Traits;

pub const DOC: Doc = Doc {
    id: "unreadable",
    default: Action::Deny,
    reports_only: false,
    summary: "A request that the gateway cannot read as the server would.",
    catches: "Requests that do not parse, that the gateway and the server could read \
        differently (duplicate keys, for example), and commands that the gateway does not know. \
        No other rule can vouch for such a request.",
    fix: "Send it as a driver would, or run it on a direct connection.",
};

#[inline]
pub(super) fn is_broken(case: &Case<'_>) -> bool {
    case.shape.traits.contains(Traits::UNREADABLE)
}

pub(super) fn explain(case: &Case<'_>) -> String {
    format!(
        "{} {}. {}",
        case.shape,
        case.cause("cannot be read"),
        DOC.fix
    )
}
