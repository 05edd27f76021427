//! Reads a reply for its rows and its cost, in one pass.

mod bill;
mod failure;
#[cfg(test)]
mod tests;

pub use bill::Bill;
pub use failure::Failure;

use crate::error::{Error, Result};
use crate::json::{Cursor, Quoted};
use crate::size;

/// DynamoDB stops a page once it has read this much.
const PAGE_BYTES: usize = 1 << 20;

/// What a reply says, besides what it costs.
#[derive(Debug, Default, PartialEq)]
pub struct Reply<'a> {
    /// Items returned or changed.
    pub rows: u64,
    /// Of the whole request, or of one of its members.
    pub failure: Option<Failure>,
    pub has_next_page: bool,
    /// Where the next page of a stream begins.
    pub iterator: Option<&'a [u8]>,
}

impl<'a> Reply<'a> {
    /// Settles `bill`. A body that cannot be read leaves it at what the request alone implies.
    pub fn read(status: u16, body: &'a [u8], bill: &mut Bill) -> Self {
        if status >= 300 {
            let failure = Failure::of_reply(status, body);
            if failure != Failure::Condition {
                bill.clear();
            }
            return Self {
                failure: Some(failure),
                ..Self::default()
            };
        }
        let mut reader = Reader {
            bill,
            reply: Self::default(),
            bytes: 0,
            counts: (0, 0),
            capacity: None,
        };
        let _ = Cursor::new(body).object(|cursor, name| reader.member(cursor, name));
        reader.finish()
    }
}

struct Reader<'a, 'b> {
    bill: &'b mut Bill,
    reply: Reply<'a>,
    /// The size of the items of a reply to a single query.
    bytes: usize,
    /// The items that passed the filter, and those that were read for it.
    counts: (usize, usize),
    /// It is read last, once the lines that it is shared among are known.
    capacity: Option<Cursor<'a>>,
}

impl<'a> Reader<'a, '_> {
    fn member(&mut self, cursor: &mut Cursor<'a>, name: Quoted) -> Result<()> {
        match (name.raw, cursor.peek()) {
            (b"Item", Some(b'{')) => self.bytes = self.item(cursor)?,
            (b"Items", Some(b'[')) => {
                cursor.array(|cursor| self.item(cursor).map(|bytes| self.bytes += bytes))?
            }
            (b"Attributes", Some(b'{')) => self.bytes = size::item(cursor)?,
            (b"Count", _) => self.counts.0 = number(cursor)?,
            (b"ScannedCount", _) => self.counts.1 = number(cursor)?,
            (b"Responses", Some(b'{')) => {
                cursor.object(|cursor, table| self.items_of(cursor, text(table)))?
            }
            (b"Responses", Some(b'[')) => self.responses(cursor)?,
            (b"UnprocessedKeys" | b"UnprocessedItems", Some(b'{')) => {
                cursor.object(|cursor, table| self.unprocessed(cursor, text(table)))?
            }
            (b"Records" | b"SearchResults", Some(b'[')) => self.reply.rows += count(cursor)? as u64,
            (b"ShardIterator" | b"NextShardIterator", Some(b'"')) => {
                self.reply.iterator = Some(cursor.string()?.raw)
            }
            (name, _) => {
                self.reply.has_next_page |= matches!(name, b"LastEvaluatedKey" | b"NextToken");
                if name == b"ConsumedCapacity" {
                    self.capacity = Some(cursor.clone());
                }
                cursor.skip()?;
            }
        }
        Ok(())
    }

    fn item(&mut self, cursor: &mut Cursor) -> Result<usize> {
        self.reply.rows += 1;
        size::item(cursor)
    }

    /// A batch's items come in no order, so a table's sizes go to its keys as they come.
    fn items_of(&mut self, cursor: &mut Cursor, table: &str) -> Result<()> {
        let mut lines = self.bill.lines_of(table);
        cursor.array(|cursor| {
            let bytes = size::item(cursor)?;
            self.reply.rows += 1;
            lines.next().into_iter().for_each(|line| line.bytes = bytes);
            Ok(())
        })
    }

    /// Reads an answer for each member, in the order of the request.
    fn responses(&mut self, cursor: &mut Cursor) -> Result<()> {
        let mut position = 0;
        cursor.array(|cursor| {
            position += 1;
            if cursor.peek() != Some(b'{') {
                return cursor.skip();
            }
            let (mut bytes, mut failure) = (0, None);
            cursor.object(|cursor, name| match (name.raw, cursor.peek()) {
                (b"Item", Some(b'{')) => self.item(cursor).map(|item| bytes = item),
                (b"Error", Some(b'{')) => {
                    Failure::of_member(cursor).map(|error| failure = Some(error))
                }
                _ => cursor.skip(),
            })?;
            if let Some(line) = self.bill.lines.get_mut(position - 1) {
                line.bytes = line.bytes.max(bytes);
                line.changes &= failure.is_none();
                line.served = failure.is_none_or(|failure| failure == Failure::Condition);
            }
            // Of the members' errors, only a throttle is the whole request's trouble.
            self.reply.failure = self
                .reply
                .failure
                .or(failure.filter(|&failure| failure == Failure::Throttled));
            Ok(())
        })
    }

    /// What a batch leaves undone costs nothing, and mostly means that the table throttled it.
    fn unprocessed(&mut self, cursor: &mut Cursor, table: &str) -> Result<()> {
        let mut undone = 0;
        if cursor.peek() == Some(b'[') {
            undone = count(cursor)?;
        } else {
            cursor.object(|cursor, name| match name.raw {
                b"Keys" => count(cursor).map(|keys| undone = keys),
                _ => cursor.skip(),
            })?;
        }
        for line in self.bill.lines_of(table).rev().take(undone) {
            line.served = false;
            self.reply.failure = Some(Failure::Throttled);
        }
        Ok(())
    }

    fn finish(mut self) -> Reply<'a> {
        if let [only] = &mut self.bill.lines[..] {
            let (passed, read) = self.counts;
            // A filter saves nothing: what it dropped is taken to be like what it kept.
            let all = if read > passed && passed > 0 {
                (self.bytes.saturating_mul(read) / passed).min(PAGE_BYTES)
            } else {
                0
            };
            only.bytes = only.bytes.max(self.bytes).max(all);
        }
        // A write that returns its item still changed only one.
        let changed = self
            .bill
            .lines
            .iter()
            .filter(|line| line.served && line.changes)
            .count();
        self.reply.rows = self.reply.rows.max(changed as u64);
        if let Some(mut cursor) = self.capacity {
            let mut entry = |cursor: &mut Cursor| consumed(cursor, self.bill);
            let _ = if cursor.peek() == Some(b'[') {
                cursor.array(entry)
            } else {
                entry(&mut cursor)
            };
        }
        self.reply
    }
}

/// Reads one table's `ConsumedCapacity`, which includes its indexes'.
fn consumed(cursor: &mut Cursor, bill: &mut Bill) -> Result<()> {
    let (mut table, mut units) = ("", None);
    cursor.object(|cursor, name| match name.raw {
        b"TableName" => cursor.string().map(|name| table = text(name)),
        b"CapacityUnits" => number::<f64>(cursor).map(|read| units = Some(read)),
        _ => cursor.skip(),
    })?;
    units
        .filter(|units| units.is_finite() && *units >= 0.0)
        .inspect(|&units| bill.measure(table, units));
    Ok(())
}

fn count(cursor: &mut Cursor) -> Result<usize> {
    let mut count = 0;
    cursor.array(|cursor| cursor.skip().map(|()| count += 1))?;
    Ok(count)
}

fn number<T: std::str::FromStr>(cursor: &mut Cursor) -> Result<T> {
    let digits = str::from_utf8(cursor.scalar()?).ok();
    digits
        .and_then(|digits| digits.parse().ok())
        .ok_or(Error::Json(cursor.position()))
}

/// A table's name has nothing that needs an escape.
fn text(name: Quoted<'_>) -> &str {
    str::from_utf8(name.raw).unwrap_or_default()
}
