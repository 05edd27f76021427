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

/// The chunks of one body so far, so that none is read twice.
#[derive(Default)]
pub struct Chunks {
    content: Vec<u8>,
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
            Self::Length(size) if size > limit => Err(Broken::TooLarge(limit)),
            Self::Length(size) => Ok(match bytes.get(..size) {
                Some(content) => Body::Whole {
                    content: content.into(),
                    size,
                },
                None => Body::Unfinished(Some(size)),
            }),
            Self::Chunks => chunks.read(bytes, limit),
            Self::UntilClosed if bytes.len() > limit => Err(Broken::TooLarge(limit)),
            Self::UntilClosed => Ok(Body::Unfinished(None)),
        }
    }
}

impl Chunks {
    #[cold]
    fn read(&mut self, bytes: &[u8], limit: usize) -> Result<Body<'static>, Broken> {
        loop {
            let rest = &bytes[self.size..];
            let (line, length) = match httparse::parse_chunk_size(window(rest)) {
                Ok(Complete((line, length))) => (line, length.try_into().unwrap_or(usize::MAX)),
                Ok(Partial) if rest.len() < LONGEST_HEAD => return Ok(Body::Unfinished(None)),
                _ => return Err(Broken::NotHttp),
            };
            let rest = &rest[line..];
            if length == 0 {
                return self.finish(line, rest);
            }
            // The lines between tiny chunks take memory too.
            if length > limit - self.content.len() || self.size > 2 * limit {
                return Err(Broken::TooLarge(limit));
            }
            match rest.get(length..length + 2) {
                None => return Ok(Body::Unfinished(None)),
                Some(b"\r\n") => self.content.extend_from_slice(&rest[..length]),
                Some(_) => return Err(Broken::NotHttp),
            }
            self.size += line + length + 2;
        }
    }

    /// Trailers are dropped.
    fn finish(&mut self, last_line: usize, rest: &[u8]) -> Result<Body<'static>, Broken> {
        let mut room = [httparse::EMPTY_HEADER; MOST_TRAILERS];
        let status = httparse::parse_headers(window(rest), &mut room).map(|status| match status {
            Complete((length, _)) => Complete(length),
            Partial => Partial,
        });
        Ok(
            taken(rest, status)?.map_or(Body::Unfinished(None), |trailers| {
                let Self { content, size } = std::mem::take(self);
                Body::Whole {
                    content: content.into(),
                    size: size + last_line + trailers.len(),
                }
            }),
        )
    }
}

/// Digits alone: `str::parse` would take a sign as well.
fn number(digits: &[u8]) -> Option<usize> {
    let text = str::from_utf8(digits).ok()?;
    text.parse().ok().filter(|_| !text.starts_with('+'))
}
