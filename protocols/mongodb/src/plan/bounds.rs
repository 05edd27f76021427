//! Tells a lookup or a range from a walk of the whole index. Only the first field decides.

use std::cmp::Ordering;

use shapegate_policy::Access;

use super::Unclear;
use crate::bson::{Document, Element};
use crate::describe::extreme;

/// The key that a wildcard index puts before the field's own, to hold the field's name.
const WILDCARD_PATH: &str = "$_path";

/// The two ends of each type, as the server prints them.
const WHOLE_TYPES: &[(&str, &str)] = &[
    ("\"\"", "{}"),
    ("CollationKey(0x)", "{}"),
    ("nan.0", "inf.0"),
    ("-inf.0", "inf.0"),
    ("nan", "inf"),
    ("-inf", "inf"),
    (
        "new Date(-9223372036854775808)",
        "new Date(9223372036854775807)",
    ),
    (
        "ObjectId('000000000000000000000000')",
        "ObjectId('ffffffffffffffffffffffff')",
    ),
    ("BinData(0, )", "ObjectId('000000000000000000000000')"),
    ("Timestamp(0, 0)", "Timestamp(4294967295, 4294967295)"),
    ("false", "true"),
    ("{}", "[]"),
];

/// Bounds are text with unescaped values in it, so an interval is only ever compared whole.
pub(super) fn of_index(stage: Document<'_>) -> Result<Access, Unclear> {
    let mut fields = fields_of(stage);
    let leading = fields.next().ok_or(Unclear)?;
    if spans_all(&leading) {
        // A partial index that is walked for its order holds only what the filter asks for.
        let is_only_matches = stage.flag("isPartial") && leading.len() == 1;
        return Ok(if is_only_matches {
            Access::Range
        } else {
            Access::Scan
        });
    }
    if leading.iter().any(|interval| is_whole_type(interval)) {
        return Ok(Access::Scan);
    }
    let is_one_point = |intervals: &[&[u8]]| matches!(intervals, [only] if is_point(only));
    Ok(
        if stage.flag("isUnique")
            && is_one_point(&leading)
            && fields.all(|field| is_one_point(&field))
        {
            Access::Point
        } else if leading.iter().all(|interval| is_point(interval)) {
            Access::Key
        } else {
            Access::Range
        },
    )
}

/// For bounds that the server gives as values. One that is absent bounds nothing.
pub(crate) fn between(start: Option<Element<'_>>, end: Option<Element<'_>>) -> Access {
    let is_open =
        |bound: Option<Element<'_>>| bound.is_none_or(|bound| extreme(bound) != Ordering::Equal);
    match (start, end) {
        (Some(start), Some(end)) if start.kind == end.kind && start.bytes == end.bytes => {
            Access::Key
        }
        _ if is_open(start) && is_open(end) => Access::Scan,
        _ => Access::Range,
    }
}

pub(super) fn is_unique_on_one_field(stage: Document<'_>) -> bool {
    stage.flag("isUnique") && stage.children("indexBounds").count() == 1
}

/// The server walks all of a sparse index only to find the documents that have its field.
pub(super) fn is_sparse_walk(stage: Document<'_>) -> bool {
    let mut fields = fields_of(stage);
    let is_wildcard = stage
        .child("indexBounds")
        .is_some_and(|bounds| bounds.get(WILDCARD_PATH).is_some());
    (stage.flag("isSparse") || is_wildcard)
        && fields.next().is_some_and(|only| spans_all(&only))
        && fields.next().is_none()
}

/// Whether a field after the first is tested, so that keys are read only to be passed over.
pub(super) fn filters_keys(stage: Document<'_>) -> bool {
    fields_of(stage)
        .skip(1)
        .any(|field| field.len() > 1 || !spans_all(&field))
}

/// The intervals of each field of an index.
fn fields_of(stage: Document<'_>) -> impl Iterator<Item = Vec<&[u8]>> {
    let fields = stage
        .child("indexBounds")
        .into_iter()
        .flat_map(Document::iter);
    fields
        .filter(|field| field.key != WILDCARD_PATH.as_bytes())
        .filter_map(Element::array)
        .map(intervals)
}

fn spans_all(intervals: &[&[u8]]) -> bool {
    let spans = |low: &[u8], high: &[u8]| {
        intervals
            .first()
            .is_some_and(|first| first.starts_with(low))
            && intervals.last().is_some_and(|last| last.ends_with(high))
    };
    spans(b"MinKey", b"MaxKey") || spans(b"MaxKey", b"MinKey")
}

/// The intervals of one field, without their brackets.
fn intervals(field: Document<'_>) -> Vec<&[u8]> {
    let texts = field.iter().filter_map(Element::string);
    texts
        .filter_map(|text| text.get(1..text.len().checked_sub(1)?))
        .collect()
}

fn is_whole_type(interval: &[u8]) -> bool {
    let is = |from: &str, to: &str| {
        interval
            .strip_prefix(from.as_bytes())
            .and_then(|rest| rest.strip_prefix(b", "))
            == Some(to.as_bytes())
    };
    WHOLE_TYPES
        .iter()
        .any(|(low, high)| is(low, high) || is(high, low))
}

fn is_point(interval: &[u8]) -> bool {
    let (value, rest) = interval.split_at(interval.len().saturating_sub(2) / 2);
    rest.strip_prefix(b", ") == Some(value)
}
