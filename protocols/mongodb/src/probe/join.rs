//! The far side of a join, as a pipeline that can be explained on its own.

use serde_json::{Value as Json, json};

use super::Origin;
use super::explain::elements;
use super::stand_ins::{self, SOME_STRING};
use crate::bson::{DOCUMENT, Document, Element, Writer};
use crate::plan::Context;

/// What the server calls the source of a pipeline that has none.
const NO_COLLECTION: &[u8] = b"$cmd.aggregate";

pub(super) struct Join {
    pub context: Context,
    /// The options of the stage, as the server's reply has them.
    options: Vec<u8>,
    /// The names in its `let`, and in those of the joins around it.
    variables: Vec<Vec<u8>>,
    /// What to try for them, last first. The server folds constants, and fails on a wrong type.
    values: Vec<Json>,
}

impl Join {
    pub fn new(stage: Element<'_>, origin: &Origin, outer: Option<&Self>) -> Self {
        let options = match stage.document() {
            Some(options) => options.bytes().to_vec(),
            None => Writer::build(|options| _ = options.copy_as("coll", stage)),
        };
        let own = stage
            .document()
            .and_then(|options| options.child("let"))
            .unwrap_or(Document::EMPTY);
        let mut variables = outer
            .map(|outer| outer.variables.clone())
            .unwrap_or_default();
        variables.extend(own.iter().map(|variable| variable.key.to_vec()));
        variables.sort();
        variables.dedup();
        let mut values = vec![json!(SOME_STRING)];
        if !variables.is_empty() {
            values.splice(
                ..0,
                [
                    Json::Null,
                    json!({ "$toDate": 1.0 }),
                    json!([SOME_STRING]),
                    json!(1),
                ],
            );
        }

        let mut join = Self {
            context: Context::default(),
            options,
            variables,
            values,
        };
        let (db, collection) = join.source(origin);
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        join.context = Context {
            namespace: text(&[db, collection.unwrap_or_default()].join(&b'.')),
            joined_on: Some(text(join.field().unwrap_or_default())),
            ..Context::default()
        };
        join
    }

    /// False if there are none left to try.
    pub fn try_other_values(&mut self) -> bool {
        self.values.pop();
        !self.values.is_empty()
    }

    pub fn probe(&self, origin: &Origin) -> Vec<u8> {
        let (db, collection) = self.source(origin);
        let lookup = self.field().map(|field| {
            Writer::build(|stage| {
                _ = stage.document("$match", |filter| {
                    _ = filter.json(field, &json!({ "$eq": SOME_STRING }))
                })
            })
        });
        let restriction = self
            .option("restrictSearchWithMatch")
            .map(|filter| Writer::build(|stage| _ = stage.copy_as("$match", filter)));
        let own = self
            .option("pipeline")
            .and_then(Element::array)
            .unwrap_or(Document::EMPTY);
        let stages = lookup
            .iter()
            .chain(&restriction)
            .map(Vec::as_slice)
            .chain(own.iter().map(|stage| stage.bytes));

        origin.explain(db, |aggregate| {
            match collection {
                Some(collection) => aggregate.text("aggregate", collection),
                None => aggregate.int("aggregate", 1),
            };
            aggregate.array("pipeline", stages, |pipeline, key, stage| {
                _ = pipeline.raw(DOCUMENT, key, stage)
            });
            aggregate
                .copy_all(origin.collation())
                .document("cursor", |_| {})
                .document("let", |variables| {
                    variables.copy_all(
                        origin
                            .variables()
                            .filter(|outer| self.variables.iter().all(|own| own != outer.key)),
                    );
                    for name in &self.variables {
                        variables.json(
                            name,
                            &stand_ins::of(name, own, self.values.last().unwrap_or(&Json::Null)),
                        );
                    }
                });
        })
    }

    /// The database, and the collection unless the pipeline makes its own documents.
    fn source<'s>(&'s self, origin: &'s Origin) -> (&'s [u8], Option<&'s [u8]>) {
        let source = self.option("from").or_else(|| self.option("coll"));
        let part = |key| source?.document()?.get(key)?.string();
        let collection = part("coll").or_else(|| source?.string());
        (
            part("db").unwrap_or(&origin.db),
            collection.filter(|name| *name != NO_COLLECTION),
        )
    }

    fn field(&self) -> Option<&[u8]> {
        self.option("foreignField")
            .or_else(|| self.option("connectToField"))?
            .string()
    }

    fn option(&self, key: &str) -> Option<Element<'_>> {
        elements(&self.options).find(|option| option.key == key.as_bytes())
    }
}
