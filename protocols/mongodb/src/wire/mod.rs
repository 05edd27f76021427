//! Frames: the header, OP_MSG with its sections, and the OP_QUERY of a handshake.

mod compression;

pub(crate) use compression::Inflater;

use crate::bson::{self, Document};
use crate::{Reading, Unreadable};

pub(crate) const HEADER: usize = 16;
/// The server closes the connection of a client that declares more.
pub(crate) const LARGEST_MESSAGE: usize = 48_000_000;

pub(crate) const OP_REPLY: i32 = 1;
pub(crate) const OP_QUERY: i32 = 2004;
pub(crate) const OP_GET_MORE: i32 = 2005;
pub(crate) const OP_COMPRESSED: i32 = 2012;
pub(crate) const OP_MSG: i32 = 2013;

const CHECKSUM_PRESENT: u32 = 1;
pub(crate) const MORE_TO_COME: u32 = 1 << 1;
/// A peer that does not know one of the low sixteen flags must refuse the message.
const UNKNOWN_REQUIRED_FLAGS: u32 = 0xffff & !(CHECKSUM_PRESENT | MORE_TO_COME);

/// Flags, a cursor id, a starting position and a count come before the document of an OP_REPLY.
const REPLY_PREFIX: usize = 20;
const TRUNCATED: Unreadable = Unreadable("ends before its sections do");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Header {
    pub length: usize,
    pub request_id: i32,
    pub response_to: i32,
    pub opcode: i32,
}

impl Header {
    /// The header that `bytes` start with, if it has all arrived.
    #[inline]
    pub fn read(bytes: &[u8]) -> Result<Option<Self>, &'static str> {
        let Some(declared) = bytes
            .first_chunk()
            .map(|length| u32::from_le_bytes(*length))
        else {
            return Ok(None);
        };
        if !(HEADER..=LARGEST_MESSAGE).contains(&(declared as usize)) {
            return Err("declared a message of under 16 or over 48,000,000 bytes");
        }
        let ([_, request_id, response_to, opcode, ..], _) = bytes.as_chunks() else {
            return Ok(None);
        };
        let [request_id, response_to, opcode] =
            [request_id, response_to, opcode].map(|field| i32::from_le_bytes(*field));
        Ok(Some(Self {
            length: declared as usize,
            request_id,
            response_to,
            opcode,
        }))
    }

    /// A message with this header, but for its length.
    pub fn frame(self, parts: &[&[u8]]) -> Vec<u8> {
        let length = HEADER + parts.iter().map(|part| part.len()).sum::<usize>();
        let mut frame = Vec::with_capacity(length);
        frame.extend(
            [
                length as i32,
                self.request_id,
                self.response_to,
                self.opcode,
            ]
            .map(i32::to_le_bytes)
            .as_flattened(),
        );
        parts.iter().for_each(|part| frame.extend_from_slice(part));
        frame
    }
}

/// A message without its header, and no longer compressed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Payload<'a> {
    pub opcode: i32,
    pub bytes: &'a [u8],
}

impl<'a> Payload<'a> {
    /// Whether another message follows without an answer to this one.
    #[inline]
    pub fn has_more_to_come(self) -> bool {
        self.opcode == OP_MSG && self.flags() & MORE_TO_COME != 0
    }

    #[inline]
    pub fn is_answered(self) -> bool {
        matches!(self.opcode, OP_MSG | OP_QUERY | OP_GET_MORE) && !self.has_more_to_come()
    }

    /// Where the document of a reply starts.
    #[inline]
    pub fn reply_offset(opcode: i32) -> usize {
        if opcode == OP_REPLY { REPLY_PREFIX } else { 5 }
    }

    pub fn reply_body(self) -> Option<Document<'a>> {
        let (body, _) = Document::split(self.bytes.get(Self::reply_offset(self.opcode)..)?).ok()?;
        Some(body)
    }

    /// The whole message again, with `new` in place of `old`, which is a part of it.
    /// It is sent plain and without a checksum, which every peer takes.
    pub fn replace(self, header: Header, old: Document<'_>, new: &[u8]) -> Vec<u8> {
        let start = old.bytes().as_ptr().addr() - self.bytes.as_ptr().addr();
        let (mut flags, mut after) = (self.flags(), &self.bytes[start + old.bytes().len()..]);
        if self.opcode == OP_MSG && flags & CHECKSUM_PRESENT != 0 {
            (flags, after) = (
                flags & !CHECKSUM_PRESENT,
                &after[..after.len().saturating_sub(4)],
            );
        }
        let parts = [&flags.to_le_bytes(), &self.bytes[4..start], new, after];
        Header {
            opcode: self.opcode,
            ..header
        }
        .frame(&parts)
    }

    #[inline]
    fn flags(self) -> u32 {
        self.bytes
            .first_chunk()
            .map_or(0, |flags| u32::from_le_bytes(*flags))
    }
}

/// A request, in its sections.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Message<'a> {
    pub body: Document<'a>,
    pub sequences: Sequences<'a>,
    pub is_legacy: bool,
    pub is_answered: bool,
}

/// No command takes more than two.
pub(crate) type Sequences<'a> = [Option<Sequence<'a>>; 2];

/// Documents that stand for an array in the body.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sequence<'a> {
    pub name: &'a [u8],
    pub documents: &'a [u8],
}

impl<'a> Message<'a> {
    #[inline]
    pub fn read(payload: Payload<'a>) -> Reading<Self> {
        let rest = payload.bytes.get(4..).ok_or(TRUNCATED)?;
        let mut sequences = Sequences::default();
        let body = match payload.opcode {
            OP_MSG => sections(payload.flags(), rest, &mut sequences)?,
            OP_QUERY => legacy_command(rest)?,
            _ => return Err(Unreadable("has an opcode that MongoDB no longer takes")),
        };
        Ok(Self {
            body,
            sequences,
            is_legacy: payload.opcode == OP_QUERY,
            is_answered: payload.is_answered(),
        })
    }
}

#[inline]
fn sections<'a>(
    flags: u32,
    mut rest: &'a [u8],
    sequences: &mut Sequences<'a>,
) -> Reading<Document<'a>> {
    if flags & UNKNOWN_REQUIRED_FLAGS != 0 {
        return Err(Unreadable("has an unknown required flag"));
    }
    // The server checks it, since the bytes reach it unchanged.
    if flags & CHECKSUM_PRESENT != 0 {
        rest = rest.split_last_chunk::<4>().ok_or(TRUNCATED)?.0;
    }
    let (mut body, mut places) = (None, sequences.iter_mut());
    while let Some(kind) = rest.split_off_first() {
        match kind {
            0 if body.is_none() => {
                let (document, after) = Document::split(rest)?;
                (body, rest) = (Some(document), after);
            }
            1 if let Some(place) = places.next() => {
                let section =
                    bson::length_at(rest).and_then(|length| rest.split_off(..length)?.get(4..));
                let (name, documents) = section.and_then(bson::split_name).ok_or(TRUNCATED)?;
                *place = Some(Sequence { name, documents });
            }
            _ => return Err(Unreadable("has an unknown section, or too many")),
        }
    }
    body.ok_or(Unreadable("has no body"))
}

fn legacy_command(rest: &[u8]) -> Reading<Document<'_>> {
    const SKIP_AND_LIMIT: usize = 8;
    let (namespace, rest) = bson::split_name(rest).ok_or(TRUNCATED)?;
    if !namespace.ends_with(b".$cmd") {
        return Err(Unreadable("is an OP_QUERY on a collection"));
    }
    let (query, _) = Document::split(rest.get(SKIP_AND_LIMIT..).ok_or(TRUNCATED)?)?;
    // Old drivers wrap the command, to send a read preference beside it.
    let wrapped = query.first().filter(|first| first.key == b"$query");
    Ok(wrapped.and_then(|first| first.document()).unwrap_or(query))
}

/// A command of the gateway's own.
pub(crate) fn request(body: &[u8]) -> Vec<u8> {
    // Replies come in order, so the id tells nothing apart.
    Header {
        length: 0,
        request_id: i32::MAX,
        response_to: 0,
        opcode: OP_MSG,
    }
    .frame(&[&[0; 5], body])
}

/// The gateway's own answer to a request.
pub(crate) fn reply(request_id: i32, request_opcode: i32, body: &[u8]) -> Vec<u8> {
    let header = Header {
        length: 0,
        request_id: 0,
        response_to: request_id,
        opcode: OP_MSG,
    };
    if request_opcode == OP_MSG {
        return header.frame(&[&[0; 5], body]);
    }
    let one_document = 1i32.to_le_bytes();
    Header {
        opcode: OP_REPLY,
        ..header
    }
    .frame(&[&[0; REPLY_PREFIX - 4], &one_document, body])
}
