//! Conditions: `NOT` binds tighter than `AND`, and `AND` than `OR`.

use super::lexer::Token;
use super::parser::Parser;
use super::tree::{Id, Start, Term, Test};
use super::value::{Type, Value};
use crate::error::Result;

pub const COMPARISONS: [(&str, Test); 7] = [
    ("=", Test::Equal),
    ("<>", Test::NotEqual),
    ("!=", Test::NotEqual),
    ("<", Test::Less),
    ("<=", Test::LessOrEqual),
    (">", Test::Greater),
    (">=", Test::GreaterOrEqual),
];

impl<'a> Parser<'a, '_> {
    pub fn condition(&mut self) -> Result<Id> {
        self.joined("OR", Term::Or, |parser| {
            parser.joined("AND", Term::And, Self::negation)
        })
    }

    fn joined(
        &mut self,
        keyword: &str,
        term: Term<'a>,
        part: fn(&mut Self) -> Result<Id>,
    ) -> Result<Id> {
        let start = self.tree.start();
        let first = part(self)?;
        if !self.sees(keyword) {
            return Ok(first);
        }
        while self.eat(keyword)? {
            part(self)?;
        }
        Ok(self.tree.close(start, term))
    }

    fn negation(&mut self) -> Result<Id> {
        let start = self.tree.start();
        if !self.eat("NOT")? {
            return self.test();
        }
        self.nested(Self::negation)?;
        Ok(self.tree.close(start, Term::Not))
    }

    fn test(&mut self) -> Result<Id> {
        let start = self.tree.start();
        let subject = self.operand()?;
        self.rest_of_test(start, subject)
    }

    fn rest_of_test(&mut self, start: Start, subject: Id) -> Result<Id> {
        if let Some(test) = self.eat_one_of(&COMPARISONS)? {
            self.operand()?;
            return Ok(self.close_test(start, test, false));
        }
        if self.eat("IS")? {
            return self.type_test(start);
        }
        let negated = self.eat("NOT")?;
        let test = if self.eat("BETWEEN")? {
            self.operand()?;
            self.expect("AND")?;
            self.operand()?;
            Test::Between
        } else if self.eat("IN")? {
            let close = self
                .eat_one_of(&[("(", ")"), ("[", "]")])?
                .ok_or(self.expected("a list"))?;
            self.list(Self::operand)?;
            self.expect(close)?;
            Test::In
        } else if negated {
            return Err(self.expected("BETWEEN or IN"));
        } else {
            return Ok(subject);
        };
        Ok(self.close_test(start, test, negated))
    }

    fn type_test(&mut self, start: Start) -> Result<Id> {
        let negated = self.eat("NOT")?;
        if self.eat("MISSING")? {
            return Ok(self.close_test(
                start,
                if negated {
                    Test::Exists
                } else {
                    Test::NotExists
                },
                false,
            ));
        }
        let Token::Word(name) = self.token else {
            return Err(self.expected("a type"));
        };
        self.advance()?;
        let name = Value::fixed(Type::String, name.to_ascii_uppercase());
        self.tree.leaf(Term::Value(name));
        Ok(self.close_test(start, Test::HasType, negated))
    }

    fn close_test(&mut self, start: Start, test: Test, negated: bool) -> Id {
        let test = self.tree.close(start, Term::Test(test));
        if negated {
            self.tree.close(start, Term::Not)
        } else {
            test
        }
    }
}
