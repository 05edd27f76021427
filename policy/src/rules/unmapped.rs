use super::{Action, Case, Doc};
use crate::{Kind, Traits};

pub const DOC: Doc = Doc {
    id: "unmapped",
    default: Action::Deny,
    reports_only: false,
    summary: "A query that matches no pattern.",
    catches: "Any read, write or administrative command that the access map does not name. \
        Without a map, nothing is unmapped. Handshakes, the upkeep of sessions and cursors, \
        drivers' metadata reads and DDL that only adds need no pattern.",
    fix: "Add a pattern to the access map; \"shapegate learn\" writes one from observed \
        traffic.",
};

#[inline]
pub(super) fn is_broken(case: &Case<'_>) -> bool {
    case.pattern.is_none()
        && case.shape.kind != Kind::Upkeep
        && !case.shape.traits.contains(Traits::UNREADABLE)
}

pub(super) fn explain(case: &Case<'_>) -> String {
    let near = case.nearest.map_or_else(String::new, |pattern| {
        format!(
            " (it differs from `{}` in a literal or in what it changes)",
            pattern.name
        )
    });
    format!("{} matches no pattern{near}. {}", case.shape, DOC.fix)
}
