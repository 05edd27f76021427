//! The values of one call, in one form whether they are bound or stand in the text.

use foldhash::HashMap;
use shapegate_policy::{Type, Value};
use smallvec::SmallVec;

use crate::probe::ColumnType;
use crate::request::Values;
use crate::syntax::{Literal, LiteralKind, Operand, Relation, Term};
use crate::wire::{self, Reader};

/// A value that only the server could work out. It equals no literal in a pattern.
pub const UNKNOWN: Value = Value::Other(Type::Other, &[]);

/// What a statement's literals and markers stand for.
#[derive(Clone, Copy)]
pub struct Bindings<'a> {
    pub text: &'a [u8],
    pub literals: &'a [Literal],
    pub encoded: &'a [u8],
    /// For each marker, where its value starts in `encoded`. `None` in a pattern.
    pub offsets: Option<&'a [usize]>,
}

/// Fills in [`Bindings::offsets`]. A marker without a value gets an offset that leads nowhere.
#[inline]
pub fn locate(values: Values, markers: &[Option<String>], offsets: &mut Vec<usize>) {
    offsets.clear();
    let mut reader = Reader::new(values.encoded);
    let next_offset = |reader: &mut Reader| {
        let offset = values.encoded.len() - reader.rest().len();
        reader.value().ok().map(|_| offset)
    };
    if !values.named {
        return offsets.extend(std::iter::from_fn(|| next_offset(&mut reader)));
    }
    let mut by_name = HashMap::default();
    while let (Ok(name), Some(offset)) = (reader.short_bytes(), next_offset(&mut reader)) {
        by_name.entry(name).or_insert(offset);
    }
    let offset_of = |name: &Option<String>| by_name.get(name.as_ref()?.as_bytes()).copied();
    offsets.extend(
        markers
            .iter()
            .map(|name| offset_of(name).unwrap_or(usize::MAX)),
    );
}

impl<'a> Bindings<'a> {
    #[inline]
    pub fn bound(&self, marker: usize) -> Option<wire::Value<'a>> {
        Reader::new(self.encoded.get(*self.offsets?.get(marker)?..)?)
            .value()
            .ok()
    }

    /// Calls `each` with every value that a relation compares to.
    #[inline]
    pub fn each(&self, relation: &Relation, column: ColumnType, mut each: impl FnMut(Value)) {
        if relation.operator.takes_list()
            && let Operand::One(Term::Marker(marker)) = &relation.operand
            && let Some(wire::Value::Bytes(list)) = self.bound(*marker)
        {
            let mut items = Reader::new(list);
            let _count = items.int();
            while let Ok(item) = items.value() {
                each(decode(item, column));
            }
            return;
        }
        for term in relation.operand.terms() {
            self.with(*term, column, &mut each);
        }
    }

    /// Calls `then` with the value of a term.
    #[inline]
    pub fn with(&self, term: Term, column: ColumnType, then: impl FnOnce(Value)) {
        match term {
            Term::Marker(_) if self.offsets.is_none() => then(Value::Text(b"<any>")),
            Term::Marker(marker) => {
                then(self.bound(marker).map_or(UNKNOWN, |it| decode(it, column)))
            }
            Term::Literal(kind, at) => match self.literals.get(at) {
                Some(literal) => with_literal(kind, &literal.content(self.text), then),
                None => then(UNKNOWN),
            },
            Term::Null => then(Value::Null),
            Term::Collection | Term::Computed => then(UNKNOWN),
        }
    }
}

#[inline]
fn decode(value: wire::Value<'_>, column: ColumnType) -> Value<'_> {
    let Some(bytes) = value.bytes() else {
        return Value::Null;
    };
    match (column, bytes) {
        (ColumnType::Text, _) => Value::Text(bytes),
        (ColumnType::Uuid, _) => Value::Other(Type::Uuid, bytes),
        (ColumnType::Boolean, [flag]) => Value::Bool(*flag != 0),
        (ColumnType::Integer, [first, rest @ ..]) if rest.len() < 8 => {
            let sign = i64::from(*first as i8);
            Value::Integer(
                rest.iter()
                    .fold(sign, |number, byte| number << 8 | i64::from(*byte)),
            )
        }
        (ColumnType::Float, &[a, b, c, d]) => Value::Float(f32::from_be_bytes([a, b, c, d]).into()),
        (ColumnType::Float, _) => bytes
            .try_into()
            .map_or(UNKNOWN, |it| Value::Float(f64::from_be_bytes(it))),
        _ => Value::Other(Type::Binary, bytes),
    }
}

#[inline]
fn with_literal(kind: LiteralKind, content: &[u8], then: impl FnOnce(Value)) {
    let as_written = Value::Other(Type::Other, content);
    let text = || str::from_utf8(content).unwrap_or_default();
    match kind {
        LiteralKind::String => then(Value::Text(content)),
        LiteralKind::Integer => then(text().parse().map_or(as_written, Value::Integer)),
        LiteralKind::Float => then(text().parse().map_or(as_written, Value::Float)),
        LiteralKind::Boolean => then(Value::Bool(content.eq_ignore_ascii_case(b"true"))),
        LiteralKind::Uuid => then(Value::Other(Type::Uuid, &from_hex(content))),
        LiteralKind::Blob => then(Value::Other(Type::Binary, &from_hex(&content[2..]))),
        LiteralKind::Duration => then(as_written),
    }
}

/// The bytes that hex digits spell, whatever stands between them.
fn from_hex(text: &[u8]) -> SmallVec<[u8; 64]> {
    let mut digits = text
        .iter()
        .filter_map(|byte| char::from(*byte).to_digit(16));
    std::iter::from_fn(|| Some((digits.next()? << 4 | digits.next()?) as u8)).collect()
}
