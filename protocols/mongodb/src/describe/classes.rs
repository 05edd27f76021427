//! The classes of values that give one shape different plans.
//!
//! They are appended to the plan key, so that `/^a/` never answers for `/a/`. Types need no
//! class, since the spelling has them.

use std::cmp::Ordering;

use shapegate_policy::{Type, Value};

use super::Walker;
use crate::bson::{self, Element};

/// A walk with no filter that stops within this many documents is no scan.
pub(crate) const SMALL_LIMIT: u64 = 1000;
/// Up to this many values, the server merges index ranges instead of sorting.
const MERGEABLE_LIST: u64 = 200;
/// How many fields' latest tests are kept, to compare the next with.
pub(super) const MOST_COMPARED: usize = 4;

const PREFIX_REGEX: u8 = 3;
const UNANCHORED_REGEX: u8 = 4;

impl<'a> Walker<'_, 'a> {
    /// Two tests of one field may cover all of it, or cancel out, by how their values compare.
    #[inline]
    pub(super) fn relation_class(&mut self, path: &'a [u8], is_equality: bool, value: Value<'a>) {
        let earlier = self.compared.iter().position(|(known, ..)| *known == path);
        match earlier.map(|at| self.compared.remove(at)) {
            Some((_, was_equality, before)) => {
                let order = compare(before, value).map_or(0, |order| order as i8);
                // The order of equalities is left out, or each long `$or` would be a new question.
                self.classes.push(if is_equality && was_equality {
                    order.abs()
                } else {
                    order
                } as u8);
            }
            None if self.compared.len() == MOST_COMPARED => _ = self.compared.remove(0),
            None => {}
        }
        self.compared.push((path, is_equality, value));
    }

    #[inline]
    pub(super) fn value_class(&mut self, element: Element<'_>) {
        let class = class(element, self.classes);
        self.classes.push(class);
    }

    pub(super) fn regex_class(&mut self, source: &[u8], flags: &[u8]) {
        let class = regex_class(source, flags, self.classes);
        self.classes.push(class);
    }

    #[inline]
    pub(super) fn limit_class(&mut self, skip: u64, limit: u64) {
        let is_small = skip.saturating_add(limit) <= SMALL_LIMIT;
        self.classes
            .push(b'0' + u8::from(limit > 0) + 2 * u8::from(is_small) + 4 * u8::from(skip > 0));
    }

    /// For an option whose every value may give another plan.
    pub(super) fn exact_class(&mut self, element: Element<'_>) {
        self.classes.push(element.kind);
        push_exactly(&[element.key, element.bytes], self.classes);
    }

    /// For a document of values that is no part of the shape.
    pub(super) fn member_classes(&mut self, document: Element<'_>) {
        push_exactly(&[document.key], self.classes);
        for member in document.nested().into_iter().flat_map(bson::Document::iter) {
            match member.document() {
                // An expression, which the server folds into any value.
                Some(_) => self.exact_class(member),
                None => {
                    self.classes.push(member.kind);
                    push_exactly(&[member.key], self.classes);
                    self.value_class(member);
                }
            }
        }
    }
}

/// The set of classes in a list.
#[derive(Default)]
pub(super) struct ListClasses(u8);

impl ListClasses {
    #[inline]
    pub fn add(&mut self, item: Element<'_>, key: &mut Vec<u8>) {
        self.0 |= 1 << class(item, key);
    }

    pub fn finish(self, count: u64, key: &mut Vec<u8>) {
        key.extend_from_slice(&[
            self.0,
            u8::from(count > 1) + u8::from(count > MERGEABLE_LIST),
        ]);
    }
}

/// Whether a value is the least or the greatest of its type, so that a range from it is no bound.
#[inline(always)]
pub(crate) fn extreme(element: Element<'_>) -> Ordering {
    let is_all = |byte: u8| element.bytes.iter().all(|&each| each == byte);
    let (is_least, is_greatest) = match element.kind {
        bson::MIN_KEY => (true, false),
        bson::MAX_KEY => (false, true),
        bson::STRING | bson::SYMBOL | bson::BINARY => (element.bytes.len() <= 5, false),
        // The empty document ends the range of strings.
        bson::DOCUMENT => (false, element.bytes.len() == 5),
        bson::BOOL => (is_all(0), !is_all(0)),
        bson::OBJECT_ID | bson::TIMESTAMP => (is_all(0), is_all(0xff)),
        bson::DATE => (
            element.fixed() == i64::MIN.to_le_bytes(),
            element.fixed() == i64::MAX.to_le_bytes(),
        ),
        bson::DOUBLE | bson::DECIMAL => {
            let number = element.number().unwrap_or_default();
            (
                number.is_nan() || number == f64::NEG_INFINITY,
                number == f64::INFINITY,
            )
        }
        _ => (false, false),
    };
    is_greatest.cmp(&is_least)
}

/// A number below eight. A value that fits no class is appended to `key` as it is.
#[inline(always)]
fn class(element: Element<'_>, key: &mut Vec<u8>) -> u8 {
    match element.regex() {
        Some((source, flags)) => regex_class(source, flags, key),
        None => (extreme(element) as i8 + 1) as u8,
    }
}

/// Only the two plain cases have a class. For the rest, the server is asked about each regex.
fn regex_class(source: &[u8], flags: &[u8], key: &mut Vec<u8>) -> u8 {
    let anchored = source
        .strip_prefix(b"^")
        .or_else(|| source.strip_prefix(br"\A"));
    let Some(rest) = anchored.filter(|_| !flags.contains(&b'i')) else {
        return UNANCHORED_REGEX;
    };
    let after_first = match rest {
        // As Java quotes text.
        [b'\\', b'Q', first, after @ ..]
            if first.is_ascii_alphanumeric() && !after.starts_with(br"\E") =>
        {
            Some(after)
        }
        [b'\\', escaped, after @ ..] if escaped.is_ascii_punctuation() => Some(after),
        [first, after @ ..] if first.is_ascii() && !br"\^$.[()+{*?|#".contains(first) => {
            Some(after)
        }
        _ => None,
    };
    let is_required =
        after_first.is_some_and(|after| !matches!(after.first(), Some(b'*' | b'?' | b'{')));
    if is_required && flags.is_empty() && !rest.contains(&b'|') {
        return PREFIX_REGEX;
    }
    push_exactly(&[source, flags], key);
    UNANCHORED_REGEX + 1
}

fn push_exactly(parts: &[&[u8]], key: &mut Vec<u8>) {
    for part in parts {
        key.push(u8::MAX);
        key.extend_from_slice(&(part.len() as u32).to_le_bytes());
        key.extend_from_slice(part);
    }
}

fn compare(a: Value<'_>, b: Value<'_>) -> Option<Ordering> {
    let date = |bytes: &[u8]| bytes.try_into().map(i64::from_le_bytes).ok();
    match (a, b) {
        (Value::Integer(a), Value::Integer(b)) => a.partial_cmp(&b),
        (Value::Integer(a), Value::Float(b)) => (a as f64).partial_cmp(&b),
        (Value::Float(a), Value::Integer(b)) => a.partial_cmp(&(b as f64)),
        (Value::Float(a), Value::Float(b)) => a.partial_cmp(&b),
        (Value::Other(Type::Date, a), Value::Other(Type::Date, b)) => date(a).partial_cmp(&date(b)),
        (Value::Text(a), Value::Text(b)) | (Value::Other(_, a), Value::Other(_, b)) => {
            a.partial_cmp(b)
        }
        _ => None,
    }
}
