//! What a reply says of its cost, read as it streams past: a large one is never held whole.

use shapegate_policy::usage::ErrorClass;

use crate::bson::{self, ARRAY, DOCUMENT, Document, Element};
use crate::command::Class;
use crate::wire::Payload;

pub(crate) const UNAUTHORIZED: u64 = 13;

/// Errors after which drivers try again, here or on another member.
pub(crate) fn is_transient(code: u64) -> bool {
    matches!(
        code,
        6 | 7
            | 89
            | 91
            | 133
            | 134
            | 189
            | 262
            | 9001
            | 10058
            | 10107
            | 11600
            | 11602
            | 13435
            | 13436
    )
}

pub(crate) fn is_ok(reply: Document<'_>) -> bool {
    reply.flag("ok")
}

const DUPLICATE_KEY: u64 = 11_000;

/// The totals in one reply.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Summary {
    pub is_ok: bool,
    /// A login has reached its end.
    pub is_done: bool,
    /// Zero if no cursor stays open.
    pub cursor: i64,
    pub has_duplicate_key: bool,
    code: u64,
    has_write_errors: bool,
    has_write_concern_error: bool,
    returned: u64,
    matched: u64,
    changed: u64,
}

impl Summary {
    /// Rows returned or changed.
    #[inline]
    pub fn rows(&self, class: Class) -> u64 {
        match class {
            Class::Count => self.is_ok.into(),
            Class::Insert | Class::Delete | Class::FindAndModify => self.matched,
            Class::Update | Class::BulkWrite => self.changed,
            _ => self.returned,
        }
    }

    #[inline]
    pub fn error(&self) -> Option<ErrorClass> {
        Some(match self.code {
            _ if self.is_ok && self.has_write_concern_error => ErrorClass::Timeout,
            _ if self.is_ok => return self.has_write_errors.then_some(ErrorClass::Other),
            24 | 50 | 89 | 262 => ErrorClass::Timeout,
            433 | 449 | 462 | 16500 => ErrorClass::Throttled,
            code if is_transient(code) => ErrorClass::Unavailable,
            _ => ErrorClass::Other,
        })
    }
}

/// Reads the payload of one reply, in pieces of any size.
#[derive(Debug)]
pub(crate) struct ReplyReader {
    pub summary: Summary,
    /// Bytes of the payload that have not been read.
    remaining: usize,
    /// How many of them lie before the next element.
    skip: usize,
    within: Within,
}

/// The few places in a reply that are looked into.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Within {
    Body,
    Cursor,
    Batch,
    Values,
    Upserted,
    LastError,
    WriteErrors,
    WriteError,
}

impl ReplyReader {
    #[inline]
    pub fn new(opcode: i32, payload_length: usize) -> Self {
        let skip = Payload::reply_offset(opcode) + 4;
        Self {
            summary: Summary::default(),
            remaining: payload_length,
            skip,
            within: Within::Body,
        }
    }

    pub fn whole(payload: Payload<'_>) -> Summary {
        let mut reader = Self::new(payload.opcode, payload.bytes.len());
        reader.read(payload.bytes);
        reader.summary
    }

    #[inline]
    pub fn is_finished(&self) -> bool {
        self.remaining == 0
    }

    /// Returns how many bytes it has read. It leaves only the start of an element that is cut off.
    #[inline]
    pub fn read(&mut self, bytes: &[u8]) -> usize {
        /// An element that cannot be read from this much is not one of the server's.
        const LONGEST_HEAD: usize = 1024;
        let offered = bytes.len().min(self.remaining);
        let mut rest = &bytes[..offered];
        loop {
            let skipped = self.skip.min(rest.len());
            (self.skip, rest) = (self.skip - skipped, &rest[skipped..]);
            if rest.is_empty() {
                break;
            }
            match self.element(rest) {
                Some(length) => self.skip = length,
                None if offered == self.remaining || rest.len() > LONGEST_HEAD => {
                    self.skip = usize::MAX
                }
                None => break,
            }
        }
        self.remaining -= offered - rest.len();
        offered - rest.len()
    }

    /// Notes the element that `bytes` start with, and returns the distance to the next one.
    #[inline]
    fn element(&mut self, bytes: &[u8]) -> Option<usize> {
        if bytes.first() == Some(&0) {
            let is_end = self.within == Within::Body;
            self.within = match self.within {
                Within::Batch => Within::Cursor,
                Within::WriteError => Within::WriteErrors,
                _ => Within::Body,
            };
            return Some(if is_end { usize::MAX } else { 1 });
        }
        let (kind, key, value) = bson::head(bytes)?;
        let (head, size) = (bytes.len() - value.len(), bson::value_size(kind, value)?);
        let element = || {
            Some(Element {
                kind,
                key,
                bytes: value.get(..size)?,
            })
        };
        let add = |sum: u64| Some(sum.saturating_add(element()?.count().unwrap_or_default()));
        let (summary, outer) = (&mut self.summary, self.within);
        match (outer, kind, key) {
            (Within::Batch | Within::Values, ..) => summary.returned += 1,
            (Within::Upserted, ..) => summary.changed = summary.changed.saturating_add(1),
            (Within::Body, DOCUMENT, b"cursor") => self.within = Within::Cursor,
            (Within::Body, DOCUMENT, b"lastErrorObject") => self.within = Within::LastError,
            (Within::Body, ARRAY, b"values") => self.within = Within::Values,
            (Within::Body, ARRAY, b"upserted") => self.within = Within::Upserted,
            (Within::Cursor, ARRAY, b"firstBatch" | b"nextBatch") => self.within = Within::Batch,
            (Within::Cursor, _, b"id") => summary.cursor = i64::from_le_bytes(element()?.fixed()),
            (Within::Body | Within::LastError, _, b"n") => summary.matched = add(0)?,
            (Within::Body, _, b"ok") => summary.is_ok = element()?.is_true(),
            (Within::Body, _, b"done") => summary.is_done = element()?.is_true(),
            (Within::Body, _, b"code") => {
                summary.code = add(0)?;
                summary.has_duplicate_key |= summary.code == DUPLICATE_KEY;
            }
            (Within::Body, _, b"nModified" | b"nInserted" | b"nDeleted" | b"nUpserted") => {
                summary.changed = add(summary.changed)?
            }
            (Within::Body, _, b"nErrors") => summary.has_write_errors |= element()?.is_true(),
            (Within::Body, ARRAY, b"writeErrors") => {
                (summary.has_write_errors, self.within) = (true, Within::WriteErrors)
            }
            (Within::WriteErrors, DOCUMENT, _) => self.within = Within::WriteError,
            (Within::WriteError, _, b"code") => {
                summary.has_duplicate_key |= add(0)? == DUPLICATE_KEY
            }
            (Within::Body, _, b"writeConcernError") => summary.has_write_concern_error = true,
            _ => {}
        }
        Some(head + if self.within == outer { size } else { 4 })
    }
}
