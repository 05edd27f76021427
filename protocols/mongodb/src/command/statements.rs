//! Every way of reading or writing documents, as one kind of statement.

use shapegate_policy::Kind;

use super::{Class, Command, Field, Fields};
use crate::bson::{DOUBLE, Document, Element, INT32, INT64};
use crate::{Reading, Unreadable};

/// The server takes no more in one batch.
const MOST_STATEMENTS: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Find,
    Count,
    Distinct,
    Aggregate,
    Insert,
    Update,
    Delete,
}

impl Operation {
    pub const ALL: [Self; 7] = [
        Self::Find,
        Self::Count,
        Self::Distinct,
        Self::Aggregate,
        Self::Insert,
        Self::Update,
        Self::Delete,
    ];

    #[inline]
    pub fn name(self) -> &'static str {
        [
            "find",
            "count",
            "distinct",
            "aggregate",
            "insert",
            "update",
            "delete",
        ][self as usize]
    }

    /// Whether a part of a shape belongs to it. The server never acts on one that does not.
    #[inline]
    pub fn takes(self, part: Field) -> bool {
        match part {
            Field::Filter => !matches!(self, Self::Insert | Self::Aggregate),
            Field::Sort => matches!(self, Self::Find | Self::Update | Self::Delete),
            Field::Pipeline => self == Self::Aggregate,
            Field::Key => self == Self::Distinct,
            _ => self == Self::Update,
        }
    }

    #[inline]
    pub fn kind(self) -> Kind {
        match self {
            Self::Insert => Kind::Insert,
            Self::Update => Kind::Update,
            Self::Delete => Kind::Delete,
            _ => Kind::Read,
        }
    }
}

/// One read, one update, one delete, or any number of inserts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Statement<'s, 'a> {
    pub operation: Operation,
    pub db: &'a [u8],
    /// Absent in an aggregation on a whole database.
    pub collection: Option<&'a [u8]>,
    pub fields: &'s Fields<'a>,
    /// For a write: whether it may change more than one document.
    pub is_multi: bool,
    /// For an insert: the size of the largest document.
    pub inserted_bytes: usize,
}

impl<'a> Command<'a> {
    /// Visits the statements in order. There are none unless [`Class::has_statements`].
    #[inline]
    pub fn statements(&self, mut visit: impl FnMut(Statement<'_, 'a>) -> Reading) -> Reading {
        let is_on_database = matches!(self.verb.class, Class::Aggregate | Class::BulkWrite)
            && matches!(self.subject.kind, INT32 | INT64 | DOUBLE);
        // The server takes a symbol or a UUID there too, which would name a collection unseen.
        let collection = self.subject.string();
        if collection.is_none() && !is_on_database {
            return Err(Unreadable("does not name its collection by a string"));
        }
        let of = |operation| Statement {
            operation,
            db: self.db,
            collection,
            fields: &self.fields,
            is_multi: false,
            inserted_bytes: 0,
        };
        match self.verb.class {
            Class::Find => visit(of(Operation::Find)),
            Class::Count => visit(of(Operation::Count)),
            Class::Distinct => visit(of(Operation::Distinct)),
            Class::Aggregate => visit(of(Operation::Aggregate)),
            Class::FindAndModify
                if self.fields.is_true(Field::Remove) && !self.fields.has(Field::Update) =>
            {
                visit(of(Operation::Delete))
            }
            Class::FindAndModify => visit(of(Operation::Update)),
            Class::Insert => {
                let mut documents = self.batch(Field::Documents, "documents");
                let inserted_bytes = documents.try_fold(0, |largest, document| {
                    Ok(document?.bytes().len().max(largest))
                })?;
                visit(Statement {
                    inserted_bytes,
                    ..of(Operation::Insert)
                })
            }
            Class::Update => each(self.batch(Field::Updates, "updates"), |update| {
                let fields = &Fields::read(update.elements(), Some("q"), Some("u"))?;
                visit(Statement {
                    fields,
                    is_multi: fields.is_true(Field::Multi),
                    ..of(Operation::Update)
                })
            }),
            Class::Delete => each(self.batch(Field::Deletes, "deletes"), |delete| {
                let fields = &Fields::read(delete.elements(), Some("q"), None)?;
                visit(Statement {
                    fields,
                    is_multi: fields.count(Field::Limit) != 1,
                    ..of(Operation::Delete)
                })
            }),
            Class::BulkWrite => self.bulk_statements(visit),
            _ => Ok(()),
        }
    }

    fn bulk_statements(&self, mut visit: impl FnMut(Statement<'_, 'a>) -> Reading) -> Reading {
        let mut namespaces = smallvec::SmallVec::<_, 4>::new();
        each(self.batch(Field::NsInfo, "nsInfo"), |info| {
            namespaces
                .push(namespace(info).ok_or(Unreadable("has an unclear namespace in nsInfo"))?);
            Ok(())
        })?;
        each(self.batch(Field::Ops, "ops"), |op| {
            let mut elements = op.elements();
            let first = elements
                .next()
                .ok_or(Unreadable("has an empty operation"))??;
            let operation = match first.key {
                b"insert" => Operation::Insert,
                b"update" => Operation::Update,
                b"delete" => Operation::Delete,
                _ => {
                    return Err(Unreadable(
                        "has an operation that is no insert, update or delete",
                    ));
                }
            };
            let position = first.number().filter(|at| at.fract() == 0.0 && *at >= 0.0);
            let &(db, collection) = (position.and_then(|at| namespaces.get(at as usize)))
                .ok_or(Unreadable("has an operation outside its nsInfo"))?;
            let fields = &Fields::read(elements, Some("filter"), Some("updateMods"))?;
            let inserted_bytes = fields
                .get(Field::Document)
                .map_or(0, |document| document.bytes.len());
            visit(Statement {
                operation,
                db,
                collection: Some(collection),
                fields,
                is_multi: fields.is_true(Field::Multi),
                inserted_bytes,
            })
        })
    }
}

/// A batch is never empty, so that each request has a query to be judged by.
fn each<'a>(
    batch: impl Iterator<Item = Reading<Document<'a>>>,
    mut visit: impl FnMut(Document<'a>) -> Reading,
) -> Reading {
    let mut count = 0;
    for document in batch {
        count += 1;
        if count > MOST_STATEMENTS {
            return Err(Unreadable("has more than 100,000 statements"));
        }
        visit(document?)?;
    }
    if count == 0 {
        Err(Unreadable("has an empty batch"))
    } else {
        Ok(())
    }
}

fn namespace(info: Document<'_>) -> Option<(&[u8], &[u8])> {
    let mut names = info
        .iter()
        .filter(|element| element.key == b"ns")
        .map(Element::string);
    let name = names.next()?.filter(|_| names.next().is_none())?;
    let dot = name.iter().position(|&byte| byte == b'.')?;
    Some((&name[..dot], &name[dot + 1..]))
}
