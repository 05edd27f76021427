//! A parsed statement in its keyspace, and the caches that spare parsing it again.

mod catalog;
mod system;

use std::cell::{Ref, RefCell};
use std::sync::Arc;

pub use catalog::{Catalog, Meaning, SharedCatalog};
pub use system::Standing;

use crate::plan::Plan;
use crate::probe::Table;
use crate::syntax::{self, Data, Dialect, Effect, Name, SyntaxError, Target};

/// All that follows from a text's outline and its keyspace.
#[derive(Debug)]
pub struct Statement {
    pub body: Body,
    /// The name of each bind marker. A `?` has none.
    pub markers: Vec<Option<String>>,
    /// Whether it would mean something else in another keyspace.
    pub needs_keyspace: bool,
}

#[derive(Debug)]
pub enum Body {
    /// One data statement, or those of a `BEGIN BATCH`.
    Data {
        logged: bool,
        members: Vec<Member>,
    },
    Use,
    Command {
        verb: &'static str,
        resource: String,
        effect: Effect,
    },
    Unreadable(SyntaxError),
}

/// A data statement whose table's name is complete, unless there is no keyspace to complete it.
#[derive(Debug)]
pub struct Member {
    pub data: Data,
    /// `keyspace.table`.
    pub resource: String,
    pub standing: Standing,
    plan: RefCell<Option<Plan>>,
}

impl Statement {
    pub fn new(text: &[u8], keyspace: Option<&str>, dialect: Dialect) -> Self {
        let parsed = str::from_utf8(text)
            .map_err(|error| SyntaxError {
                offset: error.valid_up_to(),
                expected: "UTF-8",
            })
            .and_then(|text| syntax::parse(text, dialect));
        let tree = match parsed {
            Ok(tree) => tree,
            Err(error) => {
                return Self {
                    body: Body::Unreadable(error),
                    markers: Vec::new(),
                    needs_keyspace: true,
                };
            }
        };
        let mut needs_keyspace = false;
        let mut complete = |name: &mut Name| {
            needs_keyspace |= name.keyspace.is_none();
            name.keyspace = name.keyspace.take().or(keyspace.map(str::to_owned));
            match &name.keyspace {
                Some(keyspace) => format!("{keyspace}.{}", name.name),
                None => name.name.clone(),
            }
        };
        let mut member = |mut data: Data| {
            let resource = complete(&mut data.table);
            Member {
                standing: Standing::of(&data),
                data,
                resource,
                plan: RefCell::default(),
            }
        };
        let body = match tree.statement {
            syntax::Statement::Data(data) => Body::Data {
                logged: false,
                members: vec![member(*data)],
            },
            syntax::Statement::Batch { logged, members } => Body::Data {
                logged,
                members: members.into_iter().map(member).collect(),
            },
            syntax::Statement::Use => Body::Use,
            syntax::Statement::Command(command) => {
                let resource = match command.target {
                    Target::Cluster => String::new(),
                    Target::Keyspace(keyspace) => keyspace,
                    Target::Named(mut name) => complete(&mut name),
                };
                Body::Command {
                    verb: command.verb,
                    resource,
                    effect: command.effect,
                }
            }
        };
        Self {
            body,
            markers: tree.markers,
            needs_keyspace,
        }
    }

    pub fn members(&self) -> &[Member] {
        match &self.body {
            Body::Data { members, .. } => members,
            _ => &[],
        }
    }
}

impl Member {
    /// Its plan under this answer about its table. It is made again only for a new answer.
    #[inline]
    pub fn plan(&self, table: &Arc<Table>) -> Option<Ref<'_, Plan>> {
        if !self
            .plan
            .borrow()
            .as_ref()
            .is_some_and(|plan| Arc::ptr_eq(&plan.table, table))
        {
            self.plan
                .replace(Some(Plan::new(&self.data, Arc::clone(table))));
        }
        Ref::filter_map(self.plan.borrow(), Option::as_ref).ok()
    }
}
