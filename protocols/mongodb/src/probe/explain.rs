//! The `explain` of a statement.

use crate::bson::{DOCUMENT, Document, Element, Writer};
use crate::command::{Command, Field, Operation, Statement};
use crate::describe::near;
use crate::plan::{Context, bounds};
use crate::wire;

/// Planning runs trials of the candidate indexes. This ends them before the probe's deadline.
const MAX_TIME_MS: i32 = 1500;

/// These choose the member and the API, and count only outside the explained command.
const OUTSIDE: &[&[u8]] = &[
    b"$readPreference",
    b"apiVersion",
    b"apiStrict",
    b"apiDeprecationErrors",
];
/// A probe is no part of the client's session or transaction, and takes none of its options.
#[rustfmt::skip]
const DROPPED: &[&[u8]] = &[
    b"$db", b"lsid", b"txnNumber", b"autocommit", b"startTransaction", b"recoveryToken", b"readConcern",
    b"writeConcern", b"$clusterTime", b"maxTimeMS", b"explain", b"comment",
];

/// What every probe of one statement takes from its command.
pub(crate) struct Origin {
    pub db: Vec<u8>,
    /// A document of the fields that go outside.
    outside: Vec<u8>,
    /// A document of its `let` and its `collation`, which hold for its joins too.
    inherited: Vec<u8>,
}

impl Origin {
    pub fn of(command: &Command<'_>, db: &[u8]) -> Self {
        let outside = command
            .envelope
            .iter()
            .filter(|element| OUTSIDE.contains(&element.key));
        let inherited = [Field::Let, Field::Collation]
            .into_iter()
            .filter_map(|field| command.fields.get(field));
        Self {
            db: db.to_vec(),
            outside: Writer::build(|document| _ = document.copy_all(outside)),
            inherited: Writer::build(|document| _ = document.copy_all(inherited)),
        }
    }

    pub fn variables(&self) -> impl Iterator<Item = Element<'_>> {
        let variables = elements(&self.inherited).find(|option| option.key == b"let");
        variables
            .and_then(Element::nested)
            .into_iter()
            .flat_map(Document::iter)
    }

    pub fn collation(&self) -> Option<Element<'_>> {
        elements(&self.inherited).find(|option| option.key == b"collation")
    }

    pub fn explain(&self, db: &[u8], command: impl FnOnce(&mut Writer)) -> Vec<u8> {
        self.request(db, |body| {
            _ = body
                .document("explain", command)
                .text("verbosity", "queryPlanner")
        })
    }

    pub fn list_indexes(&self, collection: &str) -> Vec<u8> {
        self.request(&self.db, |body| _ = body.text("listIndexes", collection))
    }

    fn request(&self, db: &[u8], command: impl FnOnce(&mut Writer)) -> Vec<u8> {
        wire::request(&Writer::build(|body| {
            command(body);
            body.int("maxTimeMS", MAX_TIME_MS)
                .copy_all(elements(&self.outside))
                .text("$db", db);
        }))
    }
}

/// The probe of a statement, and for a write a second one to fall back on.
///
/// A write is explained as the `find` of its documents. That never waits behind DDL that the
/// client's own transaction holds up, and on mongos it shows the real plan, not a placeholder.
pub(super) fn probes(
    origin: &Origin,
    command: &Command<'_>,
    statement: Statement<'_, '_>,
) -> (Vec<u8>, Option<Vec<u8>>) {
    let Statement {
        operation,
        fields,
        is_multi,
        db,
        ..
    } = statement;
    if !matches!(operation, Operation::Update | Operation::Delete) {
        return (origin.explain(db, |inner| copy_read(command, inner)), None);
    }
    let collection = statement.collection.unwrap_or_default();
    let filter = fields
        .get(Field::Filter)
        .and_then(Element::nested)
        .unwrap_or(Document::EMPTY)
        .bytes();
    let options = || {
        [Field::Hint, Field::Collation]
            .into_iter()
            .filter_map(|field| fields.get(field))
    };
    let variables = command.fields.get(Field::Let);

    let as_find = origin.explain(db, |find| {
        find.text("find", collection)
            .raw(DOCUMENT, "filter", filter)
            .int("limit", (!is_multi).into());
        find.copy_all(options().chain(fields.get(Field::Sort)).chain(variables));
    });
    let as_write = origin.explain(db, |write| {
        let batch = format!("{}s", operation.name());
        write
            .text(operation.name(), collection)
            .copy_all(variables)
            .array(batch, [()], |batch, key, ()| {
                batch.document(key, |one| {
                    one.raw(DOCUMENT, "q", filter).copy_all(options());
                    match fields.get(Field::Update) {
                        Some(_) => one
                            .json("u", &serde_json::json!({ "$set": {} }))
                            .bool("multi", is_multi),
                        None => one.int("limit", (!is_multi).into()),
                    };
                });
            });
    });
    (as_find, Some(as_write))
}

/// The explain that runs a read, to learn what it examines.
pub(crate) fn sample(command: &Command<'_>) -> Vec<u8> {
    Origin::of(command, command.db).request(command.db, |body| {
        body.document("explain", |inner| copy_read(command, inner))
            .text("verbosity", "executionStats");
    })
}

pub(super) fn context(statement: Statement<'_, '_>) -> Context {
    let fields = statement.fields;
    let limit = match statement.operation {
        Operation::Update | Operation::Delete => (!statement.is_multi).then_some(1),
        Operation::Count => Some(fields.count(Field::Limit))
            .filter(|limit| *limit > 0)
            .map(|limit| limit.saturating_add(fields.count(Field::Skip))),
        _ => None,
    };
    let first_of = |field| fields.get(field)?.nested()?.first();
    let (min, max) = (first_of(Field::Min), first_of(Field::Max));
    let namespace = [statement.db, statement.collection.unwrap_or_default()].join(&b'.');
    Context {
        namespace: String::from_utf8_lossy(&namespace).into_owned(),
        is_hinted: fields.has(Field::Hint),
        forced_range: (min.is_some() || max.is_some()).then(|| bounds::between(min, max)),
        is_near_unbounded: limit.is_none() && near::is_unbounded(fields),
        joined_on: None,
        limit,
    }
}

fn copy_read(command: &Command<'_>, inner: &mut Writer) {
    inner.copy_all(
        command
            .body
            .iter()
            .filter(|field| !OUTSIDE.contains(&field.key) && !DROPPED.contains(&field.key)),
    );
}

/// The elements of a document that the gateway wrote or copied.
pub(super) fn elements(document: &[u8]) -> impl Iterator<Item = Element<'_>> {
    Document::split(document)
        .into_iter()
        .flat_map(|(document, _)| document.iter())
}
