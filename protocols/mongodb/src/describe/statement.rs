//! The parts of a statement: its filter, its pipeline, its sort and its limit.

use shapegate_policy::{Clause, Flags, Kind, Traits};

use super::Walker;
use crate::bson::{Document, Element, NULL};
use crate::command::{Command, Field, Operation, Statement};
use crate::{Reading, Unreadable};

/// What a statement is for, where its command does not say.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Plain,
    Insert,
    Tail,
    /// The pipeline that `countDocuments` sends.
    Count,
    Watch,
    /// A pipeline that reads metadata, as drivers send.
    Metadata,
}

impl Purpose {
    #[inline]
    pub fn of(statement: Statement<'_, '_>) -> Self {
        match Self::by_form(statement) {
            // On connecting, mongosh counts these to learn whether the server is a local Atlas.
            Self::Count
                if statement.db == b"admin" && statement.collection == Some(b"atlascli") =>
            {
                Self::Metadata
            }
            purpose => purpose,
        }
    }

    #[inline]
    fn by_form(statement: Statement<'_, '_>) -> Self {
        match statement.operation {
            Operation::Insert => Self::Insert,
            Operation::Find if statement.fields.is_true(Field::Tailable) => Self::Tail,
            Operation::Aggregate => statement
                .fields
                .get(Field::Pipeline)
                .and_then(Element::nested)
                .map_or(Self::Plain, Self::of_pipeline),
            _ => Self::Plain,
        }
    }

    #[inline]
    pub fn name(self, statement: Statement<'_, '_>) -> &'static str {
        match self {
            Self::Count => "count",
            Self::Watch => "watch",
            _ => statement.operation.name(),
        }
    }

    #[inline]
    pub fn kind(self, statement: Statement<'_, '_>) -> Kind {
        if self == Self::Metadata {
            Kind::Upkeep
        } else {
            statement.operation.kind()
        }
    }

    pub fn has_plan(self) -> bool {
        matches!(self, Self::Plain | Self::Count)
    }

    pub fn is_tailing(self) -> bool {
        matches!(self, Self::Tail | Self::Watch)
    }

    fn of_pipeline(pipeline: Document<'_>) -> Self {
        let mut stages = pipeline.iter().map(only_child).peekable();
        let mut take = |name: &[u8]| {
            stages
                .next_if(|stage| stage.is_some_and(|stage| stage.key == name))
                .flatten()
        };
        if take(b"$changeStream").is_some() {
            return Self::Watch;
        }
        let purpose = if [&b"$collStats"[..], b"$indexStats", b"$listSearchIndexes"]
            .into_iter()
            .any(|name| take(name).is_some())
        {
            Self::Metadata
        } else {
            let is_matched = take(b"$match").is_some();
            let _ = (take(b"$skip"), take(b"$limit"));
            if is_matched && take(b"$group").is_some_and(is_count) {
                Self::Count
            } else {
                Self::Plain
            }
        };
        if stages.next().is_none() {
            purpose
        } else {
            Self::Plain
        }
    }
}

fn only_child(element: Element<'_>) -> Option<Element<'_>> {
    let mut children = element.document()?.elements();
    children.next()?.ok().filter(|_| children.next().is_none())
}

/// `{_id: 1, n: {$sum: 1}}`, which the drivers' specification prescribes.
fn is_count(group: Element<'_>) -> bool {
    let is_one =
        |element: Element<'_>, key: &[u8]| element.key == key && element.number() == Some(1.0);
    let mut fields = group.document().unwrap_or(Document::EMPTY).iter();
    fields.next().is_some_and(|id| is_one(id, b"_id"))
        && fields
            .next()
            .filter(|n| n.key == b"n")
            .and_then(only_child)
            .is_some_and(|sum| is_one(sum, b"$sum"))
        && fields.next().is_none()
}

impl<'a> Walker<'_, 'a> {
    #[inline]
    pub(super) fn statement(&mut self, statement: Statement<'_, 'a>, purpose: Purpose) -> Reading {
        let Statement {
            operation,
            fields,
            is_multi,
            ..
        } = statement;
        let own = |field| fields.get(field).filter(|_| operation.takes(field));
        let part = |field| match own(field) {
            Some(element) if element.kind != NULL => element.nested().map(Some).ok_or(Unreadable(
                "has a filter, sort or pipeline that is no document",
            )),
            _ => Ok(None),
        };
        if fields.has_javascript {
            self.query.mark(Traits::JAVASCRIPT);
        }
        if let Some(filter) = part(Field::Filter)? {
            self.filter_clause(filter)?;
        }
        if let Some(sort) = part(Field::Sort)? {
            self.query.open_clause(Clause::Sort);
            self.sort(sort, 0)?;
            self.query.close();
        }
        let mut is_limited = fields.count(Field::Limit) > 0 || fields.is_true(Field::SingleBatch);
        if let Some(pipeline) = part(Field::Pipeline)? {
            is_limited = self.pipeline_clause(pipeline, purpose)?;
        }
        if let Some(key) = own(Field::Key).and_then(Element::string) {
            self.query.open_clause(Clause::Key).field(key).close();
        }
        self.query.facts.item_bytes = statement.inserted_bytes as u64;
        if let Some(update) = own(Field::Update) {
            self.update(update)?;
        }

        let is_unlimited = match operation {
            Operation::Find | Operation::Distinct | Operation::Aggregate => {
                purpose == Purpose::Plain && !is_limited
            }
            _ => is_multi,
        };
        self.query.facts.flags.set(Flags::UNLIMITED, is_unlimited);
        if operation == Operation::Delete && is_multi && self.tests == 0 {
            self.query.mark(Traits::DESTRUCTIVE).facts.cause =
                "has no filter, so it removes every document";
        }

        self.classes
            .extend_from_slice(&[operation as u8, is_multi.into()]);
        self.limit_class(fields.count(Field::Skip), fields.count(Field::Limit));
        for option in [Field::Hint, Field::Collation]
            .into_iter()
            .filter_map(|field| fields.get(field))
        {
            self.exact_class(option);
        }
        for bound in [Field::Min, Field::Max]
            .into_iter()
            .filter_map(|field| fields.get(field))
        {
            self.member_classes(bound);
        }
        Ok(())
    }

    /// What a command says for all of its statements.
    #[inline]
    pub(super) fn command_options(&mut self, command: &Command<'a>) {
        if command.fields.has_javascript {
            self.query.mark(Traits::JAVASCRIPT);
        }
        if let Some(variables) = command.fields.get(Field::Let) {
            self.member_classes(variables);
        }
        self.classes
            .push(command.fields.is_true(Field::ApiStrict).into());
    }

    #[inline]
    fn filter_clause(&mut self, filter: Document<'a>) -> Reading {
        self.query.open_clause(Clause::Filter);
        self.filter(filter, 0)?;
        self.query.close();
        Ok(())
    }

    /// Returns whether a stage limits the result.
    fn pipeline_clause(&mut self, pipeline: Document<'a>, purpose: Purpose) -> Reading<bool> {
        if purpose != Purpose::Count {
            self.query.open_clause(Clause::Pipeline);
            let is_limited = self.pipeline(pipeline, 0)?;
            self.query.close();
            return Ok(is_limited);
        }
        let stage = |name: &[u8]| {
            pipeline
                .iter()
                .filter_map(only_child)
                .find(|stage| stage.key == name)
        };
        let count = |name| stage(name).and_then(Element::count).unwrap_or_default();
        self.limit_class(count(b"$skip"), count(b"$limit"));
        self.filter_clause(
            stage(b"$match")
                .and_then(Element::nested)
                .unwrap_or(Document::EMPTY),
        )?;
        Ok(true)
    }

    pub(super) fn sort(&mut self, sort: Document<'a>, depth: usize) -> Reading {
        for key in sort.elements() {
            let key = key?;
            match key.number() {
                Some(direction) => _ = self.query.order(key.key, direction < 0.0),
                None => self.entry(key, depth, false)?,
            }
        }
        Ok(())
    }
}
