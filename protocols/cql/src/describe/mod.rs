//! Turns a request into the policy's model.

mod bindings;
mod draft;
mod member;
mod notes;
mod partitions;

use std::sync::Arc;

use shapegate_policy::{Kind, Request};

use draft::{Context, Draft, Occurrence};
pub use member::NEAREST;
pub use notes::{KeyspaceUse, Notes, TableName, Task};

use crate::denial::{Illegible, Refusal};
use crate::probe::Table;
use crate::request::{self, Call, Content, Source};
use crate::statement::{Body, Catalog, Meaning, Member, SharedCatalog, Standing, Statement};
use crate::syntax::Literal;

/// One thread's means of describing. Its buffers are reused, so a warm call allocates nothing.
pub struct Describer {
    catalog: Catalog,
    draft: Draft,
}

/// What is known of a table.
#[derive(Clone, Debug)]
pub enum Finding {
    Known(Arc<Table>),
    Missing,
    /// With the error that the client should get if its request cannot do without the answer.
    Failed(Option<Refusal>),
}

/// An id that this gateway has not seen being prepared.
pub struct Unprepared<'a>(pub &'a [u8]);

impl Describer {
    pub fn new(catalog: Arc<SharedCatalog>) -> Self {
        Self {
            catalog: Catalog::new(catalog),
            draft: Draft::default(),
        }
    }

    /// The model of the last request.
    pub fn request(&mut self) -> &mut Request {
        &mut self.draft.request
    }

    /// Describes a request that was read from `body`, on a connection in `keyspace`.
    #[inline]
    pub fn describe<'a>(
        &mut self,
        request: &request::Request<'a>,
        body: &[u8],
        keyspace: Option<&str>,
        tables: &dyn Fn(&str) -> Option<Finding>,
    ) -> Result<Notes, Unprepared<'a>> {
        self.draft.clear();
        let keyspace = request.options.keyspace.or(keyspace);
        let is_batch = matches!(request.content, Content::Batch { .. });
        let context = Context {
            body,
            is_batch,
            tables,
        };
        match request.content {
            Content::Single(call) => self.call(call, keyspace, context)?,
            Content::Batch { logged, calls } => {
                self.draft.partitions.logged = logged;
                for call in calls {
                    self.call(call, keyspace, context)?;
                    // Past the limit, even looking an id up may mean parsing its text again.
                    if self.draft.notes.illegible.is_some() {
                        break;
                    }
                }
            }
            Content::Prepare(text) => self.prepare(text, keyspace),
        }
        self.draft.finish(&request.options);
        Ok(std::mem::take(&mut self.draft.notes))
    }

    #[inline]
    fn call<'a>(
        &mut self,
        call: Call<'a>,
        keyspace: Option<&str>,
        context: Context,
    ) -> Result<(), Unprepared<'a>> {
        match call.source {
            Source::Text(text) => {
                let (statement, literals) = self.catalog.of_text(text, keyspace);
                self.draft.notes.rely_on_keyspace(&statement);
                let occurrence = Occurrence {
                    statement: &statement,
                    text,
                    literals,
                    columns: &[],
                };
                self.draft.add(occurrence, Some(call.values), context);
            }
            Source::Id(id) => {
                for prepared in self.catalog.of_id(id).ok_or(Unprepared(id))?.iter() {
                    let Meaning { text, columns, .. } = &*prepared.meaning;
                    let (statement, literals) = (&*prepared.statement, &*prepared.literals);
                    let occurrence = Occurrence {
                        statement,
                        text,
                        literals,
                        columns,
                    };
                    self.draft.add(occurrence, Some(call.values), context);
                }
            }
        }
        Ok(())
    }

    /// Preparing runs nothing, so it is judged only by whether the text can be read.
    fn prepare(&mut self, text: &[u8], keyspace: Option<&str>) {
        let (statement, _) = self.catalog.of_text(text, keyspace);
        let Draft { request, notes, .. } = &mut self.draft;
        notes.rely_on_keyspace(&statement);
        request.begin(Kind::Upkeep, "PREPARE", &[]);
        if let Body::Unreadable(error) = statement.body {
            notes.illegible = Some(Illegible::Text(error));
        }
        let keyspace = keyspace
            .filter(|_| statement.needs_keyspace)
            .map(str::to_owned);
        let is_rewritten = |member: &Member| matches!(member.standing, Standing::Topology(_));
        notes.task = Some(Box::new(Task::Record {
            meaning: Meaning {
                text: text.into(),
                keyspace,
                columns: Vec::new(),
            },
            keeps_columns: statement.members().iter().any(is_rewritten),
        }));
    }
}

/// Describes a pattern of the map, by the code that describes traffic.
pub fn describe_pattern(statement: &Statement, text: &[u8], literals: &[Literal]) -> Request {
    let mut draft = Draft::default();
    let occurrence = Occurrence {
        statement,
        text,
        literals,
        columns: &[],
    };
    draft.add(
        occurrence,
        None,
        Context {
            body: &[],
            is_batch: false,
            tables: &|_| None,
        },
    );
    draft.request
}
