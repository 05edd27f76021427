//! CQL text to a tree: all of Cassandra 5.0's data statements, and ScyllaDB's additions.
//!
//! A tree holds no values, only their positions. So all texts with the same [`Outline`] have the
//! same tree, and a busy statement is parsed once.

mod command;
mod data;
mod lexer;
mod literal;
mod outline;
mod parser;
mod term;
mod tree;

pub use literal::LiteralKind;
pub use outline::{Literal, Outline};
pub use parser::{Dialect, parse, quote_name};
pub use tree::*;

/// Where a text stops being CQL. It quotes nothing, since the text may hold values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {expected} at byte {offset}")]
pub struct SyntaxError {
    pub offset: usize,
    pub expected: &'static str,
}

impl SyntaxError {
    fn at(offset: usize, expected: &'static str) -> Self {
        Self { offset, expected }
    }
}

#[cfg(test)]
mod tests;
