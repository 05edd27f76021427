//! A command as queries of the model, and as keys to their plans.

mod classes;
mod expression;
mod filter;
pub(crate) mod javascript;
pub(crate) mod levels;
pub(crate) mod near;
mod pipeline;
mod statement;
pub(crate) mod update;

use std::ops::Range;

use shapegate_policy::{Access, Flags, Kind, Query, Request, Traits, Value};
use smallvec::SmallVec;

pub(crate) use classes::{SMALL_LIMIT, extreme};
pub(crate) use filter::{OPERATORS, UNKNOWN_OPERATOR};

use crate::bson::Element;
use crate::command::{Class, Command, Field, Statement};
use crate::{Reading, Unreadable};

/// The server takes 200 levels below the command.
const DEEPEST: usize = 208;
const KEPT_BYTES: usize = 256 * 1024;
/// A name is copied for each test and each statement, so a small request could ask for a vast
/// description. This much memory is allowed for any, and then in proportion to its size.
const LEAST_ROOM: usize = 8 << 20;
const ROOM_PER_BYTE: usize = 64;
const MOST_ROOM: usize = 256 << 20;
/// About what a term and a value in a list take.
const TERM_BYTES: usize = 128;
const ITEM_BYTES: usize = 32;

/// The buffers that one thread describes requests in.
#[derive(Default)]
pub(crate) struct Description {
    pub request: Request,
    /// Set for a change stream or a tailable cursor, whose replies wait for data.
    pub is_tailing: bool,
    /// For each query, where its plan key is in `key_bytes`. Empty if it has no plan.
    keys: Vec<Range<usize>>,
    key_bytes: Vec<u8>,
    /// The memory that describing has taken, by the rough count of [`Walker::spend`].
    spent: usize,
}

impl Description {
    #[inline(always)]
    pub fn clear(&mut self) {
        self.request.clear();
        (self.is_tailing, self.spent) = (false, 0);
        self.keys.clear();
        self.key_bytes.clear();
        self.key_bytes.shrink_to(KEPT_BYTES);
    }

    /// Describes a command that is one query, or one for each statement.
    #[inline]
    pub fn describe(&mut self, command: &Command<'_>) -> Reading {
        if !command.verb.class.has_statements() {
            return self.other(command);
        }
        let (levels, is_unacknowledged) = levels::of(command);
        command.statements(|statement| {
            let query = self.statement(statement, Some(command))?.0;
            query.facts.levels = levels;
            query
                .facts
                .flags
                .set(Flags::UNACKNOWLEDGED, is_unacknowledged);
            Ok(())
        })
    }

    /// Each query with the key of its plan: its spelling, and all else that the plan depends on.
    #[inline]
    pub fn planned(&mut self) -> impl Iterator<Item = (&mut Query, Option<&[u8]>)> {
        let keys = self
            .keys
            .iter()
            .map(|key| (!key.is_empty()).then(|| &self.key_bytes[key.clone()]));
        self.request.queries_mut().iter_mut().zip(keys)
    }

    /// Describes one statement, of a command or of a pattern. Returns its first unknown operator too.
    #[inline]
    pub fn statement<'a>(
        &mut self,
        statement: Statement<'_, 'a>,
        command: Option<&Command<'a>>,
    ) -> Reading<(&mut Query, Option<&'a [u8]>)> {
        let purpose = statement::Purpose::of(statement);
        let resource = [statement.db, statement.collection.unwrap_or_default()];
        let resource = &resource[..1 + usize::from(statement.collection.is_some())];
        let query = self
            .request
            .begin(purpose.kind(statement), purpose.name(statement), resource);

        let start = self.key_bytes.len();
        let mut walker = Walker {
            query: &mut *query,
            classes: &mut self.key_bytes,
            spent: &mut self.spent,
            room: MOST_ROOM.min(LEAST_ROOM + ROOM_PER_BYTE * command.map_or(0, Command::size)),
            tests: 0,
            compared: SmallVec::new(),
            unknown: None,
        };
        let variables = command.and_then(|command| command.fields.get(Field::Let));
        let shared = resource
            .iter()
            .copied()
            .chain(variables.map(|variables| variables.bytes));
        walker.spend(shared.map(<[u8]>::len).sum())?;
        walker.statement(statement, purpose)?;
        if let Some(command) = command {
            walker.command_options(command);
        }
        let unknown = walker.unknown;
        drop(walker);
        self.is_tailing |= purpose.is_tailing();
        // Planning can run a script.
        if purpose.has_plan() && !query.traits().contains(Traits::JAVASCRIPT) {
            self.key_bytes.extend_from_slice(query.spelling());
            self.key_bytes
                .extend_from_slice(&(query.spelling().len() as u32).to_le_bytes());
        } else {
            self.key_bytes.truncate(start);
        }
        self.keys.push(start..self.key_bytes.len());
        Ok((query, unknown))
    }

    fn other(&mut self, command: &Command<'_>) -> Reading {
        let Command {
            verb,
            subject,
            db,
            body,
            fields,
            ..
        } = command;
        // `applyOps` and `explain` hold commands, and the body of `currentOp` is a filter.
        let mut has_javascript = verb.class == Class::MapReduce || fields.has_javascript;
        for element in [Some(*subject), fields.get(Field::Pipeline)]
            .into_iter()
            .flatten()
        {
            has_javascript |= javascript::is_in(element, 0)?;
        }
        let resource: &[&[u8]] = match (verb.class, subject.string()) {
            // One shape for each command, however many collections there are.
            (class, _) if !class.needs_pattern() && !has_javascript => &[],
            (Class::Rename, Some(namespace)) => &[namespace],
            (class, Some(collection)) if class.names_collection() => &[db, collection],
            (class, None) if class.names_collection() => {
                return Err(Unreadable("does not name its collection by a string"));
            }
            _ => &[db],
        };
        let kind = if verb.class.needs_pattern() {
            Kind::Admin
        } else {
            Kind::Upkeep
        };
        let query = self.request.begin(kind, verb.name, resource);
        if has_javascript {
            query.mark(Traits::JAVASCRIPT);
        }
        match verb.class {
            Class::Drop | Class::Wipe => _ = query.mark(Traits::DESTRUCTIVE),
            Class::Rename
                if body
                    .iter()
                    .any(|element| element.key == b"dropTarget" && element.is_true()) =>
            {
                query.mark(Traits::DESTRUCTIVE).facts.cause = "replaces its target";
            }
            Class::ReadWhole => query.access = Access::Scan,
            _ => {}
        }
        Ok(())
    }
}

/// Writes one statement into its query, and the classes of its values into its plan key.
struct Walker<'w, 'a> {
    query: &'w mut Query,
    classes: &'w mut Vec<u8>,
    spent: &'w mut usize,
    room: usize,
    /// The latest tests of single values: each path, whether it was an equality, and the value.
    compared: SmallVec<(&'a [u8], bool, Value<'a>), { classes::MOST_COMPARED }>,
    /// How many predicates there have been.
    tests: usize,
    unknown: Option<&'a [u8]>,
}

impl<'a> Walker<'_, 'a> {
    #[inline]
    fn spend(&mut self, bytes: usize) -> Reading {
        *self.spent += bytes;
        if *self.spent > self.room {
            Err(Unreadable(
                "has too many terms, or repeats a long name too often",
            ))
        } else {
            Ok(())
        }
    }

    /// Looks for JavaScript in a part that is not described any further.
    fn inspect(&mut self, element: Element<'a>, depth: usize) -> Reading {
        if javascript::is_in(element, depth)? {
            self.query.mark(Traits::JAVASCRIPT);
        }
        Ok(())
    }
}

#[inline]
fn deeper(depth: usize) -> Reading<usize> {
    if depth < DEEPEST {
        Ok(depth + 1)
    } else {
        Err(Unreadable("is nested more than 200 levels deep"))
    }
}
