//! What a pattern accepts where a value goes: types, literals and templates.

use super::template::{Template, next_hole, parse_types};
use crate::{Mistake, Type, Types, Value};

/// What one hole accepts. For a list, each item must be accepted by one of the alternatives.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Placeholder {
    /// Types whose every value is accepted.
    open: Types,
    literals: Vec<Literal>,
}

#[derive(Debug, PartialEq)]
enum Literal {
    /// A boolean or a number.
    Scalar(Value<'static>),
    /// A string, or the source of a regex.
    Text(Type, Template),
    Bytes(Type, Vec<u8>),
}

/// The steps of specificity. Each outweighs any likely sum of those below it.
const LITERAL: u64 = 1 << 48;
const TEMPLATE_BYTE: u64 = 1 << 28;
const TYPE: u64 = 1 << 12;

impl Placeholder {
    /// Reads what a pattern wrote for one hole.
    pub fn parse<'a>(values: impl Iterator<Item = Value<'a>>) -> Result<Self, Mistake> {
        let mut placeholder = Self::default();
        for value in values {
            let open = match value {
                Value::Text(text) | Value::Other(Type::Regex, text) => {
                    placeholder.add_text(value.kind(), &String::from_utf8_lossy(text))?
                }
                Value::Bool(value) => placeholder.add(Literal::Scalar(Value::Bool(value))),
                Value::Integer(value) => placeholder.add(Literal::Scalar(Value::Integer(value))),
                Value::Float(value) => placeholder.add(Literal::Scalar(Value::Float(value))),
                Value::Null | Value::Other(Type::Document | Type::Array | Type::Set, _) => {
                    Types::of(value.kind())
                }
                Value::Other(kind, bytes) => placeholder.add(Literal::Bytes(kind, bytes.to_vec())),
            };
            placeholder.open = placeholder.open.union(open);
        }
        Ok(placeholder)
    }

    pub fn has_literals(&self) -> bool {
        !self.literals.is_empty()
    }

    /// Whether some values of these types would be accepted.
    pub fn accepts_types(&self, types: Types) -> bool {
        let kinds = self
            .literals
            .iter()
            .map(|literal| Types::of(literal.kind()));
        types == Types::ANY || kinds.fold(self.open, Types::union).covers(types)
    }

    #[inline]
    pub fn accepts(&self, value: Value<'_>) -> bool {
        self.literals.is_empty()
            || self.open.has(value.kind())
            || self.literals.iter().any(|literal| literal.accepts(value))
    }

    /// Whether a single value stands for a whole list too, as `<array>` and `<any>` do.
    pub fn accepts_list_of(&self, types: Types) -> bool {
        self.open.has(Type::Array) && Types::ANY.covers(types)
    }

    /// The text that every accepted value starts with.
    pub fn prefix(&self) -> &[u8] {
        match &self.literals[..] {
            [Literal::Text(Type::String, text)] if self.open == Types::NONE => text.prefix(),
            _ => &[],
        }
    }

    /// The whole number that is the only accepted value.
    pub fn integer(&self) -> Option<i64> {
        match self.literals[..] {
            [Literal::Scalar(Value::Integer(only))] if self.open == Types::NONE => Some(only),
            _ => None,
        }
    }

    /// A literal beats a template, a longer template a shorter, then a type, a union, `<any>`.
    pub fn specificity(&self) -> u64 {
        if self.open != Types::NONE {
            return TYPE * u64::from(32 - self.open.count());
        }
        let of_literal = |literal: &Literal| match literal {
            Literal::Text(_, text) if text.has_holes() => TEMPLATE_BYTE * text.weight() as u64,
            _ => LITERAL,
        };
        self.literals
            .iter()
            .map(of_literal)
            .min()
            .unwrap_or(LITERAL)
    }

    /// Returns the types that the text opens up, if it is a bare placeholder.
    fn add_text(&mut self, kind: Type, text: &str) -> Result<Types, Mistake> {
        match next_hole(text) {
            // In `$regex: <string>`, the string is the source of any regex.
            Some(("", union, "")) if kind == Type::Regex => {
                parse_types(union).map(|_| Types::of(kind))
            }
            Some(("", union, "")) => parse_types(union),
            _ => Ok(self.add(Literal::Text(kind, Template::parse(text)?))),
        }
    }

    fn add(&mut self, literal: Literal) -> Types {
        self.literals.push(literal);
        Types::NONE
    }
}

impl Literal {
    fn kind(&self) -> Type {
        match self {
            Self::Scalar(value) => value.kind(),
            Self::Text(kind, _) | Self::Bytes(kind, _) => *kind,
        }
    }

    fn accepts(&self, value: Value<'_>) -> bool {
        match (self, value) {
            (Self::Scalar(Value::Integer(whole)), Value::Float(real)) => *whole as f64 == real,
            (Self::Scalar(Value::Float(real)), Value::Integer(whole)) => whole as f64 == *real,
            (Self::Scalar(literal), value) => *literal == value,
            (Self::Text(kind, template), Value::Text(text) | Value::Other(_, text)) => {
                *kind == value.kind() && template.matches(text)
            }
            (Self::Bytes(kind, literal), value) => Value::Other(*kind, literal) == value,
            (Self::Text(..), _) => false,
        }
    }
}
