//! A query without its values.

use std::collections::BTreeMap;
use std::fmt;

use bitflags::bitflags;
use ring::digest;
use serde::{Deserialize, Serialize};

use super::Term;

/// A query without its values.
///
/// As decoded from a [`super::Query`] it is in the order that the client wrote, with real field
/// names. Only its canonical form, from [`super::FieldNames::canonical`], may be shown or stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shape {
    pub engine: String,
    pub kind: Kind,
    /// In the engine's words: `find`, `SELECT`, `GetItem`.
    pub operation: String,
    pub resource: String,
    /// The index that the request names as its target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub index: Option<String>,
    #[serde(default, skip_serializing_if = "Traits::is_empty")]
    pub traits: Traits,
    /// Those that are not empty.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub clauses: BTreeMap<Clause, Term>,
}

impl Shape {
    /// The terms of a clause; none if it is absent.
    pub fn terms(&self, clause: Clause) -> &[Term] {
        self.clauses.get(&clause).map_or(&[], Term::children)
    }

    /// Eight hex digits to show a canonical shape by, the same in every process.
    pub fn id(&self) -> String {
        let text = serde_json::to_vec(self).unwrap_or_default();
        let hash = digest::digest(&digest::SHA256, &text);
        hash.as_ref()[..4]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect()
    }

    /// How many terms it has.
    pub fn size(&self) -> usize {
        self.clauses.values().map(Term::size).sum()
    }
}

/// Names the query in a sentence: "find on shop.orders".
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.operation.as_str(), self.resource.as_str()) {
            ("", _) => f.write_str("the request"),
            (operation, "") => f.write_str(operation),
            (operation, resource) => write!(f, "{operation} on {resource}"),
        }
    }
}

/// What a query does.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Needs no pattern: handshakes, sessions, drivers' metadata reads, DDL that only adds.
    Upkeep,
    Read,
    Insert,
    Update,
    Delete,
    /// Any other command. It needs a pattern, as reads and writes do.
    #[default]
    Admin,
}

impl Kind {
    pub(super) const ALL: [Self; 6] = [
        Self::Upkeep,
        Self::Read,
        Self::Insert,
        Self::Update,
        Self::Delete,
        Self::Admin,
    ];
}

/// A part of a query that holds terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Clause {
    /// The predicates that choose the rows: a filter, a `WHERE`, a key condition.
    Filter,
    Pipeline,
    /// What the operation is aimed at: the key of an item that is put, the field of a `distinct`.
    Key,
    Sort,
    /// Predicates that are applied after the read: DynamoDB's `FilterExpression`.
    Refinement,
    /// What must hold for a write to happen.
    Condition,
}

impl Clause {
    pub const ALL: [Self; 6] = [
        Self::Filter,
        Self::Pipeline,
        Self::Key,
        Self::Sort,
        Self::Refinement,
        Self::Condition,
    ];

    /// The others identify a pattern only where the pattern gives them.
    pub fn always_identifies(self) -> bool {
        matches!(self, Self::Filter | Self::Pipeline)
    }

    pub fn is_ordered(self) -> bool {
        matches!(self, Self::Pipeline | Self::Sort)
    }
}

bitflags! {
    /// Facts that make a different shape, though no pattern is told apart by them.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
    #[derive(Serialize, Deserialize)]
    #[serde(transparent)]
    pub struct Traits: u8 {
        const UNREADABLE = 1;
        const JAVASCRIPT = 1 << 1;
        const DESTRUCTIVE = 1 << 2;
        const ALLOW_FILTERING = 1 << 3;
        /// Operators stand in statement text, so a value cannot turn into one.
        const FIXED_OPERATORS = 1 << 4;
    }
}
