//! Reads replies: what they cost, and the few that the gateway learns from.

use shapegate_policy::usage::ErrorClass;

use crate::denial::code;
use crate::wire::{Header, Reader, Value, Version, WireError, flag, opcode};

const GLOBAL_TABLE: i32 = 0x01;
const MORE_PAGES: i32 = 0x02;
const NO_METADATA: i32 = 0x04;
const METADATA_CHANGED: i32 = 0x08;

/// Far more than the types of a schema nest.
const MAX_TYPE_DEPTH: usize = 64;

/// The start of a reply. Reading it decodes no cell, so the rest need not have arrived.
pub struct Reply<'a> {
    /// Whether the server warned of tombstones, or of the size of a batch.
    pub tombstones: bool,
    /// The trace id, warnings and custom payload, as they are on the wire.
    pub preamble: &'a [u8],
    pub content: Content<'a>,
}

pub enum Content<'a> {
    Rows(Rows<'a>),
    /// A `USE` has made this the connection's keyspace.
    Keyspace(&'a str),
    Prepared(Prepared<'a>),
    /// The schema of this keyspace has changed.
    SchemaChange(&'a str),
    Error(i32),
    /// Any other reply, from after its preamble.
    Other(Reader<'a>),
}

pub struct Rows<'a> {
    pub columns: Columns<'a>,
    /// The kind of result and its metadata, as they are on the wire.
    pub head: &'a [u8],
    pub count: usize,
    pub cells: Reader<'a>,
}

/// The metadata of a result.
pub struct Columns<'a> {
    pub count: usize,
    pub paging_state: Option<&'a [u8]>,
    flags: i32,
    specs: Reader<'a>,
}

pub struct Prepared<'a> {
    pub id: &'a [u8],
    rest: Reader<'a>,
}

impl<'a> Reply<'a> {
    #[inline]
    pub fn read(header: &Header, body: &'a [u8]) -> Result<Self, WireError> {
        let mut reader = Reader::new(body);
        reader.take(if header.has(flag::TRACING) { 16 } else { 0 })?;
        let mut tombstones = false;
        if header.has(flag::WARNINGS) {
            tombstones = reader.strings()?.into_iter().any(is_about_tombstones);
        }
        if header.has(flag::CUSTOM_PAYLOAD) {
            reader.skip_bytes_map()?;
        }
        let preamble = reader.since(Reader::new(body));
        let content = match header.opcode {
            opcode::RESULT => result(reader)?,
            opcode::ERROR => {
                let code = reader.int()?;
                tombstones |= is_about_tombstones(reader.string()?) && code != code::SYNTAX;
                Content::Error(code)
            }
            _ => Content::Other(reader),
        };
        Ok(Self {
            tombstones,
            preamble,
            content,
        })
    }

    pub fn error(&self) -> Option<ErrorClass> {
        let Content::Error(error) = self.content else {
            return None;
        };
        Some(match error {
            // The driver prepares again, and the application sees nothing of it.
            code::UNPREPARED => return None,
            code::OVERLOADED | code::SCYLLA_RATE_LIMIT => ErrorClass::Throttled,
            code::READ_TIMEOUT | code::WRITE_TIMEOUT => ErrorClass::Timeout,
            code::UNAVAILABLE | code::BOOTSTRAPPING => ErrorClass::Unavailable,
            _ => ErrorClass::Other,
        })
    }
}

/// Warnings go on to quote the query, so only their own words count.
fn is_about_tombstones(message: &str) -> bool {
    let own_words = message.split(" for query").next().unwrap_or_default();
    let batches = [
        "Batch for ",
        "Batch too large",
        "Batch modifying ",
        "Unlogged batch covering ",
    ];
    [
        " tombstones",
        " tombstone cells",
        "READ_TOO_MANY_TOMBSTONES",
    ]
    .iter()
    .any(|words| own_words.contains(words))
        || batches.iter().any(|words| own_words.starts_with(words))
}

#[inline]
fn result(mut reader: Reader) -> Result<Content, WireError> {
    let start = reader;
    Ok(match reader.int()? {
        2 => {
            let columns = Columns::read(&mut reader)?;
            let head = reader.since(start);
            Content::Rows(Rows {
                columns,
                head,
                count: reader.count()?,
                cells: reader,
            })
        }
        3 => Content::Keyspace(reader.string()?),
        4 => Content::Prepared(Prepared {
            id: reader.short_bytes()?,
            rest: reader,
        }),
        5 => Content::SchemaChange(changed_keyspace(reader)?),
        _ => Content::Other(reader),
    })
}

/// The keyspace in a result or an event that tells of a schema change.
pub fn changed_keyspace<'a>(mut reader: Reader<'a>) -> Result<&'a str, WireError> {
    let (_change, _target) = (reader.string()?, reader.string()?);
    reader.string()
}

impl<'a> Rows<'a> {
    /// Decodes all the cells, row by row.
    pub fn decode(&self) -> Result<Vec<Vec<Value<'a>>>, WireError> {
        let mut cells = self.cells;
        let count = if self.columns.count == 0 {
            0
        } else {
            self.count
        };
        (0..count)
            .map(|_| (0..self.columns.count).map(|_| cells.value()).collect())
            .collect()
    }

    /// Whether these rows answer a conditional write, and say that it did not happen.
    pub fn say_not_applied(&self) -> bool {
        let mut cells = self.cells;
        cells.value() == Ok(Value::Bytes(&[0]))
    }
}

impl<'a> Columns<'a> {
    #[inline]
    fn read(reader: &mut Reader<'a>) -> Result<Self, WireError> {
        let (flags, count) = (reader.int()?, reader.count()?);
        let paging_state = if flags & MORE_PAGES != 0 {
            reader.value()?.bytes()
        } else {
            None
        };
        if flags & METADATA_CHANGED != 0 {
            reader.short_bytes()?;
        }
        let specs = *reader;
        read_specs(reader, flags, count, |_| {})?;
        Ok(Self {
            count,
            paging_state,
            flags,
            specs,
        })
    }

    /// Empty if the client asked to be spared them.
    pub fn names(&self) -> Vec<String> {
        let (mut names, mut specs) = (Vec::new(), self.specs);
        let keep = |name: &[u8]| names.push(String::from_utf8_lossy(name).into_owned());
        // These bytes have been read once already.
        let _ = read_specs(&mut specs, self.flags, self.count, keep);
        names
    }
}

impl Prepared<'_> {
    /// The names of the columns that the statement will return.
    pub fn column_names(&self, version: Version) -> Result<Vec<String>, WireError> {
        let mut reader = self.rest;
        if version == Version::V5 {
            let _result_metadata_id = reader.short_bytes()?;
        }
        let (flags, markers) = (reader.int()?, reader.count()?);
        if version >= Version::V4 {
            let key_markers = reader.count()?;
            reader.take(2 * key_markers)?;
        }
        read_specs(&mut reader, flags, markers, |_| {})?;
        Ok(Columns::read(&mut reader)?.names())
    }
}

#[inline]
fn read_specs(
    reader: &mut Reader,
    flags: i32,
    count: usize,
    mut on_name: impl FnMut(&[u8]),
) -> Result<(), WireError> {
    if flags & NO_METADATA != 0 {
        return Ok(());
    }
    let skip_table = |reader: &mut Reader| reader.short_bytes().and(reader.short_bytes()).map(drop);
    if flags & GLOBAL_TABLE != 0 {
        skip_table(reader)?;
    }
    for _ in 0..count {
        if flags & GLOBAL_TABLE == 0 {
            skip_table(reader)?;
        }
        on_name(reader.short_bytes()?);
        skip_type(reader, MAX_TYPE_DEPTH)?;
    }
    Ok(())
}

fn skip_type(reader: &mut Reader, depth: usize) -> Result<(), WireError> {
    const CUSTOM: u16 = 0x00;
    const LIST: u16 = 0x20;
    const MAP: u16 = 0x21;
    const SET: u16 = 0x22;
    const USER_TYPE: u16 = 0x30;
    const TUPLE: u16 = 0x31;
    let depth = depth
        .checked_sub(1)
        .ok_or(WireError::Malformed("types that nest too deeply"))?;
    let id = reader.short()?;
    let parts = match id {
        CUSTOM => return reader.short_bytes().map(drop),
        LIST | SET => 1,
        MAP => 2,
        TUPLE => reader.short()?,
        USER_TYPE => {
            let (_keyspace, _name) = (reader.short_bytes()?, reader.short_bytes()?);
            reader.short()?
        }
        _ => return Ok(()),
    };
    for _ in 0..parts {
        if id == USER_TYPE {
            reader.short_bytes()?;
        }
        skip_type(reader, depth)?;
    }
    Ok(())
}
