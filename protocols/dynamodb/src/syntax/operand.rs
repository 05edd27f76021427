//! Paths, values and function calls.

use std::borrow::Cow;

use super::Dialect;
use super::lexer::{Token, unquote};
use super::parser::Parser;
use super::tree::{Function, Id, Term, Test};
use super::value::{Type, Value};
use crate::error::Result;

pub const FUNCTIONS: [(&str, Term); 12] = [
    ("begins_with", Term::Test(Test::BeginsWith)),
    ("attribute_exists", Term::Test(Test::Exists)),
    ("attribute_not_exists", Term::Test(Test::NotExists)),
    ("attribute_type", Term::Test(Test::HasType)),
    ("contains", Term::Test(Test::Contains)),
    ("exists", Term::Test(Test::Exists)),
    ("missing", Term::Test(Test::NotExists)),
    ("size", Term::Call(Function::Size)),
    ("if_not_exists", Term::Call(Function::IfNotExists)),
    ("list_append", Term::Call(Function::ListAppend)),
    ("set_add", Term::Call(Function::SetAdd)),
    ("set_delete", Term::Call(Function::SetDelete)),
];

pub const CONSTANTS: [(&str, (Type, &str)); 3] = [
    ("TRUE", (Type::Bool, "true")),
    ("FALSE", (Type::Bool, "false")),
    ("NULL", (Type::Null, "")),
];

impl<'a> Parser<'a, '_> {
    pub fn operand(&mut self) -> Result<Id> {
        let start = self.tree.start();
        let first = self.nested(Self::term)?;
        if !(self.sees("+") || self.sees("-")) {
            return Ok(first);
        }
        while self.eat("+")? || self.eat("-")? {
            self.nested(Self::term)?;
        }
        Ok(self.tree.close(start, Term::Call(Function::Arithmetic)))
    }

    /// Parentheses nest deepest, so their stack frame is kept small.
    fn term(&mut self) -> Result<Id> {
        if !self.eat("(")? {
            return self.atom();
        }
        let inner = self.condition()?;
        self.expect(")").map(|()| inner)
    }

    fn atom(&mut self) -> Result<Id> {
        if let Some(value) = self.value()? {
            return Ok(self.tree.leaf(Term::Value(value)));
        }
        if let Some(kind) =
            self.eat_one_of(&[("[", Type::List), ("{", Type::Map), ("<", Type::Set)])?
        {
            return self.collection(kind);
        }
        let bare = matches!(self.token, Token::Word(_));
        let name = self.name()?;
        if bare && self.sees("(") {
            self.call(&name)
        } else {
            self.path_from(name)
        }
    }

    fn value(&mut self) -> Result<Option<Value<'a>>> {
        if let Some((kind, text)) = self.eat_one_of(&CONSTANTS)? {
            return Ok(Some(Value::fixed(kind, text)));
        }
        let value = match self.token {
            Token::ValuePlaceholder(placeholder) => {
                let bound = self
                    .bindings
                    .values
                    .and_then(|values| values.get(placeholder));
                Value::read(bound.ok_or(self.expected("a value from ExpressionAttributeValues"))?)?
            }
            Token::Symbol("?") if self.dialect == Dialect::Pattern => {
                Value::fixed(Type::Hole, "<any>")
            }
            Token::Symbol("?") if self.dialect == Dialect::Statement => {
                let bound = self
                    .bindings
                    .values
                    .and_then(|values| values.entry(self.parameters_used));
                self.parameters_used += 1;
                Value::read(bound.ok_or(self.expected("no more ? than Parameters"))?)?
            }
            Token::Hole(text) => Value::fixed(Type::Hole, text),
            Token::Text(token) => Value::inline(Type::String, unquote(token)),
            Token::Number(digits) => Value::inline(Type::Number, digits),
            Token::Symbol(sign @ ("-" | "+")) => Value::inline(Type::Number, self.signed(sign)?),
            _ => return Ok(None),
        };
        self.advance()?;
        Ok(Some(value))
    }

    fn signed(&mut self, sign: &str) -> Result<Cow<'a, str>> {
        self.advance()?;
        match self.token {
            Token::Number(digits) if sign == "-" => Ok(format!("-{digits}").into()),
            Token::Number(digits) => Ok(digits.into()),
            _ => Err(self.expected("a number")),
        }
    }

    fn call(&mut self, name: &str) -> Result<Id> {
        let known = FUNCTIONS
            .into_iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name));
        let (_, term) = known.ok_or(self.expected("one of DynamoDB's functions"))?;
        let start = self.tree.start();
        self.expect("(")?;
        self.list(Self::operand)?;
        self.expect(")")?;
        Ok(self.tree.close(start, term))
    }

    /// Reads on from the first bracket of `[...]`, `{...}` or `<<...>>`.
    fn collection(&mut self, kind: Type) -> Result<Id> {
        let start = self.tree.start();
        if kind == Type::Set {
            self.expect("<")?;
            self.list(Self::operand)?;
            self.expect(">")?;
            self.expect(">")?;
        } else {
            let close = if kind == Type::Map { "}" } else { "]" };
            if !self.sees(close) {
                self.list(if kind == Type::Map {
                    Self::entry
                } else {
                    Self::operand
                })?;
            }
            self.expect(close)?;
        }
        Ok(self.tree.close(start, Term::Collection(kind)))
    }

    fn entry(&mut self) -> Result<Id> {
        let name = match self.value()? {
            Some(value) => value.text,
            None => self.name()?,
        };
        self.expect(":")?;
        let start = self.tree.start();
        self.operand()?;
        Ok(self.tree.close(start, Term::Entry(name)))
    }
}
