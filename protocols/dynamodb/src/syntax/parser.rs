//! The parser's state, and the steps that every part of the grammar takes.

use std::borrow::Cow;

use super::lexer::{Lexer, Token, unquote};
use super::tree::{Id, Term, Tree};
use super::{Bindings, Dialect};
use crate::error::{Error, Result};

/// DynamoDB's 300 operators can join 150 tests, and boto3 puts each join in parentheses.
const MAX_DEPTH: usize = 160;
/// Of a condition, once those parentheses are gone. A shape must be shallow enough to record.
const MAX_CONDITION_DEPTH: u8 = 32;
/// DynamoDB allows a statement 8,192 characters, and an expression 4 KB.
const MAX_BYTES: usize = 32 * 1024;

pub struct Parser<'a, 't> {
    pub tree: &'t mut Tree<'a>,
    pub token: Token<'a>,
    pub dialect: Dialect,
    pub bindings: Bindings<'a>,
    pub parameters_used: usize,
    lexer: Lexer<'a>,
    depth: usize,
}

impl<'a, 't> Parser<'a, 't> {
    /// Reads all of `source` with `rule`.
    pub fn run<T>(
        tree: &'t mut Tree<'a>,
        source: &'a str,
        dialect: Dialect,
        bindings: Bindings<'a>,
        rule: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if source.len() > MAX_BYTES {
            return Err(Error::TooMany(
                MAX_BYTES,
                "bytes in one expression or statement",
            ));
        }
        let mut lexer = Lexer::new(source, dialect);
        let token = lexer.next()?;
        let mut parser = Self {
            tree,
            token,
            dialect,
            bindings,
            parameters_used: 0,
            lexer,
            depth: 0,
        };
        let parsed = rule(&mut parser)?;
        if parser.tree.condition_depth() > MAX_CONDITION_DEPTH {
            Err(Error::TooDeep(MAX_CONDITION_DEPTH.into()))
        } else if parser.token == Token::End {
            Ok(parsed)
        } else {
            Err(parser.expected("the end"))
        }
    }

    pub fn advance(&mut self) -> Result<()> {
        self.token = self.lexer.next()?;
        Ok(())
    }

    /// Whether the next token is this symbol or keyword.
    pub fn sees(&self, text: &str) -> bool {
        matches!(self.token, Token::Word(token) | Token::Symbol(token) if token.eq_ignore_ascii_case(text))
    }

    pub fn eat(&mut self, text: &str) -> Result<bool> {
        let found = self.sees(text);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    /// Steps over one of the keywords or symbols in `table`, and gives its meaning.
    pub fn eat_one_of<T: Copy>(&mut self, table: &[(&str, T)]) -> Result<Option<T>> {
        let found = table.iter().find(|(text, _)| self.sees(text));
        found
            .map(|&(_, meaning)| self.advance().map(|()| meaning))
            .transpose()
    }

    pub fn expect(&mut self, text: &'static str) -> Result<()> {
        if self.eat(text)? {
            Ok(())
        } else {
            Err(self.expected(text))
        }
    }

    pub fn expected(&self, expected: &'static str) -> Error {
        self.lexer.expected(expected)
    }

    /// Reads one or more of `item`, with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<()> {
        loop {
            item(self)?;
            if !self.eat(",")? {
                return Ok(());
            }
        }
    }

    /// Every recursion of the grammar goes through here.
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(Error::TooDeep(MAX_DEPTH));
        }
        self.depth += 1;
        let parsed = rule(self);
        self.depth -= 1;
        parsed
    }

    pub fn name(&mut self) -> Result<Cow<'a, str>> {
        let name = match self.token {
            Token::Word(word) => word.into(),
            Token::QuotedName(token) => unquote(token),
            Token::Symbol("*") if self.dialect == Dialect::Pattern => "*".into(),
            Token::NamePlaceholder(placeholder) => {
                let name = self
                    .bindings
                    .names
                    .and_then(|names| names.get(placeholder)?.string());
                name.ok_or(self.expected("a name from ExpressionAttributeNames"))?
                    .into()
            }
            _ => return Err(self.expected("a name")),
        };
        self.advance()?;
        Ok(name)
    }

    pub fn path(&mut self) -> Result<Id> {
        let first = self.name()?;
        self.path_from(first)
    }

    pub fn path_from(&mut self, first: Cow<'a, str>) -> Result<Id> {
        let start = self.tree.start();
        self.tree.leaf(Term::Name(first));
        loop {
            let name = if self.eat(".")? {
                self.name()?
            } else if self.eat("[")? {
                self.subscript()?
            } else {
                return Ok(self.tree.close(start, Term::Path));
            };
            self.tree.leaf(Term::Name(name));
        }
    }

    fn subscript(&mut self) -> Result<Cow<'a, str>> {
        let name = match self.token {
            Token::Number(index) => index.into(),
            Token::Text(token) => unquote(token),
            Token::Symbol("*") if self.dialect == Dialect::Pattern => "*".into(),
            _ => return Err(self.expected("a list index")),
        };
        self.advance()?;
        self.expect("]")?;
        Ok(name)
    }
}
