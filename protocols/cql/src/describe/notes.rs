//! What a session learns from describing a request, besides the model.

use shapegate_policy::{Kind, Request, Traits};

use super::bindings::Bindings;
use crate::denial::Illegible;
use crate::statement::{Meaning, Member, Standing, Statement};
use crate::syntax::{Term, Verb};
use crate::topology::Rewrite;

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

impl Notes {
    #[inline]
    pub(super) fn rely_on_keyspace(&mut self, statement: &Statement) {
        if statement.needs_keyspace {
            self.keyspace_use = self.keyspace_use.max(KeyspaceUse::Reads);
        }
    }

    pub(super) fn want(&mut self, member: &Member, has_bound_values: bool) {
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

    pub(super) fn add_system_read(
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
