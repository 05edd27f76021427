//! Values for a join's variables, each of the kind that the joined pipeline uses it as.

use serde_json::{Value as Json, json};

use crate::bson::{Document, Element};

/// Stands for a joined value. A string needs an index with the right collation, as real ones do,
/// and this one also converts to a number and to an ObjectId.
pub(super) const SOME_STRING: &str = "000000000000000000000001";
const DEEPEST: usize = 64;

/// How a variable, or a field of one, is used. The later has the last word.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Other,
    List,
    /// An index can serve a comparison only with a single value.
    Compared,
}

/// The value of the variable `name`. Where its use does not tell its type, that is `guess`.
pub(super) fn of(name: &[u8], pipeline: Document<'_>, guess: &Json) -> Json {
    let mut uses = Vec::new();
    pipeline
        .iter()
        .for_each(|stage| collect(stage, Use::Other, name, 0, &mut uses));
    // Longer paths come later, and turn their parents into documents.
    uses.sort_by_key(|(path, how)| (path.len(), *how));
    let mut value = guess.clone();
    for (path, how) in uses {
        let place = path
            .split('.')
            .skip(1)
            .take(DEEPEST)
            .fold(&mut value, |parent, field| {
                if parent
                    .as_object()
                    .is_none_or(|fields| fields.keys().any(|key| key.starts_with('$')))
                {
                    *parent = json!({});
                }
                &mut parent[field]
            });
        *place = match how {
            Use::Other => guess.clone(),
            Use::List => json!([SOME_STRING]),
            Use::Compared => json!(SOME_STRING),
        };
    }
    value
}

/// Finds each `$$name` and `$$name.path`, with what follows the name.
fn collect<'a>(
    element: Element<'a>,
    how: Use,
    name: &[u8],
    depth: usize,
    uses: &mut Vec<(&'a str, Use)>,
) {
    let path = element
        .string()
        .and_then(|text| text.strip_prefix(b"$$")?.strip_prefix(name));
    let path = path
        .filter(|path| matches!(path, [] | [b'.', ..]))
        .and_then(|path| str::from_utf8(path).ok());
    uses.extend(path.map(|path| (path, use_in(element.key, 0).max(how))));
    let children = element
        .nested()
        .filter(|_| depth < DEEPEST)
        .into_iter()
        .flat_map(Document::iter);
    for (position, child) in children.enumerate() {
        let how = element
            .array()
            .map_or(Use::Other, |_| use_in(element.key, position));
        collect(child, how, name, depth + 1, uses);
    }
}

fn use_in(operator: &[u8], position: usize) -> Use {
    match (operator, position) {
        (b"$eq" | b"$gt" | b"$gte" | b"$lt" | b"$lte", _) => Use::Compared,
        (b"$in", 1)
        | (b"$size" | b"$arrayElemAt" | b"$first" | b"$last" | b"$slice" | b"$indexOfArray", 0)
        | (
            b"$concatArrays" | b"$setIntersection" | b"$setUnion" | b"$setDifference"
            | b"$setIsSubset",
            _,
        ) => Use::List,
        _ => Use::Other,
    }
}
