//! PartiQL statements.

use std::borrow::Cow;

use super::parser::Parser;
use super::tree::{Id, Term};
use crate::error::Result;

pub struct Statement<'a> {
    pub verb: Verb,
    pub table: Cow<'a, str>,
    pub index: Option<Cow<'a, str>>,
    pub condition: Option<Id>,
    /// An `And` of paths, some inside a `Descending`.
    pub order: Option<Id>,
    pub changes: Option<Id>,
    pub item: Option<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Select,
    /// `EXISTS(SELECT ...)`, a transaction's condition check.
    Exists,
    Insert,
    Update,
    Delete,
}

impl Verb {
    pub const ALL: [Self; 5] = [
        Self::Select,
        Self::Exists,
        Self::Insert,
        Self::Update,
        Self::Delete,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Select => "SELECT",
            Self::Exists => "EXISTS",
            Self::Insert => "INSERT",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
        }
    }
}

impl<'a> Parser<'a, '_> {
    pub fn statement(&mut self) -> Result<Statement<'a>> {
        type Rule<'a, 't> = fn(&mut Parser<'a, 't>) -> Result<Statement<'a>>;
        let rules: [(&str, Rule<'a, '_>); 6] = [
            ("SELECT", Self::select),
            ("EXISTS", Self::exists),
            ("INSERT", Self::insert),
            ("UPDATE", Self::update),
            ("FROM", Self::update_from),
            ("DELETE", Self::delete),
        ];
        let rule = self
            .eat_one_of(&rules)?
            .ok_or(self.expected("SELECT, INSERT, UPDATE, DELETE or EXISTS"))?;
        let statement = rule(self)?;
        if self.eat("RETURNING")? {
            self.eat_one_of(&[("ALL", ()), ("MODIFIED", ())])?
                .ok_or(self.expected("ALL or MODIFIED"))?;
            self.eat_one_of(&[("OLD", ()), ("NEW", ())])?
                .ok_or(self.expected("OLD or NEW"))?;
            self.expect("*")?;
        }
        self.eat(";")?;
        Ok(statement)
    }

    fn select(&mut self) -> Result<Statement<'a>> {
        if !self.eat("*")? {
            self.list(Self::path)?;
        }
        self.expect("FROM")?;
        let target = self.target(Verb::Select)?;
        Ok(Statement {
            condition: self.where_clause()?,
            order: self.order_by()?,
            ..target
        })
    }

    fn exists(&mut self) -> Result<Statement<'a>> {
        self.expect("(")?;
        self.expect("SELECT")?;
        let select = self.select()?;
        self.expect(")")?;
        Ok(Statement {
            verb: Verb::Exists,
            ..select
        })
    }

    fn insert(&mut self) -> Result<Statement<'a>> {
        self.expect("INTO")?;
        let target = self.target(Verb::Insert)?;
        self.expect("VALUE")?;
        let item = Some(self.operand()?);
        if self.eat("IF")? {
            self.expect("NOT")?;
            self.expect("EXISTS")?;
        }
        Ok(Statement { item, ..target })
    }

    fn update(&mut self) -> Result<Statement<'a>> {
        let target = self.target(Verb::Update)?;
        Ok(Statement {
            changes: Some(self.changes()?),
            condition: self.where_clause()?,
            ..target
        })
    }

    /// `FROM table WHERE ... SET ...`
    fn update_from(&mut self) -> Result<Statement<'a>> {
        let target = self.target(Verb::Update)?;
        Ok(Statement {
            condition: self.where_clause()?,
            changes: Some(self.changes()?),
            ..target
        })
    }

    fn delete(&mut self) -> Result<Statement<'a>> {
        self.expect("FROM")?;
        let target = self.target(Verb::Delete)?;
        Ok(Statement {
            condition: self.where_clause()?,
            ..target
        })
    }

    fn target(&mut self, verb: Verb) -> Result<Statement<'a>> {
        let table = self.name()?;
        let index = self.eat(".")?.then(|| self.name()).transpose()?;
        Ok(Statement {
            verb,
            table,
            index,
            condition: None,
            order: None,
            changes: None,
            item: None,
        })
    }

    fn where_clause(&mut self) -> Result<Option<Id>> {
        self.eat("WHERE")?.then(|| self.condition()).transpose()
    }

    fn order_by(&mut self) -> Result<Option<Id>> {
        if !self.eat("ORDER")? {
            return Ok(None);
        }
        self.expect("BY")?;
        let start = self.tree.start();
        self.list(|parser| {
            let start = parser.tree.start();
            parser.path()?;
            if parser.eat_one_of(&[("ASC", false), ("DESC", true)])? == Some(true) {
                parser.tree.close(start, Term::Descending);
            }
            Ok(())
        })?;
        Ok(Some(self.tree.close(start, Term::And)))
    }
}
