//! Counts the partitions that a batch writes to.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::FixedState;
use shapegate_policy::Value;

use super::bindings::{Bindings, UNKNOWN};
use crate::plan::{KeyPart, Plan};
use crate::statement::Member;

#[derive(Default)]
pub struct Partitions {
    pub logged: bool,
    hashes: Vec<u64>,
    /// Those that have no single known key, and are taken to differ from all others.
    others: u64,
}

impl Partitions {
    #[inline]
    pub fn clear(&mut self) {
        self.hashes.clear();
        (self.logged, self.others) = (false, 0);
    }

    /// Adds the partitions of one member, which names this many.
    pub fn add(&mut self, member: &Member, plan: &Plan, bindings: &Bindings, named: u64) {
        // As on the server, one key in several tables of a keyspace is one partition.
        let mut hasher = FixedState::default().build_hasher();
        member.data.table.keyspace.hash(&mut hasher);
        let mut is_known = named == 1;
        let mut add = |value: Value| match value {
            _ if value == UNKNOWN => is_known = false,
            Value::Text(bytes) | Value::Other(_, bytes) => bytes.hash(&mut hasher),
            Value::Integer(number) => number.hash(&mut hasher),
            Value::Float(number) => number.to_bits().hash(&mut hasher),
            Value::Bool(flag) => flag.hash(&mut hasher),
            Value::Null => {}
        };
        for part in &plan.key {
            match *part {
                KeyPart::Compared(at) => {
                    bindings.each(&member.data.relations[at], plan.types[at], &mut add)
                }
                KeyPart::Inserted(term, column) => bindings.with(term, column, &mut add),
            }
        }
        match is_known {
            true => self.hashes.push(hasher.finish()),
            false => self.others = self.others.saturating_add(named),
        }
    }

    #[inline]
    pub fn count(&mut self) -> u64 {
        self.hashes.sort_unstable();
        self.hashes.dedup();
        self.others.saturating_add(self.hashes.len() as u64)
    }
}
