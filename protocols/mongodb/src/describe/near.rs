//! Searches by distance. Their plans show no bounds, so only the statement tells where they end.

use crate::bson::{Document, Element};
use crate::command::{Field, Fields};

/// Deep enough for a `$near` in a few `$and`.
const LEVELS_SEARCHED: usize = 12;

/// Whether a statement has neither a greatest distance nor a limit.
pub(crate) fn is_unbounded(fields: &Fields<'_>) -> bool {
    let mut parts = [Field::Filter, Field::Pipeline]
        .into_iter()
        .filter_map(|field| fields.get(field));
    fields.count(Field::Limit) == 0 && !parts.any(has_bound)
}

pub(super) fn has_bound(part: Element<'_>) -> bool {
    fn search(element: Element<'_>, levels: usize) -> bool {
        let mut children = element.nested().into_iter().flat_map(Document::iter);
        matches!(element.key, b"$maxDistance" | b"maxDistance" | b"$limit")
            || (levels > 0 && children.any(|child| search(child, levels - 1)))
    }
    search(part, LEVELS_SEARCHED)
}
