use super::{Action, Case, Doc};
use crate::{Access, Flags, Kind};

pub const DOC: Doc = Doc {
    id: "mass-write",
    default: Action::Warn,
    reports_only: false,
    summary: "An update or delete of many rows that no key bounds.",
    catches: "An update or delete that may change any number of rows, and that reaches them \
        by a range or a scan rather than by equality on a key. One wrong value can change the \
        whole collection.",
    fix: "Bound the write by a key, or find the keys first and write in small batches. Let a \
        TTL expire old rows.",
};

#[inline]
pub(super) fn is_broken(case: &Case<'_>) -> bool {
    matches!(case.shape.kind, Kind::Update | Kind::Delete)
        && case.facts.flags.contains(Flags::UNLIMITED)
        && matches!(case.access, Access::Range | Access::Scan)
}

pub(super) fn explain(case: &Case<'_>) -> String {
    format!(
        "{} changes many rows that no key equality bounds. {}",
        case.shape, DOC.fix
    )
}
