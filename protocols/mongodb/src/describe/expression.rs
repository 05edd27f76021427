//! Aggregation expressions, and the constants in any part of a statement.

use shapegate_policy::{Operator, Traits};

use super::{ITEM_BYTES, TERM_BYTES, Walker, deeper, javascript};
use crate::Reading;
use crate::bson::{Document, Element};

impl<'a> Walker<'_, 'a> {
    /// Writes one term. In a filter, `$eq` is a test, so that rules can tell it from other calls.
    pub(super) fn expression(
        &mut self,
        element: Element<'a>,
        depth: usize,
        in_filter: bool,
    ) -> Reading {
        self.spend(TERM_BYTES)?;
        if let Some(path) = field_path(element) {
            self.query.field(path);
            return Ok(());
        }
        let depth = deeper(depth)?;
        if let Some(entries) = element.document() {
            self.query.open_all();
            for entry in entries.elements() {
                self.entry(entry?, depth, in_filter)?;
            }
        } else if let Some(items) = element
            .array()
            .filter(|items| !items.iter().all(is_constant))
        {
            self.query.open_sequence();
            self.arguments(items, depth, in_filter)?;
        } else {
            return self.constant(element);
        }
        self.query.close();
        Ok(())
    }

    /// An operator with its argument, or a field with its value.
    pub(super) fn entry(&mut self, entry: Element<'a>, depth: usize, in_filter: bool) -> Reading {
        if javascript::is_operator(entry.key) {
            self.query.mark(Traits::JAVASCRIPT);
        }
        match (entry.key, entry.array()) {
            (b"$eq", Some(sides)) if in_filter && sides.iter().count() == 2 => {
                self.query.open_test(b"", Operator::Eq);
                self.arguments(sides, depth + 1, in_filter)?;
            }
            (b"$literal" | b"$const", _) => {
                self.query.open_call(entry.key);
                self.constant(entry)?;
            }
            _ => {
                self.query.open_call(entry.key);
                self.expression(entry, depth, in_filter)?;
            }
        }
        self.query.close();
        Ok(())
    }

    /// Data: one value, or a list of them.
    #[inline]
    pub(super) fn constant(&mut self, element: Element<'a>) -> Reading {
        if let Some(items) = element.array() {
            return self.list(items).map(drop);
        }
        self.value_class(element);
        self.query.value(element.value());
        Ok(())
    }

    /// Returns the count of items.
    pub(super) fn list(&mut self, items: Document<'a>) -> Reading<u64> {
        let (mut count, mut classes, mut broken) =
            (0, super::classes::ListClasses::default(), None);
        let most = self.room.saturating_sub(*self.spent) / ITEM_BYTES + 1;
        let items = items
            .elements()
            .take(most)
            .map_while(|item| item.inspect_err(|error| broken = Some(*error)).ok());
        self.query.list(items.map(|item| {
            count += 1;
            classes.add(item, self.classes);
            item.value()
        }));
        classes.finish(count, self.classes);
        self.spend(count as usize * ITEM_BYTES)?;
        broken.map_or(Ok(count), Err)
    }

    fn arguments(&mut self, items: Document<'a>, depth: usize, in_filter: bool) -> Reading {
        items
            .elements()
            .try_for_each(|item| self.expression(item?, depth, in_filter))
    }
}

/// `"$total"` is a field, and `"$$item.total"` a variable's.
fn field_path(element: Element<'_>) -> Option<&[u8]> {
    element.string()?.strip_prefix(b"$")
}

fn is_constant(element: Element<'_>) -> bool {
    element.nested().is_none() && field_path(element).is_none()
}
