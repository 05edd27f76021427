use super::{Action, Case, Doc};
use crate::Flags;

pub const DOC: Doc = Doc {
    id: "weak-consistency",
    default: Action::Warn,
    reports_only: false,
    summary: "A consistency level outside the pattern's, or an unacknowledged write.",
    catches: "A request at a level that its pattern's `consistency` does not list, and any \
        write that does not wait to be acknowledged, unless its pattern lists that level.",
    fix: "Set the level in the application, or add it to the pattern's \"consistency\".",
};

#[inline]
pub(super) fn is_broken(case: &Case<'_>) -> bool {
    match refused_levels(case) {
        0 => case.facts.flags.contains(Flags::UNACKNOWLEDGED),
        refused => case.facts.levels & refused != 0,
    }
}

pub(super) fn explain(case: &Case<'_>) -> String {
    let used = case.facts.levels & refused_levels(case);
    let mut levels = case.notation.levels().iter().copied().flatten();
    let problem = match levels.nth(used.trailing_zeros() as usize) {
        Some(level) => format!("runs at the level {level}, which its pattern does not list"),
        None => "does not wait for the write to be acknowledged".to_owned(),
    };
    format!("{} {problem}. {}", case.shape, DOC.fix)
}

#[inline]
fn refused_levels(case: &Case<'_>) -> u32 {
    case.pattern.map_or(0, |pattern| pattern.refused_levels)
}
