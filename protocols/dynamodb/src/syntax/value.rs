//! The values that a request compares with or stores.

use std::borrow::Cow;

use crate::error::{Error, Result};
use crate::json::{Cursor, Json};
use crate::size;

#[derive(Clone, Debug, PartialEq)]
pub struct Value<'a> {
    pub kind: Type,
    /// The text of a string, number or boolean.
    pub text: Cow<'a, str>,
    pub origin: Origin<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin<'a> {
    /// Sent beside the text, as this JSON.
    Bound(&'a str),
    /// A string or a number in a statement's text.
    Inline,
    /// A keyword, which cannot carry an injection, or a pattern's hole.
    Fixed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    String,
    Number,
    Binary,
    Bool,
    Null,
    Map,
    List,
    Set,
    /// `<type>` in a pattern. The value's text is the hole as written.
    Hole,
}

impl<'a> Value<'a> {
    /// Reads an attribute value, such as `{"S": "text"}`.
    pub fn read(json: Json<'a>) -> Result<Self> {
        const MALFORMED: Error = Error::Member("an attribute value's one type");
        // Some clients spell out all ten types. The cap bounds the work for each use of a placeholder.
        const MAX_TAGS: usize = 32;
        let mut tagged = json
            .object()
            .filter(|tags| tags.entries().len() <= MAX_TAGS)
            .ok_or(MALFORMED)?
            .entries()
            .filter(|member| !member.is_null());
        let (Some(only), None) = (tagged.next(), tagged.next()) else {
            return Err(MALFORMED);
        };
        let mut text = only.source();
        let kind = match only.name() {
            "S" => Type::String,
            "N" => Type::Number,
            "B" => Type::Binary,
            "BOOL" => {
                let is_true = only.boolean().ok_or(Error::Member("BOOL"))?;
                text = if is_true { "true" } else { "false" };
                Type::Bool
            }
            "NULL" => Type::Null,
            "M" => Type::Map,
            "L" => Type::List,
            "SS" | "NS" | "BS" => Type::Set,
            _ => return Err(MALFORMED),
        };
        Ok(Self {
            kind,
            text: text.into(),
            origin: Origin::Bound(json.source()),
        })
    }

    pub fn inline(kind: Type, text: impl Into<Cow<'a, str>>) -> Self {
        Self {
            kind,
            text: text.into(),
            origin: Origin::Inline,
        }
    }

    pub fn fixed(kind: Type, text: impl Into<Cow<'a, str>>) -> Self {
        Self {
            kind,
            text: text.into(),
            origin: Origin::Fixed,
        }
    }

    /// What it adds to an item's size.
    pub fn size(&self) -> Result<usize> {
        match (self.origin, self.kind) {
            (Origin::Bound(json), _) => size::value(&mut Cursor::new(json.as_bytes())),
            (_, Type::Number) => Ok(size::number(self.text.as_bytes())),
            (_, Type::String) => Ok(self.text.len()),
            _ => Ok(1),
        }
    }
}
