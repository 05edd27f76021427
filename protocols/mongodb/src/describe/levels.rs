//! Read concern, write concern and read preference, as the model's consistency levels.

use crate::bson::Element;
use crate::command::{Class, Command, Field};

const READ_CONCERNS: &[&str] = &["local", "available", "majority", "linearizable", "snapshot"];
/// `w:n` is any count past one, or a tag.
const WRITE_CONCERNS: &[&str] = &["w:0", "w:1", "majority", "w:n"];
const READ_PREFERENCES: &[&str] = &[
    "primary",
    "primaryPreferred",
    "secondary",
    "secondaryPreferred",
    "nearest",
];

pub(crate) const LEVELS: &[&[&str]] = &[READ_CONCERNS, WRITE_CONCERNS, READ_PREFERENCES];

/// The bits of the levels in use, and whether it is a write that nobody waits for.
#[inline]
pub(super) fn of(command: &Command<'_>) -> (u32, bool) {
    let option = |field, key| command.fields.get(field)?.nested()?.get(key);
    let position = |names: &[&str], option: Element<'_>| {
        names
            .iter()
            .position(|name| Some(name.as_bytes()) == option.string())
    };
    let bit = |position: Option<usize>, offset: usize| position.map_or(0, |at| 1 << (offset + at));

    if matches!(
        command.verb.class,
        Class::Find | Class::Count | Class::Distinct | Class::Aggregate
    ) {
        // In a transaction, only the first statement says what the read concern is.
        let usual = (!command.is_in_transaction()).then_some(0);
        let concern = option(Field::ReadConcern, "level")
            .map_or(usual, |level| position(READ_CONCERNS, level));
        let preference = option(Field::ReadPreference, "mode")
            .map_or(Some(0), |mode| position(READ_PREFERENCES, mode));
        return (
            bit(concern, 0) | bit(preference, READ_CONCERNS.len() + WRITE_CONCERNS.len()),
            false,
        );
    }
    // Without one, the server's default applies, which the gateway does not know.
    let concern = option(Field::WriteConcern, "w").map(|w| match w.count() {
        Some(count @ 0..=1) => count as usize,
        _ => position(WRITE_CONCERNS, w).unwrap_or(WRITE_CONCERNS.len() - 1),
    });
    let concern = if command.is_answered {
        concern
    } else {
        Some(0)
    };
    (bit(concern, READ_CONCERNS.len()), concern == Some(0))
}
