//! The bytes that a [`super::Query`] writes its shape in, and the way back to a tree.
//!
//! A spelling is the kind, the traits, the count of resource parts, the operation, those parts,
//! and then terms in prefix order. Text has a four-byte length. It never leaves the process.

use super::{Clause, Hole, Kind, Operator, Shape, Term, Traits, Types};

pub(super) const KIND: usize = 0;
pub(super) const TRAITS: usize = 1;

#[derive(Clone, Copy)]
pub(super) enum Tag {
    Close,
    Index,
    Clause,
    Test,
    All,
    Any,
    Not,
    Sequence,
    Call,
    Ascending,
    Descending,
    Field,
    Name,
    Value,
    List,
}

const TAGS: [Tag; 15] = [
    Tag::Close,
    Tag::Index,
    Tag::Clause,
    Tag::Test,
    Tag::All,
    Tag::Any,
    Tag::Not,
    Tag::Sequence,
    Tag::Call,
    Tag::Ascending,
    Tag::Descending,
    Tag::Field,
    Tag::Name,
    Tag::Value,
    Tag::List,
];

pub(super) fn decode(spelling: &[u8], engine: &str) -> Shape {
    let mut reader = Reader {
        rest: spelling,
        slots: 0,
        shape: Shape::default(),
    };
    reader.shape.engine = engine.to_owned();
    reader.shape.kind = Kind::ALL[usize::from(reader.byte())];
    reader.shape.traits = Traits::from_bits_retain(reader.byte());
    let parts = reader.byte();
    reader.shape.operation = reader.text();
    reader.shape.resource = (0..parts)
        .map(|_| reader.text())
        .collect::<Vec<_>>()
        .join(".");
    while !reader.rest.is_empty() {
        reader.terms();
    }
    reader.shape
}

struct Reader<'a> {
    rest: &'a [u8],
    slots: u32,
    shape: Shape,
}

impl Reader<'_> {
    /// Reads up to the next `Close`. The end of the bytes closes whatever is still open.
    fn terms(&mut self) -> Vec<Term> {
        let mut terms = Vec::new();
        loop {
            let term = match TAGS[usize::from(self.byte())] {
                Tag::Close => return terms,
                Tag::Index => {
                    self.shape.index = Some(self.text());
                    continue;
                }
                Tag::Clause => {
                    self.clause();
                    continue;
                }
                Tag::Test => {
                    let common = Operator::COMMON.get(usize::from(self.byte())).cloned();
                    let operator = common.unwrap_or_else(|| Operator::Other(self.text()));
                    Term::Test {
                        operator,
                        path: self.text(),
                        operands: self.terms(),
                    }
                }
                Tag::All => all(self.terms()),
                Tag::Any => Term::Any(self.terms()),
                Tag::Not => Term::Not(Box::new(all(self.terms()))),
                Tag::Sequence => Term::Sequence(self.terms()),
                Tag::Call => Term::Call {
                    name: self.text(),
                    arguments: self.terms(),
                },
                Tag::Ascending => Term::Order {
                    path: self.text(),
                    descending: false,
                },
                Tag::Descending => Term::Order {
                    path: self.text(),
                    descending: true,
                },
                Tag::Field => Term::Field(self.text()),
                Tag::Name => Term::Name(self.text()),
                Tag::Value => Term::Value(self.hole()),
                Tag::List => Term::List(self.hole()),
            };
            terms.push(term);
        }
    }

    fn clause(&mut self) {
        let clause = Clause::ALL[usize::from(self.byte())];
        let mut terms = match self.shape.clauses.remove(&clause) {
            Some(Term::All(earlier) | Term::Sequence(earlier)) => earlier,
            _ => Vec::new(),
        };
        terms.extend(self.terms());
        let term = if clause.is_ordered() {
            Term::Sequence(terms)
        } else {
            all(terms)
        };
        if !term.children().is_empty() {
            self.shape.clauses.insert(clause, term);
        }
    }

    fn hole(&mut self) -> Hole {
        self.slots += 1;
        Hole {
            types: Types(self.number()),
            slot: self.slots - 1,
        }
    }

    fn text(&mut self) -> String {
        let length = self.number() as usize;
        String::from_utf8_lossy(self.rest.split_off(..length).unwrap_or_default()).into_owned()
    }

    fn number(&mut self) -> u32 {
        u32::from_le_bytes([self.byte(), self.byte(), self.byte(), self.byte()])
    }

    fn byte(&mut self) -> u8 {
        self.rest
            .split_off_first()
            .copied()
            .unwrap_or(Tag::Close as u8)
    }
}

/// Joins terms by "and". How a client nests its "and"s means nothing.
fn all(terms: Vec<Term>) -> Term {
    let mut flat = Vec::with_capacity(terms.len());
    for term in terms {
        match term {
            Term::All(inner) => flat.extend(inner),
            other => flat.push(other),
        }
    }
    Term::All(flat)
}
