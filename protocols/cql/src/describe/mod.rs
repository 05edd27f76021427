//! Turns a request into the policy's model.

mod bindings;
mod member;
mod partitions;

use std::sync::Arc;

use shapegate_policy::{Flags, Kind, Request, Traits};

use bindings::Bindings;
pub use member::NEAREST;
use partitions::Partitions;

use crate::denial::{Illegible, Refusal};
use crate::probe::Table;
use crate::request::{self, Call, Content, Source};
use crate::statement::{Body, Catalog, Meaning, Member, SharedCatalog, Standing, Statement};
use crate::syntax::{Effect, Literal, Term, Verb};
use crate::topology::Rewrite;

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

/// What a session needs to know of a request, besides the model.
#[derive(Default)]
pub struct Notes {
    pub keyspace_use: KeyspaceUse,
    /// The tables of which nothing is known.
    pub wanted: Vec<TableName>,
    /// Whether a bound value was read without its type, so that a pattern may yet match.
    pub has_guessed: bool,
    pub illegible: Option<Illegible>,
    /// How many statements write.
    pub writes: u32,
    pub task: Option<Box<Task>>,
    /// Where in the body a read of the nodes binds an address.
    pub bound_addresses: Vec<usize>,
}

/// How a request depends on the connection's keyspace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeyspaceUse {
    #[default]
    None,
    Reads,
    Changes,
}

#[derive(Clone, Debug)]
pub struct TableName {
    pub keyspace: String,
    pub table: String,
    pub resource: String,
}

/// What is to be done with a reply, besides metering it.
pub enum Task {
    /// Record the id that it gives. `keeps_columns` if results of the statement are rewritten.
    Record {
        meaning: Meaning,
        keeps_columns: bool,
    },
    Rewrite(Rewrite),
}

/// An id that this gateway has not seen being prepared.
pub struct Unprepared<'a>(pub &'a [u8]);

#[derive(Default)]
struct Draft {
    request: Request,
    notes: Notes,
    offsets: Vec<usize>,
    partitions: Partitions,
}

/// What the calls of one request have in common.
#[derive(Clone, Copy)]
struct Context<'a> {
    body: &'a [u8],
    is_batch: bool,
    tables: &'a dyn Fn(&str) -> Option<Finding>,
}

/// A statement with the text that this call has it from.
#[derive(Clone, Copy)]
struct Occurrence<'a> {
    statement: &'a Statement,
    text: &'a [u8],
    literals: &'a [Literal],
    /// Those of its result, if it was prepared.
    columns: &'a [String],
}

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
        self.draft.request.clear();
        self.draft.partitions.clear();
        self.draft.notes = Notes::default();
        let keyspace = request.options.keyspace.or(keyspace);
        let is_batch = matches!(request.content, Content::Batch { .. });
        let context = Context {
            body,
            is_batch,
            tables,
        };
        match request.content {
            Content::Single(call) => self.call(call, keyspace, context)?,
            Content::Batch { logged, mut calls } => {
                self.draft.partitions.logged = logged;
                calls.try_for_each(|call| self.call(call, keyspace, context))?;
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

impl Draft {
    /// Adds the queries of one statement. A pattern has no `values`.
    #[inline]
    fn add(&mut self, occurrence: Occurrence, values: Option<request::Values>, context: Context) {
        match &occurrence.statement.body {
            Body::Data { logged, members } => {
                self.partitions.logged |= logged;
                let is_batch = context.is_batch || members.len() > 1;
                self.add_members(
                    occurrence,
                    values,
                    Context {
                        is_batch,
                        ..context
                    },
                );
            }
            Body::Use => {
                self.notes.keyspace_use = KeyspaceUse::Changes;
                self.request.begin(Kind::Upkeep, "USE", &[]);
            }
            Body::Command {
                verb,
                resource,
                effect,
            } => {
                let (kind, traits) = match effect {
                    Effect::Harmless => (Kind::Upkeep, Traits::empty()),
                    Effect::Administers => (Kind::Admin, Traits::empty()),
                    Effect::Destroys => (Kind::Admin, Traits::DESTRUCTIVE),
                    Effect::Scripts => (Kind::Admin, Traits::JAVASCRIPT),
                };
                self.request
                    .begin(kind, verb, &[resource.as_bytes()])
                    .mark(traits);
            }
            Body::Unreadable(error) => self.notes.illegible = Some(Illegible::Text(*error)),
        }
    }

    #[inline]
    fn add_members(
        &mut self,
        occurrence: Occurrence,
        values: Option<request::Values>,
        context: Context,
    ) {
        let Occurrence {
            statement,
            text,
            literals,
            columns,
        } = occurrence;
        bindings::locate(
            values.unwrap_or_default(),
            &statement.markers,
            &mut self.offsets,
        );
        let encoded = values.unwrap_or_default().encoded;
        let offsets = values.map(|_| &*self.offsets);
        let bindings = Bindings {
            text,
            literals,
            encoded,
            offsets,
        };
        let Self {
            request,
            notes,
            partitions,
            ..
        } = self;
        for member in statement.members() {
            if member.standing != Standing::Ordinary {
                notes.add_system_read(member, &bindings, columns, context.body, request);
                continue;
            }
            let finding = match &member.data.table.keyspace {
                Some(_) => (context.tables)(&member.resource),
                None => Some(Finding::Missing),
            };
            if finding.is_none() {
                notes.want(member, !encoded.is_empty());
            }
            let plan = match &finding {
                Some(Finding::Known(table)) => member.plan(table),
                _ => None,
            };
            let query = member::describe(
                member,
                &bindings,
                finding.as_ref(),
                plan.as_deref(),
                request,
            );
            if member.data.verb != Verb::Select {
                notes.writes += 1;
                query.facts.item_bytes =
                    ((text.len() + encoded.len()) / statement.members().len()) as u64;
            }
            if let Some(plan) = plan.filter(|_| context.is_batch) {
                partitions.add(member, &plan, &bindings, query.facts.keys);
            }
        }
    }

    /// Adds the facts that hold for the whole request.
    #[inline]
    fn finish(&mut self, options: &request::Options) {
        const ANY: u16 = 0;
        if self.notes.illegible.is_some() {
            self.request
                .unreadable("", "is not a CQL statement that the gateway can read");
        } else if self.request.queries().is_empty() {
            self.request.begin(Kind::Upkeep, "BATCH", &[]);
        }
        let partitions = self.partitions.count();
        for query in self.request.queries_mut() {
            let writes = matches!(query.kind(), Kind::Insert | Kind::Update | Kind::Delete);
            let facts = &mut query.facts;
            facts.levels = 1u32.checked_shl(options.consistency.into()).unwrap_or(0);
            facts.keys = facts.keys.max(partitions);
            facts
                .flags
                .set(Flags::LATER_PAGE, options.paging_state.is_some());
            facts.flags.set(
                Flags::LOGGED_ACROSS_PARTITIONS,
                self.partitions.logged && partitions > 1,
            );
            // A hint on the coordinator satisfies this level: no replica need have the write.
            facts
                .flags
                .set(Flags::UNACKNOWLEDGED, writes && options.consistency == ANY);
        }
    }
}

impl Notes {
    #[inline]
    fn rely_on_keyspace(&mut self, statement: &Statement) {
        if statement.needs_keyspace {
            self.keyspace_use = self.keyspace_use.max(KeyspaceUse::Reads);
        }
    }

    fn want(&mut self, member: &Member, has_bound_values: bool) {
        self.has_guessed |= has_bound_values;
        let name = &member.data.table;
        if self
            .wanted
            .last()
            .is_none_or(|last| last.resource != member.resource)
        {
            self.wanted.push(TableName {
                keyspace: name.keyspace.clone().unwrap_or_default(),
                table: name.name.clone(),
                resource: member.resource.clone(),
            });
        }
    }

    fn add_system_read(
        &mut self,
        member: &Member,
        bindings: &Bindings,
        columns: &[String],
        body: &[u8],
        request: &mut Request,
    ) {
        let kind = if member.standing == Standing::Revealing {
            Kind::Read
        } else {
            Kind::Upkeep
        };
        let query = request.begin(kind, Verb::Select.name(), &[member.resource.as_bytes()]);
        if member.standing == Standing::Revealing {
            query.mark(Traits::UNREADABLE).facts.cause = "asks for node addresses as JSON or through a function, where they cannot be replaced";
        }
        if let Standing::Topology(listing) = member.standing {
            let rewrite = Rewrite::new(listing, &member.data.selection, columns);
            self.task = Some(Box::new(Task::Rewrite(rewrite)));
            let peers = member
                .data
                .relations
                .iter()
                .filter(|it| it.fixed_column() == Some("peer"));
            let offset = |term: &Term| match *term {
                Term::Marker(marker) => {
                    body.element_offset(bindings.bound(marker)?.bytes()?.first()?)
                }
                _ => None,
            };
            self.bound_addresses = peers
                .flat_map(|it| it.operand.terms())
                .filter_map(offset)
                .collect();
        }
    }
}
