//! The clauses of an update expression or of PartiQL's `UPDATE`.

use super::parser::Parser;
use super::tree::{Action, Id, Term};
use crate::error::Result;

pub const ACTIONS: [(&str, Action); 4] = [
    ("SET", Action::Set),
    ("REMOVE", Action::Remove),
    ("ADD", Action::Add),
    ("DELETE", Action::Delete),
];

impl Parser<'_, '_> {
    /// Gives an `And` of `Change`s.
    pub fn changes(&mut self) -> Result<Id> {
        let start = self.tree.start();
        while let Some(action) = self.eat_one_of(&ACTIONS)? {
            self.list(|parser| parser.change(action))?;
        }
        if self.tree.start() == start {
            return Err(self.expected("SET, REMOVE, ADD or DELETE"));
        }
        Ok(self.tree.close(start, Term::And))
    }

    fn change(&mut self, action: Action) -> Result<Id> {
        let start = self.tree.start();
        self.path()?;
        if action == Action::Set {
            self.expect("=")?;
        }
        if action != Action::Remove {
            self.operand()?;
        }
        Ok(self.tree.close(start, Term::Change(action)))
    }
}
