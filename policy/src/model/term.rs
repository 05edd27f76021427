//! The tree that filters, pipelines and sorts are made of.

use serde::{Deserialize, Serialize};

use super::Types;

/// One part of a shape.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Term {
    /// A predicate on a field. The path is empty where the operands say what is tested.
    Test {
        path: String,
        operator: Operator,
        operands: Vec<Term>,
    },
    /// Each of these, in any order.
    All(Vec<Term>),
    /// One of these, in any order. A request may use fewer branches than its pattern.
    Any(Vec<Term>),
    Not(Box<Term>),
    /// These, in this order.
    Sequence(Vec<Term>),
    /// A function, a pipeline stage, or an entry of a document.
    Call {
        name: String,
        arguments: Vec<Term>,
    },
    /// One key of a sort.
    Order {
        path: String,
        descending: bool,
    },
    /// The value of a field.
    Field(String),
    /// A word that is structure and never data, such as the collection that a join reads.
    Name(String),
    Value(Hole),
    /// Any number of values.
    List(Hole),
}

impl Term {
    pub fn children(&self) -> &[Self] {
        match self {
            Self::Test {
                operands: terms, ..
            }
            | Self::Call {
                arguments: terms, ..
            }
            | Self::All(terms)
            | Self::Any(terms)
            | Self::Sequence(terms) => terms,
            Self::Not(term) => std::slice::from_ref(term),
            _ => &[],
        }
    }

    pub fn children_mut(&mut self) -> &mut [Self] {
        match self {
            Self::Test {
                operands: terms, ..
            }
            | Self::Call {
                arguments: terms, ..
            }
            | Self::All(terms)
            | Self::Any(terms)
            | Self::Sequence(terms) => terms,
            Self::Not(term) => std::slice::from_mut(term),
            _ => &mut [],
        }
    }

    /// How many terms this is, itself included.
    pub fn size(&self) -> usize {
        1 + self.children().iter().map(Self::size).sum::<usize>()
    }
}

/// The place of a value, or of a list of values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Hole {
    pub types: Types,
    /// Where [`super::Query::values`] has what was sent. Zero in a canonical shape.
    #[serde(skip)]
    pub slot: u32,
}

/// What a [`Term::Test`] asks of its field.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Operator<Name = String> {
    Eq,
    In,
    Gt,
    Ge,
    Lt,
    Le,
    Between,
    BeginsWith,
    Ne,
    NotIn,
    Exists,
    Missing,
    Contains,
    /// Some element of an array passes the tests in the operand, whose paths start at the element.
    Element,
    /// One that no rule cares about, in the engine's own spelling.
    Other(Name),
}

impl Operator {
    pub(super) const COMMON: [Self; 14] = [
        Self::Eq,
        Self::In,
        Self::Gt,
        Self::Ge,
        Self::Lt,
        Self::Le,
        Self::Between,
        Self::BeginsWith,
        Self::Ne,
        Self::NotIn,
        Self::Exists,
        Self::Missing,
        Self::Contains,
        Self::Element,
    ];
}

impl<Name> Operator<Name> {
    /// A number for each operator, the same for every `Other`: its place in `COMMON`.
    #[inline]
    pub fn code(&self) -> u8 {
        match self {
            Self::Eq => 0,
            Self::In => 1,
            Self::Gt => 2,
            Self::Ge => 3,
            Self::Lt => 4,
            Self::Le => 5,
            Self::Between => 6,
            Self::BeginsWith => 7,
            Self::Ne => 8,
            Self::NotIn => 9,
            Self::Exists => 10,
            Self::Missing => 11,
            Self::Contains => 12,
            Self::Element => 13,
            Self::Other(_) => 14,
        }
    }
}
