//! Where a message ends, and which part of a reply is the same every time.

use memchr::memmem;

pub const MONGODB_HEADER: usize = 16;
pub const CQL_HEADER: usize = 9;
pub const SEGMENT_HEADER: usize = 6;
pub const SEGMENT_PAYLOAD: usize = (1 << 17) - 1;
const SEGMENT_CHECKSUM: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Framing {
    Mongodb,
    Cql,
    /// Version 5, with one envelope under way at a time.
    CqlSegments,
    Http,
}

impl Framing {
    /// That of the first exchange of a connection.
    pub fn at_start(self) -> Self {
        match self {
            Self::CqlSegments => Self::Cql,
            other => other,
        }
    }

    /// The length of the first message, once all of it is there.
    pub fn whole(self, bytes: &[u8]) -> Option<usize> {
        let envelope = |at: usize| {
            let length = bytes.get(at + 5..)?.first_chunk()?;
            Some(CQL_HEADER + u32::from_be_bytes(*length) as usize)
        };
        let length = match self {
            Self::Mongodb => u32::from_le_bytes(*bytes.first_chunk()?) as usize,
            Self::Cql => envelope(0)?,
            Self::CqlSegments => {
                let length = envelope(SEGMENT_HEADER)?;
                length + length.div_ceil(SEGMENT_PAYLOAD) * (SEGMENT_HEADER + SEGMENT_CHECKSUM)
            }
            Self::Http => http_length(bytes)?,
        };
        (length <= bytes.len()).then_some(length)
    }

    /// A message without its ids and dates.
    pub fn content(self, message: &[u8]) -> &[u8] {
        match self {
            Self::Mongodb => &message[MONGODB_HEADER..],
            Self::Cql => &message[4..],
            Self::CqlSegments => message,
            Self::Http => &message[memmem::find(message, b"\r\n\r\n").map_or(0, |at| at + 4)..],
        }
    }

    /// Whether a reply has this content. The DynamoDB engine orders an item's attributes at random,
    /// so there the bytes need only add up to the same.
    pub fn has_content(self, reply: &[u8], content: &[u8]) -> bool {
        let sum = |bytes: &[u8]| bytes.iter().map(|&byte| u32::from(byte)).sum::<u32>();
        let own = self.content(reply);
        own == content
            || self == Self::Http && own.len() == content.len() && sum(own) == sum(content)
    }

    pub fn is_error(self, reply: &[u8]) -> bool {
        match self {
            Self::Mongodb => memmem::find(reply, b"errmsg\0").is_some(),
            Self::Cql => reply[4] == 0,
            Self::CqlSegments => reply[SEGMENT_HEADER + 4] == 0,
            Self::Http => !reply.starts_with(b"HTTP/1.1 200"),
        }
    }

    /// Which of a connection's requests in flight a reply belongs to.
    pub fn stream(self, reply: &[u8]) -> usize {
        match self {
            Self::Cql => u16::from_be_bytes([reply[2], reply[3]]).into(),
            _ => 0,
        }
    }

    pub fn set_stream(self, request: &mut [u8], stream: usize) {
        if self == Self::Cql {
            request[2..4].copy_from_slice(&(stream as u16).to_be_bytes());
        }
    }
}

fn http_length(bytes: &[u8]) -> Option<usize> {
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut response = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(head) = response.parse(bytes).ok()? else {
        return None;
    };
    let is_length = |header: &&httparse::Header| header.name.eq_ignore_ascii_case("content-length");
    let body = str::from_utf8(response.headers.iter().find(is_length)?.value).ok()?;
    Some(head + body.parse::<usize>().ok()?)
}
