//! Gathers the queries of one request, statement by statement.

use shapegate_policy::{Flags, Kind, Request, Traits};

use super::bindings::{self, Bindings};
use super::partitions::Partitions;
use super::{Finding, KeyspaceUse, Notes, member};
use crate::denial::Illegible;
use crate::request::{self, LARGEST_REQUEST};
use crate::statement::{Body, Standing, Statement};
use crate::syntax::{Effect, Literal, Verb};
use crate::wire::WireError;

/// A description that is being written.
#[derive(Default)]
pub struct Draft {
    pub request: Request,
    pub notes: Notes,
    offsets: Vec<usize>,
    /// Of its statements, each as often as it is called, and of the values that markers share.
    implied_bytes: usize,
    pub partitions: Partitions,
}

/// What the calls of one request have in common.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub body: &'a [u8],
    pub is_batch: bool,
    pub tables: &'a dyn Fn(&str) -> Option<Finding>,
}

/// A statement with the text that this call has it from.
#[derive(Clone, Copy)]
pub struct Occurrence<'a> {
    pub statement: &'a Statement,
    pub text: &'a [u8],
    pub literals: &'a [Literal],
    /// Those of its result, if it was prepared.
    pub columns: &'a [String],
}

impl Draft {
    #[inline]
    pub fn clear(&mut self) {
        self.request.clear();
        self.partitions.clear();
        (self.notes, self.implied_bytes) = (Notes::default(), 0);
    }

    /// Adds the queries of one statement. A pattern has no `values`.
    #[inline]
    pub fn add(
        &mut self,
        occurrence: Occurrence,
        values: Option<request::Values>,
        context: Context,
    ) {
        let markers = &occurrence.statement.markers;
        let shared = bindings::locate(values.unwrap_or_default(), markers, &mut self.offsets);
        // A few bytes of ids or markers can stand for far more than any request could hold.
        self.implied_bytes += occurrence.text.len() + shared;
        if let Err(error) = WireError::check_size(self.implied_bytes, LARGEST_REQUEST) {
            self.notes.illegible = Some(Illegible::Bytes(error));
            return;
        }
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
    pub fn finish(&mut self, options: &request::Options) {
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
