//! Where a body ends (RFC 9112, section 6). Bodies are read whole: a request to be judged, and a
//! reply to be costed.

use std::borrow::Cow;

use httparse::Status::{Complete, Partial};

use super::Broken;
use super::head::{Head, LONGEST_HEAD, Repeated, taken, window};

const MOST_TRAILERS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    Length(usize),
    Chunks,
    /// Only a reply may end with its connection.
    UntilClosed,
}

pub enum Body<'a> {
    Whole {
        content: Cow<'a, [u8]>,
        /// What it takes on the wire.
        size: usize,
    },
    /// Its size on the wire, if that is known.
    Unfinished(Option<usize>),
}

/// The whole chunks of one body so far, so that they are not looked through at each read.
#[derive(Default)]
pub struct Chunks {
    length: usize,
    /// On the wire.
    size: usize,
}

impl Framing {
    /// What the head declares, if anything. Where servers could differ, that is an error.
    pub fn of<Line>(head: &Head<'_, Line>) -> Result<Option<Self>, Broken> {
        let header = |name| head.single(name).map_err(|Repeated| Broken::Length);
        match (header("content-length")?, header("transfer-encoding")?) {
            (None, None) => Ok(None),
            (Some(digits), None) => Ok(Some(Self::Length(number(digits).ok_or(Broken::Length)?))),
            (None, Some(it)) if it.eq_ignore_ascii_case(b"chunked") && head.is_version_1_1 => {
                Ok(Some(Self::Chunks))
            }
            _ => Err(Broken::Length),
        }
    }

    /// Reads the bytes that follow the head, of which there may be more than last time.
    #[inline]
    pub fn read<'a>(
        self,
        bytes: &'a [u8],
        chunks: &mut Chunks,
        limit: usize,
    ) -> Result<Body<'a>, Broken> {
        match self {
            Self::Length(size) if size > limit => Err(Broken::TooLarge),
            Self::Length(size) => Ok(match bytes.get(..size) {
                Some(content) => Body::Whole {
                    content: content.into(),
                    size,
                },
                None => Body::Unfinished(Some(size)),
            }),
            Self::Chunks => chunks.read(bytes, limit),
            Self::UntilClosed if bytes.len() > limit => Err(Broken::TooLarge),
            Self::UntilClosed => Ok(Body::Unfinished(None)),
        }
    }
}

impl Chunks {
    #[cold]
    fn read(&mut self, bytes: &[u8], limit: usize) -> Result<Body<'static>, Broken> {
        while let Some((data, size)) = chunk(&bytes[self.size..], limit - self.length)? {
            (self.length, self.size) = (self.length + data.len(), self.size + size);
            // The lines between tiny chunks take memory too.
            if self.size > 2 * limit {
                return Err(Broken::TooLarge);
            }
            if data.is_empty() {
                return std::mem::take(self).join(bytes);
            }
        }
        Ok(Body::Unfinished(None))
    }

    fn join(self, bytes: &[u8]) -> Result<Body<'static>, Broken> {
        let (mut content, mut rest) = (Vec::with_capacity(self.length), &bytes[..self.size]);
        while let Some((data, size)) = chunk(rest, self.length)? {
            content.extend_from_slice(data);
            rest = &rest[size..];
        }
        Ok(Body::Whole {
            content: content.into(),
            size: self.size,
        })
    }
}

/// The data of the first chunk and its size on the wire, if it has all come. The last chunk has no
/// data, and its trailers are dropped.
fn chunk(bytes: &[u8], most: usize) -> Result<Option<(&[u8], usize)>, Broken> {
    let (line, length) = match httparse::parse_chunk_size(window(bytes)) {
        Ok(Complete((line, length))) => (line, length.try_into().unwrap_or(usize::MAX)),
        Ok(Partial) if bytes.len() < LONGEST_HEAD => return Ok(None),
        _ => return Err(Broken::NotHttp),
    };
    // httparse lets these pass, and another proxy may read them differently.
    if !bytes[0].is_ascii_hexdigit() || bytes[..line - 1].contains(&b'\n') {
        return Err(Broken::NotHttp);
    }
    let rest = &bytes[line..];
    if length == 0 {
        let mut room = [httparse::EMPTY_HEADER; MOST_TRAILERS];
        let status = httparse::parse_headers(window(rest), &mut room).map(|status| match status {
            Complete((length, _)) => Complete(length),
            Partial => Partial,
        });
        return Ok(taken(rest, status)?.map(|trailers| (&[][..], line + trailers.len())));
    }
    if length > most {
        return Err(Broken::TooLarge);
    }
    match rest.get(length..length + 2) {
        None => Ok(None),
        Some(b"\r\n") => Ok(Some((&rest[..length], line + length + 2))),
        Some(_) => Err(Broken::NotHttp),
    }
}

/// Digits alone: `str::parse` would take a sign as well.
fn number(digits: &[u8]) -> Option<usize> {
    let text = str::from_utf8(digits).ok()?;
    text.parse().ok().filter(|_| !text.starts_with('+'))
}
