//! Values, and the types that stand for them in a shape.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A value in a request, borrowed from its bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    /// Not always UTF-8: servers accept more.
    Text(&'a [u8]),
    /// Any other type. The bytes tell two values apart; they may be empty where nobody asks.
    Other(Type, &'a [u8]),
}

impl Value<'_> {
    #[inline]
    pub fn kind(&self) -> Type {
        match self {
            Self::Null => Type::Null,
            Self::Bool(_) => Type::Bool,
            Self::Integer(_) | Self::Float(_) => Type::Number,
            Self::Text(_) => Type::String,
            Self::Other(kind, _) => *kind,
        }
    }
}

/// The type of a value, as a pattern writes it between angle brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    String,
    Number,
    Bool,
    Date,
    Timestamp,
    ObjectId,
    Uuid,
    Binary,
    Document,
    Array,
    Set,
    Regex,
    MinKey,
    MaxKey,
    Code,
    /// Deprecated and exotic types.
    Other,
    Null,
}

impl Type {
    const NAMES: [(Self, &str); 17] = [
        (Self::String, "string"),
        (Self::Number, "number"),
        (Self::Bool, "bool"),
        (Self::Date, "date"),
        (Self::Timestamp, "timestamp"),
        (Self::ObjectId, "objectId"),
        (Self::Uuid, "uuid"),
        (Self::Binary, "binary"),
        (Self::Document, "document"),
        (Self::Array, "array"),
        (Self::Set, "set"),
        (Self::Regex, "regex"),
        (Self::MinKey, "minKey"),
        (Self::MaxKey, "maxKey"),
        (Self::Code, "code"),
        (Self::Other, "other"),
        (Self::Null, "null"),
    ];
}

/// A set of types. It prints as a pattern's placeholder: `<string|null>`.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[serde(into = "String", try_from = "String")]
pub struct Types(pub(super) u32);

impl Types {
    /// The types in an empty list.
    pub const NONE: Self = Self(0);
    /// Every plain value. A request has this where its language does not type values, as in CQL.
    pub const ANY: Self = Self(((1 << Type::NAMES.len()) - 1) & !Self::of(Type::Regex).0);

    #[inline]
    pub const fn of(kind: Type) -> Self {
        Self(1 << kind as u32)
    }

    #[inline]
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn has(self, kind: Type) -> bool {
        self.covers(Self::of(kind))
    }

    pub fn covers(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }

    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    /// Reads `string|null`, in any letter case. The error is the name that is no type.
    pub fn parse(union: &str) -> Result<Self, &str> {
        union
            .split('|')
            .map(str::trim)
            .try_fold(Self::NONE, |types, name| {
                let (_, named) = Self::named()
                    .find(|(known, _)| known.eq_ignore_ascii_case(name))
                    .ok_or(name)?;
                Ok(types.union(named))
            })
    }

    /// Each word that may stand in a placeholder.
    pub fn named() -> impl Iterator<Item = (&'static str, Self)> {
        let single = Type::NAMES
            .iter()
            .map(|&(kind, name)| (name, Self::of(kind)));
        [("any", Self::ANY)].into_iter().chain(single)
    }
}

impl fmt::Display for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = Self::NONE;
        let mut names = Vec::new();
        for (name, types) in Self::named() {
            if self.covers(types) && !shown.covers(types) {
                shown = shown.union(types);
                names.push(name);
            }
        }
        write!(f, "<{}>", names.join("|"))
    }
}

impl From<Types> for String {
    fn from(types: Types) -> Self {
        types.to_string()
    }
}

impl TryFrom<String> for Types {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.trim_matches(['<', '>']) {
            "" => Ok(Self::NONE),
            union => Self::parse(union).map_err(|name| format!("unknown type `{name}`")),
        }
    }
}
