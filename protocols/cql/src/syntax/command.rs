//! The statements that touch no rows: the schema, roles and permissions.

use super::lexer::Kind;
use super::parser::{Parsed, Parser};
use super::{Command, Effect, Target};

use Effect::{Administers, Destroys, Harmless};
use Names::{Keyspace, Nothing, Table};

/// What the words after a verb name.
#[derive(Clone, Copy)]
enum Names {
    Nothing,
    Keyspace,
    Table,
}

/// A verb's usual spelling, then its others. The first that matches wins.
const VERBS: &[(&[&str], Names, Effect)] = &[
    (&["DESCRIBE", "desc"], Nothing, Harmless),
    (&["CREATE KEYSPACE", "create schema"], Keyspace, Harmless),
    (&["CREATE TABLE", "create columnfamily"], Table, Harmless),
    (&["CREATE MATERIALIZED VIEW"], Table, Harmless),
    (&["CREATE INDEX", "create custom index"], Nothing, Harmless),
    (&["CREATE TYPE"], Nothing, Harmless),
    (
        &["TRUNCATE", "truncate table", "truncate columnfamily"],
        Table,
        Destroys,
    ),
    (&["DROP KEYSPACE", "drop schema"], Keyspace, Destroys),
    (&["DROP TABLE", "drop columnfamily"], Table, Destroys),
    (&["DROP MATERIALIZED VIEW"], Table, Destroys),
    (&["DROP INDEX"], Table, Destroys),
    (&["ALTER KEYSPACE", "alter schema"], Keyspace, Administers),
    (&[ALTER_TABLE, "alter columnfamily"], Table, Administers),
    (&["ALTER MATERIALIZED VIEW"], Table, Administers),
    (&["PRUNE MATERIALIZED VIEW"], Table, Administers),
    (&[ALTER_TYPE], Table, Administers),
    (&["DROP TYPE"], Table, Administers),
    (
        &[CREATE_FUNCTION, "create or replace function"],
        Nothing,
        Administers,
    ),
    (&["DROP FUNCTION"], Nothing, Administers),
    (
        &["CREATE AGGREGATE", "create or replace aggregate"],
        Nothing,
        Administers,
    ),
    (&["DROP AGGREGATE"], Nothing, Administers),
    (&["CREATE TRIGGER"], Nothing, Administers),
    (&["DROP TRIGGER"], Nothing, Administers),
    (&["CREATE ROLE", "create user"], Nothing, Administers),
    (&["ALTER ROLE", "alter user"], Nothing, Administers),
    (&["DROP ROLE", "drop user"], Nothing, Administers),
    (&["ADD IDENTITY"], Nothing, Administers),
    (&["DROP IDENTITY"], Nothing, Administers),
    (&["GRANT"], Nothing, Administers),
    (&["REVOKE"], Nothing, Administers),
    (&["LIST"], Nothing, Administers),
    (
        &["CREATE SERVICE LEVEL", "create service_level"],
        Nothing,
        Administers,
    ),
    (
        &["ALTER SERVICE LEVEL", "alter service_level"],
        Nothing,
        Administers,
    ),
    (
        &["DROP SERVICE LEVEL", "drop service_level"],
        Nothing,
        Administers,
    ),
    (
        &["ATTACH SERVICE LEVEL", "attach service_level"],
        Nothing,
        Administers,
    ),
    (
        &["DETACH SERVICE LEVEL", "detach service_level"],
        Nothing,
        Administers,
    ),
];

const ALTER_TABLE: &str = "ALTER TABLE";
const ALTER_TYPE: &str = "ALTER TYPE";
const CREATE_FUNCTION: &str = "CREATE FUNCTION";

impl Parser<'_> {
    pub fn command(&mut self) -> Parsed<Command> {
        // Backwards, so that `TRUNCATE TABLE` is tried before `TRUNCATE`.
        let mut spelt = |spellings: &[&str]| spellings.iter().rev().any(|verb| self.eat_all(verb));
        let found = VERBS.iter().find(|(spellings, ..)| spelt(spellings));
        let &(spellings, names, mut effect) = found.ok_or(self.expected("a statement"))?;
        let verb = spellings[0];
        let _ = self.eat_all("if exists") || self.eat_all("if not exists");
        let target = match names {
            Nothing => Target::Cluster,
            Keyspace => Target::Keyspace(self.name_or_glob()?),
            Table => Target::Named(self.qualified_name()?),
        };
        if matches!(verb, ALTER_TABLE | ALTER_TYPE) {
            if self.eat("add") {
                effect = Harmless;
            } else if self.eat("drop") && !self.eat_all("compact storage") {
                effect = Destroys;
            }
        }
        while self.token.kind != Kind::End && !self.is(";") {
            if verb == CREATE_FUNCTION && self.eat("language") {
                if self.is("javascript") {
                    effect = Effect::Scripts;
                }
            } else {
                self.advance();
            }
        }
        Ok(Command {
            verb,
            target,
            effect,
        })
    }
}
