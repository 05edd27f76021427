//! Partial indexes, with which `total >= 450` is indexed and `total >= 100` is a scan.
//!
//! Where a statement tests a field that the condition of such an index compares, its plan is kept
//! by the values that it tests that field with.

use super::explain::elements;
use crate::bson::{Document, Element, Writer};
use crate::command::{Field, Statement};

/// Whatever lies deeper than this goes into the key whole.
const DEEPEST: usize = 32;

/// The parts of a statement that hold its tests, as one document.
pub(super) fn tested(statement: Statement<'_, '_>) -> Vec<u8> {
    Writer::build(|document| _ = document.copy_all(parts(statement)))
}

/// The fields in `tested` whose values decide whether an index in a `listIndexes` reply applies.
pub(super) fn deciding_fields(reply: Document<'_>, tested: &[u8]) -> Vec<Vec<u8>> {
    let indexes = reply
        .child("cursor")
        .into_iter()
        .flat_map(|cursor| cursor.children("firstBatch"));
    let mut fields = Vec::new();
    for condition in indexes.filter_map(|index| index.child("partialFilterExpression")) {
        compared_fields(condition, &mut fields);
    }
    fields.sort();
    fields.dedup();
    fields.retain(|field| {
        let mut values = Vec::new();
        elements(tested).for_each(|part| append(part, std::slice::from_ref(field), 0, &mut values));
        !values.is_empty()
    });
    fields
}

/// Appends to a plan key what the statement tests `fields` with.
pub(crate) fn append_values(statement: Statement<'_, '_>, fields: &[Vec<u8>], key: &mut Vec<u8>) {
    parts(statement).for_each(|part| append(part, fields, 0, key));
}

fn parts<'a>(statement: Statement<'_, 'a>) -> impl Iterator<Item = Element<'a>> {
    [Field::Filter, Field::Pipeline]
        .into_iter()
        .filter_map(move |field| statement.fields.get(field))
}

fn append(element: Element<'_>, fields: &[Vec<u8>], depth: usize, key: &mut Vec<u8>) {
    // Inside `$elemMatch`, a field goes by the end of its path.
    let is_named = |field: &Vec<u8>| {
        field
            .strip_suffix(element.key)
            .is_some_and(|parent| matches!(parent, [] | [.., b'.']))
    };
    if depth == DEEPEST || fields.iter().any(is_named) {
        key.push(element.kind);
        key.extend_from_slice(element.bytes);
    } else if let Some(nested) = element.nested() {
        nested
            .iter()
            .for_each(|child| append(child, fields, depth + 1, key));
    }
}

/// The class of a value settles `$exists` and `$type`, so those need no values.
fn compared_fields(condition: Document<'_>, fields: &mut Vec<Vec<u8>>) {
    for test in condition.iter() {
        let is_settled = |operator: Element<'_>| matches!(operator.key, b"$exists" | b"$type");
        if test.key.starts_with(b"$") {
            let branches = test
                .nested()
                .into_iter()
                .flat_map(Document::iter)
                .filter_map(Element::nested);
            branches.for_each(|branch| compared_fields(branch, fields));
        } else if !test
            .document()
            .is_some_and(|operators| operators.iter().all(is_settled))
        {
            fields.push(test.key.to_vec());
        }
    }
}
