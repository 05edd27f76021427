use super::{Action, Case, Doc};
use crate::Flags;

pub const DOC: Doc = Doc {
    id: "unbounded-array",
    default: Action::Warn,
    reports_only: false,
    summary: "An append that nothing trims.",
    catches: "`$push` without `$slice`, `$addToSet`, `list_append`, and appends to CQL \
        collections. The item grows until it is slow to read, and then until it cannot be \
        written.",
    fix: "Cap the array (with $slice in MongoDB), or store the elements as rows of their own, \
        in buckets.",
};

#[inline]
pub(super) fn is_broken(case: &Case<'_>) -> bool {
    case.facts.flags.contains(Flags::GROWS_ARRAY)
}

pub(super) fn explain(case: &Case<'_>) -> String {
    format!(
        "{} appends to an array that nothing trims. {}",
        case.shape, DOC.fix
    )
}
