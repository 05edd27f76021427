use super::{Action, Case, Doc};
use crate::Access;

pub const DOC: Doc = Doc {
    id: "wrong-index",
    default: Action::Warn,
    reports_only: false,
    summary: "A query served by another index than its pattern's.",
    catches: "A query whose pattern gives an `index`, and whose plan does not use it. That \
        index may have been dropped or renamed, or another may have started to win.",
    fix: "Restore or hint the intended index, or name the better one in the pattern.",
};

#[inline]
pub(super) fn is_broken(case: &Case<'_>) -> bool {
    let Some(wanted) = case.pattern.and_then(|pattern| pattern.index.as_ref()) else {
        return false;
    };
    matches!(case.access, Access::Point | Access::Key | Access::Range)
        && !used(case).any(|index| index == wanted)
}

pub(super) fn explain(case: &Case<'_>) -> String {
    let wanted = case
        .pattern
        .and_then(|pattern| pattern.index.as_deref())
        .unwrap_or_default();
    let used = used(case).next().map_or("the primary key", String::as_str);
    format!(
        "{} is served by {used}, not by {wanted}. {}",
        case.shape, DOC.fix
    )
}

fn used<'a>(case: &Case<'a>) -> impl Iterator<Item = &'a String> {
    case.route
        .into_iter()
        .flat_map(|route| &route.indexes)
        .chain(&case.shape.index)
}
