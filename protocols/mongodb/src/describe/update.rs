//! What an update changes. Its values are data, and its paths are no part of the shape.

use shapegate_policy::Flags;

use super::Walker;
use crate::bson::{Document, Element};
use crate::{Reading, Unreadable};

const REPLACE: &str = "replace";
const PIPELINE: &str = "pipeline";

/// What a pattern's `changes` may list.
#[rustfmt::skip]
pub(crate) const CHANGES: &[&str] = &[
    "$set", "$inc", "$push", "$unset", "$setOnInsert", "$addToSet", "$pull", "$pullAll", "$pop",
    "$currentDate", "$min", "$max", "$mul", "$rename", "$bit", REPLACE, PIPELINE,
];

impl<'a> Walker<'_, 'a> {
    pub(super) fn update(&mut self, update: Element<'a>) -> Reading {
        self.query.facts.item_bytes = update.bytes.len() as u64;
        let Some(operators) = update.document() else {
            self.query.change(PIPELINE, b"");
            return self.inspect(update, 0);
        };
        if !operators
            .first()
            .is_some_and(|first| first.key.starts_with(b"$"))
        {
            self.query.change(REPLACE, b"");
            return Ok(());
        }
        for operator in operators.elements() {
            let operator = operator?;
            let name = CHANGES.iter().find(|name| name.as_bytes() == operator.key);
            let name = name.ok_or(Unreadable("has an unknown update operator"))?;
            for change in operator.nested().unwrap_or(Document::EMPTY).elements() {
                self.change(name, change?);
            }
        }
        Ok(())
    }

    fn change(&mut self, operator: &'static str, change: Element<'a>) {
        self.query.change(operator, change.key);
        let is_trimmed = || {
            change
                .document()
                .is_some_and(|modifiers| modifiers.get("$slice").is_some())
        };
        match (operator, change.string()) {
            ("$rename", Some(target)) => _ = self.query.change(operator, target),
            ("$push" | "$addToSet", _) if !is_trimmed() => {
                self.query.facts.flags |= Flags::GROWS_ARRAY
            }
            _ => {}
        }
    }
}
