//! Finds server-side JavaScript in the parts of a command that have no grammar of ours.

use super::deeper;
use crate::Reading;
use crate::bson::Element;

#[inline(always)]
pub(crate) fn is_operator(key: &[u8]) -> bool {
    matches!(
        key,
        b"$where" | b"$function" | b"$accumulator" | b"$_internalJsEmit" | b"$_internalJsReduce"
    )
}

/// Whether one of the operators stands anywhere in `element`, outside a literal.
#[inline]
pub(crate) fn is_in(element: Element<'_>, depth: usize) -> Reading<bool> {
    match element.nested() {
        _ if is_operator(element.key) => Ok(true),
        None => Ok(false),
        Some(_) if is_literal(element) && depth > 0 => Ok(false),
        Some(document) => {
            let depth = deeper(depth)?;
            document
                .elements()
                .try_fold(false, |found, child| Ok(is_in(child?, depth)? || found))
        }
    }
}

fn is_literal(element: Element<'_>) -> bool {
    matches!(element.key, b"$literal" | b"$const")
}
