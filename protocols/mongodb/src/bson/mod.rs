//! BSON, read in place as the server reads it.
//!
//! Keys and strings are bytes, because the server takes invalid UTF-8, and a document is a list,
//! because the server applies duplicate keys. Only what is looked at is checked.

mod write;

use shapegate_policy::{Type, Value};

pub(crate) use write::Writer;

use crate::{Reading, Unreadable};

pub(crate) const DOUBLE: u8 = 0x01;
pub(crate) const STRING: u8 = 0x02;
pub(crate) const DOCUMENT: u8 = 0x03;
pub(crate) const ARRAY: u8 = 0x04;
pub(crate) const BINARY: u8 = 0x05;
pub(crate) const UNDEFINED: u8 = 0x06;
pub(crate) const OBJECT_ID: u8 = 0x07;
pub(crate) const BOOL: u8 = 0x08;
pub(crate) const DATE: u8 = 0x09;
pub(crate) const NULL: u8 = 0x0a;
pub(crate) const REGEX: u8 = 0x0b;
pub(crate) const DB_POINTER: u8 = 0x0c;
pub(crate) const CODE: u8 = 0x0d;
pub(crate) const SYMBOL: u8 = 0x0e;
pub(crate) const CODE_WITH_SCOPE: u8 = 0x0f;
pub(crate) const INT32: u8 = 0x10;
pub(crate) const TIMESTAMP: u8 = 0x11;
pub(crate) const INT64: u8 = 0x12;
pub(crate) const DECIMAL: u8 = 0x13;
pub(crate) const MAX_KEY: u8 = 0x7f;
pub(crate) const MIN_KEY: u8 = 0xff;

pub(crate) const MALFORMED: Unreadable = Unreadable("is not valid BSON");

/// A document or an array, with its length and its terminator.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Document<'a>(&'a [u8]);

impl<'a> Document<'a> {
    pub const EMPTY: Self = Self(&[5, 0, 0, 0, 0]);

    /// The document that `bytes` start with, and what follows it.
    #[inline]
    pub fn split(bytes: &'a [u8]) -> Reading<(Self, &'a [u8])> {
        let length = length_at(bytes).filter(|&length| length >= 5);
        match length.and_then(|length| bytes.split_at_checked(length)) {
            Some((document @ [.., 0], rest)) => Ok((Self(document), rest)),
            _ => Err(MALFORMED),
        }
    }

    pub fn bytes(self) -> &'a [u8] {
        self.0
    }

    pub fn is_empty(self) -> bool {
        self.0.len() == 5
    }

    #[inline]
    pub fn elements(self) -> Elements<'a> {
        Elements(&self.0[4..self.0.len() - 1])
    }

    /// The elements up to the first broken one: for what the server wrote, or for a second look.
    pub fn iter(self) -> impl Iterator<Item = Element<'a>> {
        self.elements().flatten()
    }

    pub fn first(self) -> Option<Element<'a>> {
        self.iter().next()
    }

    pub fn get(self, key: &str) -> Option<Element<'a>> {
        self.iter().find(|element| element.key == key.as_bytes())
    }

    /// The document or the array at `key`.
    pub fn child(self, key: &str) -> Option<Self> {
        self.get(key)?.nested()
    }

    /// The documents in the array or the document at `key`.
    pub fn children(self, key: &str) -> impl Iterator<Item = Self> + use<'a> {
        self.child(key)
            .into_iter()
            .flat_map(Self::iter)
            .filter_map(Element::nested)
    }

    pub fn text(self, key: &str) -> Option<&'a str> {
        str::from_utf8(self.get(key)?.string()?).ok()
    }

    pub fn count(self, key: &str) -> Option<u64> {
        self.get(key)?.count()
    }

    pub fn flag(self, key: &str) -> bool {
        self.get(key).is_some_and(Element::is_true)
    }
}

pub(crate) struct Elements<'a>(&'a [u8]);

impl<'a> Iterator for Elements<'a> {
    type Item = Reading<Element<'a>>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let bytes = std::mem::take(&mut self.0);
        if bytes.is_empty() {
            return None;
        }
        // With no closure, which would pass the element through memory, in the middle of long lists.
        if let Some((kind, key, rest)) = head(bytes)
            && let Some(size) = value_size(kind, rest)
            && let Some((bytes, rest)) = rest.split_at_checked(size)
        {
            self.0 = rest;
            return Some(Ok(Element { kind, key, bytes }));
        }
        Some(Err(MALFORMED))
    }
}

/// The type and the key of the element that `bytes` start with, and what follows them.
#[inline]
pub(crate) fn head(bytes: &[u8]) -> Option<(u8, &[u8], &[u8])> {
    let (&kind, rest) = bytes.split_first()?;
    let (key, rest) = split_name(rest)?;
    Some((kind, key, rest))
}

/// The zero-terminated name that `bytes` start with, and what follows it.
#[inline]
pub(crate) fn split_name(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    // Names are short, so a plain loop beats a vectorised search.
    let end = bytes.iter().position(|&byte| byte == 0)?;
    Some((&bytes[..end], &bytes[end + 1..]))
}

/// The size of the value that `bytes` start with. It may be more than there is of them.
#[inline]
pub(crate) fn value_size(kind: u8, bytes: &[u8]) -> Option<usize> {
    let at_least = |least: usize| length_at(bytes).filter(|&length| length >= least);
    Some(match kind {
        UNDEFINED | NULL | MIN_KEY | MAX_KEY => 0,
        BOOL => 1,
        INT32 => 4,
        DOUBLE | DATE | TIMESTAMP | INT64 => 8,
        OBJECT_ID => 12,
        DECIMAL => 16,
        STRING | CODE | SYMBOL => 4 + at_least(1)?,
        DOCUMENT | ARRAY | CODE_WITH_SCOPE => at_least(5)?,
        BINARY => 5 + at_least(0)?,
        DB_POINTER => 16 + at_least(1)?,
        REGEX => bytes.len() - split_name(split_name(bytes)?.1)?.1.len(),
        _ => return None,
    })
}

#[inline]
pub(crate) fn length_at(bytes: &[u8]) -> Option<usize> {
    i32::from_le_bytes(*bytes.first_chunk()?).try_into().ok()
}

/// A key with its value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Element<'a> {
    pub kind: u8,
    pub key: &'a [u8],
    /// The value as it is encoded.
    pub bytes: &'a [u8],
}

impl<'a> Element<'a> {
    /// A document or an array. The server often takes one for the other.
    #[inline]
    pub fn nested(self) -> Option<Document<'a>> {
        matches!(self.kind, DOCUMENT | ARRAY).then_some(Document(self.bytes))
    }

    #[inline]
    pub fn document(self) -> Option<Document<'a>> {
        (self.kind == DOCUMENT).then_some(Document(self.bytes))
    }

    #[inline]
    pub fn array(self) -> Option<Document<'a>> {
        (self.kind == ARRAY).then_some(Document(self.bytes))
    }

    #[inline]
    pub fn string(self) -> Option<&'a [u8]> {
        (self.kind == STRING).then(|| self.text())
    }

    /// The source and the flags.
    #[inline]
    pub fn regex(self) -> Option<(&'a [u8], &'a [u8])> {
        let (source, rest) = split_name((self.kind == REGEX).then_some(self.bytes)?)?;
        Some((source, split_name(rest)?.0))
    }

    #[inline]
    pub fn number(self) -> Option<f64> {
        match self.value() {
            Value::Integer(whole) => Some(whole as f64),
            Value::Float(real) => Some(real),
            _ => None,
        }
    }

    /// A limit or a total, rounded down as the server does. Its sign means nothing.
    #[inline]
    pub fn count(self) -> Option<u64> {
        self.number().map(|number| number.abs() as u64)
    }

    /// As the server takes a flag: all but false, zero and null are true.
    #[inline]
    pub fn is_true(self) -> bool {
        !matches!(
            self.value(),
            Value::Bool(false) | Value::Null | Value::Integer(0) | Value::Float(0.0)
        )
    }

    #[inline]
    pub fn value(self) -> Value<'a> {
        let other = |kind| Value::Other(kind, self.bytes);
        match self.kind {
            STRING | SYMBOL => Value::Text(self.text()),
            INT32 => Value::Integer(i32::from_le_bytes(self.fixed()).into()),
            INT64 => Value::Integer(i64::from_le_bytes(self.fixed())),
            DOUBLE => Value::Float(f64::from_le_bytes(self.fixed())),
            DECIMAL => Value::Float(decimal(u128::from_le_bytes(self.fixed()))),
            BOOL => Value::Bool(self.bytes != [0]),
            NULL | UNDEFINED => Value::Null,
            OBJECT_ID => other(Type::ObjectId),
            DATE => other(Type::Date),
            TIMESTAMP => other(Type::Timestamp),
            BINARY if matches!(self.bytes, [16, 0, 0, 0, 3 | 4, ..]) => {
                Value::Other(Type::Uuid, &self.bytes[5..])
            }
            BINARY => Value::Other(Type::Binary, self.bytes.get(5..).unwrap_or_default()),
            DOCUMENT => other(Type::Document),
            ARRAY => other(Type::Array),
            REGEX => Value::Other(Type::Regex, self.regex().unwrap_or_default().0),
            CODE | CODE_WITH_SCOPE => other(Type::Code),
            MIN_KEY => other(Type::MinKey),
            MAX_KEY => other(Type::MaxKey),
            _ => other(Type::Other),
        }
    }

    #[inline]
    pub fn fixed<const N: usize>(self) -> [u8; N] {
        self.bytes.try_into().unwrap_or([0; N])
    }

    #[inline]
    fn text(self) -> &'a [u8] {
        self.bytes
            .get(4..self.bytes.len().saturating_sub(1))
            .unwrap_or_default()
    }
}

/// The nearest double to an IEEE 754 decimal128 in its binary integer encoding.
fn decimal(bits: u128) -> f64 {
    const EXPONENT_BIAS: i32 = 6176;
    let magnitude = match bits >> 122 & 0x1f {
        0x1f => f64::NAN,
        0x1e => f64::INFINITY,
        // A coefficient that is too large to be canonical counts as zero.
        0x18.. => 0.0,
        _ => {
            let exponent = (bits >> 113 & 0x3fff) as i32 - EXPONENT_BIAS;
            let coefficient = (bits & ((1 << 113) - 1)) as f64;
            let scale = 10f64.powi(exponent.abs().min(f64::MAX_10_EXP));
            if exponent < 0 {
                coefficient / scale
            } else {
                coefficient * scale
            }
        }
    };
    if bits >> 127 == 1 {
        -magnitude
    } else {
        magnitude
    }
}
