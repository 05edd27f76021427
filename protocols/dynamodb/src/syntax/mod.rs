//! One parser for expressions, for PartiQL and for the map's patterns of both.
//!
//! The grammar is the union of the three. That is safe: a text that DynamoDB accepts is read as
//! DynamoDB reads it, and one that it rejects gets DynamoDB's own error.

mod condition;
pub mod legacy;
mod lexer;
mod operand;
mod parser;
mod pinning;
mod statement;
#[cfg(test)]
mod tests;
mod tree;
mod update;
mod value;

pub use condition::COMPARISONS;
pub use operand::{CONSTANTS, FUNCTIONS};
use parser::Parser;
pub use pinning::{could_pin, pinned_values};
pub use statement::{Statement, Verb};
pub use tree::{Expr, Function, Id, Term, Test, Tree};
pub use update::ACTIONS;
pub use value::{Type, Value};

use crate::error::Result;
use crate::json::Json;

/// How a text gives its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// `#name` and `:value`
    Expression,
    /// `?` and literals
    Statement,
    /// `<type>`, `?` and literals
    Pattern,
}

/// What a text's placeholders stand for.
#[derive(Clone, Copy, Default)]
pub struct Bindings<'a> {
    pub names: Option<Json<'a>>,
    /// An expression's object of values, or a statement's array of parameters.
    pub values: Option<Json<'a>>,
}

impl<'a> Tree<'a> {
    pub fn condition(
        &mut self,
        source: &'a str,
        dialect: Dialect,
        bindings: Bindings<'a>,
    ) -> Result<Id> {
        Parser::run(self, source, dialect, bindings, Parser::condition)
    }

    pub fn changes(
        &mut self,
        source: &'a str,
        dialect: Dialect,
        bindings: Bindings<'a>,
    ) -> Result<Id> {
        Parser::run(self, source, dialect, bindings, Parser::changes)
    }

    pub fn statement(
        &mut self,
        source: &'a str,
        dialect: Dialect,
        bindings: Bindings<'a>,
    ) -> Result<Statement<'a>> {
        Parser::run(self, source, dialect, bindings, Parser::statement)
    }
}
