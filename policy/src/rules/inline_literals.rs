use super::{Action, Case, Doc};
use crate::{Flags, Kind};

pub const DOC: Doc = Doc {
    id: "inline-literals",
    default: Action::Warn,
    reports_only: false,
    summary: "Values written into the text of a statement.",
    catches: "CQL or PartiQL with literals where markers belong. Text built from values \
        invites injection, and the server must parse each statement anew.",
    fix: "Write ? for each value and bind it.",
};

#[inline]
pub(super) fn is_broken(case: &Case<'_>) -> bool {
    case.facts.flags.contains(Flags::INLINE_LITERALS) && case.shape.kind != Kind::Upkeep
}

pub(super) fn explain(case: &Case<'_>) -> String {
    format!("{} has values in its text. {}", case.shape, DOC.fix)
}
