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

/// The offset of a marker that has no value.
const NOWHERE: usize = usize::MAX;

/// Fills in [`Bindings::offsets`]. Returns by how many bytes the values would grow if each marker
/// had its own.
#[inline]
pub fn locate(values: Values, markers: &[Option<String>], offsets: &mut Vec<usize>) -> usize {
    offsets.clear();
    if !values.named {
        let mut reader = Reader::new(values.encoded);
        offsets.extend(std::iter::from_fn(|| next_offset(values, &mut reader)));
        if offsets.len() >= markers.len() {
            return 0;
        }
    }
    locate_shared(values, markers, offsets)
}

/// Markers of one name share a value if the values are named. On ScyllaDB they do so anyway, which
/// shows in there being fewer values than markers: Cassandra would refuse that.
fn locate_shared(values: Values, markers: &[Option<String>], offsets: &mut Vec<usize>) -> usize {
    let (mut reader, mut by_name) = (Reader::new(values.encoded), HashMap::default());
    while values.named
        && let (Ok(name), Some(offset)) = (reader.short_bytes(), next_offset(values, &mut reader))
    {
        by_name.entry(name).or_insert(offset);
    }
    // Named values have all been read, and leave none for the other markers.
    let mut next = || next_offset(values, &mut reader).unwrap_or(NOWHERE);
    offsets.clear();
    offsets.extend(markers.iter().map(|name| match name {
        Some(name) => *by_name.entry(name.as_bytes()).or_insert_with(&mut next),
        None => next(),
    }));
    let bytes = |offset: &usize| value_at(values.encoded, *offset)?.bytes();
    let total: usize = offsets.iter().filter_map(bytes).map(<[u8]>::len).sum();
    total.saturating_sub(values.encoded.len())
}

/// Passes over one value, and says where it started.
#[inline]
fn next_offset(values: Values, reader: &mut Reader) -> Option<usize> {
    let offset = values.encoded.len() - reader.rest().len();
    reader.value().ok().map(|_| offset)
}

#[inline]
fn value_at(encoded: &[u8], offset: usize) -> Option<wire::Value<'_>> {
    Reader::new(encoded.get(offset..)?).value().ok()
}

impl<'a> Bindings<'a> {
    #[inline]
    pub fn bound(&self, marker: usize) -> Option<wire::Value<'a>> {
        value_at(self.encoded, *self.offsets?.get(marker)?)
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
            Term::Marker(_) | Term::Collection | Term::Computed if self.offsets.is_none() => {
                then(Value::Text(b"<any>"))
            }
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
fn from_hex(text: &[u8]) -> SmallVec<u8, 64> {
    let mut digits = text
        .iter()
        .filter_map(|byte| char::from(*byte).to_digit(16));
    std::iter::from_fn(|| Some((digits.next()? << 4 | digits.next()?) as u8)).collect()
}
