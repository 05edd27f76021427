//! Borrowed views of the requests that carry statements.

use crate::wire::{Header, Reader, Version, WireError, flag, opcode};

/// Twice what servers take by default.
pub const LARGEST_REQUEST: usize = 32 << 20;
/// More than any server allows. The name is copied for each statement of a batch.
const LONGEST_KEYSPACE: usize = 255;

const VALUES: u32 = 0x01;
const PAGE_SIZE: u32 = 0x04;
const PAGING_STATE: u32 = 0x08;
const SERIAL_CONSISTENCY: u32 = 0x10;
const TIMESTAMP: u32 = 0x20;
const NAMED_VALUES: u32 = 0x40;
const KEYSPACE: u32 = 0x80;
const PREPARE_KEYSPACE: u32 = 0x01;

/// A `QUERY`, `EXECUTE`, `BATCH` or `PREPARE`.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub content: Content<'a>,
    pub options: Options<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum Content<'a> {
    Single(Call<'a>),
    Batch { logged: bool, calls: Calls<'a> },
    Prepare(&'a [u8]),
}

/// One statement with its bound values.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub source: Source<'a>,
    pub values: Values<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source<'a> {
    Text(&'a [u8]),
    Id(&'a [u8]),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    pub consistency: u16,
    /// Set when it asks for a page after the first.
    pub paging_state: Option<&'a [u8]>,
    /// Version 5 lets a request override the connection's keyspace.
    pub keyspace: Option<&'a str>,
}

/// The members of a batch, already known to be well formed.
#[derive(Clone, Copy, Debug)]
pub struct Calls<'a>(Reader<'a>);

/// Bound values as they are on the wire, already known to be well formed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Values<'a> {
    pub encoded: &'a [u8],
    /// Whether each has its marker's name in front.
    pub named: bool,
}

impl<'a> Request<'a> {
    /// Reads a plain body. Like the server, it ignores what follows the fields that it knows.
    #[inline]
    pub fn read(version: Version, header: &Header, body: &'a [u8]) -> Result<Self, WireError> {
        let mut reader = Reader::new(body);
        if header.has(flag::CUSTOM_PAYLOAD) {
            reader.skip_bytes_map()?;
        }
        let source = match header.opcode {
            opcode::QUERY => Source::Text(reader.long_bytes()?),
            opcode::EXECUTE => Source::Id(reader.short_bytes()?),
            opcode::BATCH => return Self::batch(version, reader),
            opcode::PREPARE => return Self::prepare(version, reader),
            _ => return Err(WireError::Malformed("an unknown opcode")),
        };
        if header.opcode == opcode::EXECUTE && version == Version::V5 {
            let _result_metadata_id = reader.short_bytes()?;
        }
        let (values, options) = parameters(version, reader)?;
        Ok(Self {
            content: Content::Single(Call { source, values }),
            options,
        })
    }

    fn batch(version: Version, mut reader: Reader<'a>) -> Result<Self, WireError> {
        let logged = reader.byte()? == 0;
        let count = reader.short()?;
        let start = reader;
        (0..count).try_for_each(|_| Call::read(&mut reader).map(drop))?;
        let calls = Calls(Reader::new(reader.since(start)));
        let (_, options) = parameters(version, reader)?;
        Ok(Self {
            content: Content::Batch { logged, calls },
            options,
        })
    }

    fn prepare(version: Version, mut reader: Reader<'a>) -> Result<Self, WireError> {
        let content = Content::Prepare(reader.long_bytes()?);
        let has_keyspace = version == Version::V5 && reader.int()? as u32 & PREPARE_KEYSPACE != 0;
        let keyspace = has_keyspace.then(|| keyspace(&mut reader)).transpose()?;
        Ok(Self {
            content,
            options: Options {
                keyspace,
                ..Options::default()
            },
        })
    }
}

#[inline]
fn parameters(version: Version, mut reader: Reader) -> Result<(Values, Options), WireError> {
    let mut options = Options {
        consistency: reader.short()?,
        ..Options::default()
    };
    let flags = match version {
        Version::V5 => reader.int()? as u32,
        Version::V3 | Version::V4 => reader.byte()?.into(),
    };
    let has = |flag| flags & flag != 0;
    let values = match has(VALUES) {
        true => Values::read(&mut reader, has(NAMED_VALUES))?,
        false => Values::default(),
    };
    reader.take(if has(PAGE_SIZE) { 4 } else { 0 })?;
    if has(PAGING_STATE) {
        options.paging_state = reader.value()?.bytes();
    }
    // Cassandra honours this flag in every version, though only version 5 specifies it.
    if has(KEYSPACE) {
        reader.take(if has(SERIAL_CONSISTENCY) { 2 } else { 0 })?;
        reader.take(if has(TIMESTAMP) { 8 } else { 0 })?;
        if version < Version::V5 {
            return Err(WireError::Malformed(
                "a keyspace, which needs protocol version 5",
            ));
        }
        options.keyspace = Some(keyspace(&mut reader)?);
    }
    Ok((values, options))
}

fn keyspace<'a>(reader: &mut Reader<'a>) -> Result<&'a str, WireError> {
    Some(reader.string()?)
        .filter(|name| name.len() <= LONGEST_KEYSPACE)
        .ok_or(WireError::Malformed("a keyspace whose name is too long"))
}

impl<'a> Call<'a> {
    fn read(reader: &mut Reader<'a>) -> Result<Self, WireError> {
        let source = match reader.byte()? {
            0 => Source::Text(reader.long_bytes()?),
            1 => Source::Id(reader.short_bytes()?),
            _ => return Err(WireError::Malformed("an unknown kind of batch member")),
        };
        Ok(Self {
            source,
            values: Values::read(reader, false)?,
        })
    }
}

impl<'a> Iterator for Calls<'a> {
    type Item = Call<'a>;

    fn next(&mut self) -> Option<Call<'a>> {
        Call::read(&mut self.0).ok()
    }
}

impl<'a> Values<'a> {
    #[inline]
    fn read(reader: &mut Reader<'a>, named: bool) -> Result<Self, WireError> {
        let count = reader.short()?;
        let start = *reader;
        for _ in 0..count {
            if named {
                reader.short_bytes()?;
            }
            reader.value()?;
        }
        Ok(Self {
            encoded: reader.since(start),
            named,
        })
    }
}
