//! Finds the plain envelopes in a connection's bytes, whatever its version and compression.

use super::segment::{Format, Segment};
use super::{Compression, Header, WireError, flag};

/// How a connection carries envelopes. Both directions change together, during the handshake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    /// One after another, each compressed or not as its flags say.
    Envelopes(Option<Compression>),
    Segments(Format),
}

/// Reads one direction of a connection.
#[derive(Debug)]
pub struct Decoder {
    /// The size of the largest body, on the wire and inflated.
    limit: usize,
    /// How far an envelope that spans segments has been looked through.
    span: Option<Span>,
}

#[derive(Clone, Copy, Debug)]
struct Span {
    stream: i16,
    wire_bytes: usize,
    missing: usize,
}

pub enum Next<'a> {
    Frame(Frame<'a>),
    /// The start of one long envelope, which a caller may pass on and [`Framing::follow`].
    Opening {
        frame: Frame<'a>,
        header: Header,
        needs: usize,
    },
    /// More must come: this many bytes in all, or for an envelope that spans segments, about so many.
    Needs(usize),
}

/// The least that can be passed on unchanged.
pub struct Frame<'a> {
    /// On the wire.
    pub size: usize,
    /// The envelopes in it, inflated.
    pub plain: &'a [u8],
    /// The segment, if its checksum is still to be verified.
    unverified: Option<Segment<'a>>,
}

/// Bytes after which the connection cannot be read any further.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Broken {
    /// The stream that they came on, or else zero.
    pub stream: i16,
    pub error: WireError,
}

impl From<WireError> for Broken {
    fn from(error: WireError) -> Self {
        Self { stream: 0, error }
    }
}

impl Decoder {
    pub fn new(limit: usize) -> Self {
        Self { limit, span: None }
    }

    /// What stands at the start of `unread`. Only what is compressed or spans uses `scratch`.
    #[inline]
    pub fn next<'a>(
        &mut self,
        framing: Framing,
        unread: &'a [u8],
        scratch: &'a mut Vec<u8>,
    ) -> Result<Next<'a>, Broken> {
        match framing {
            Framing::Envelopes(compression) => self.envelope(compression, unread, scratch),
            Framing::Segments(format) => self.segment(format, unread, scratch),
        }
    }

    /// Notes that the caller has passed an opening on, and will follow the rest itself.
    pub fn leave_opening(&mut self) {
        self.span = None;
    }

    #[inline]
    fn header(&self, plain: &[u8]) -> Result<Option<Header>, Broken> {
        let Some(header) = Header::read(plain) else {
            return Ok(None);
        };
        match WireError::check_size(header.length, self.limit) {
            Ok(_) => Ok(Some(header)),
            Err(error) => Err(Broken {
                stream: header.stream,
                error,
            }),
        }
    }

    #[inline]
    fn envelope<'a>(
        &self,
        compression: Option<Compression>,
        unread: &'a [u8],
        scratch: &'a mut Vec<u8>,
    ) -> Result<Next<'a>, Broken> {
        let Some(header) = self.header(unread)? else {
            return Ok(Next::Needs(Header::SIZE));
        };
        let size = header.total();
        // A body that is empty is never compressed, whatever its flag.
        let compression = compression.filter(|_| header.has(flag::COMPRESSED) && header.length > 0);
        Ok(match (unread.get(..size), compression) {
            (Some(plain), None) => Next::Frame(Frame::verified(size, plain)),
            (None, None) => Next::Opening {
                frame: Frame::verified(unread.len(), unread),
                header,
                needs: size,
            },
            (None, Some(_)) => Next::Needs(size),
            (Some(envelope), Some(compression)) => {
                scratch.clear();
                scratch.resize(Header::SIZE, 0);
                let inflated =
                    compression.inflate_body(&envelope[Header::SIZE..], self.limit, scratch);
                inflated.map_err(|error| Broken {
                    stream: header.stream,
                    error,
                })?;
                let plain_header = header.encode(scratch.len() - Header::SIZE);
                scratch[..Header::SIZE].copy_from_slice(&plain_header);
                Next::Frame(Frame::verified(size, scratch))
            }
        })
    }

    fn segment<'a>(
        &mut self,
        format: Format,
        unread: &'a [u8],
        scratch: &'a mut Vec<u8>,
    ) -> Result<Next<'a>, Broken> {
        if let Some(span) = self.span {
            let gathered = self.gather(span, format, unread, scratch);
            return gathered.map_err(|error| Broken {
                stream: span.stream,
                error,
            });
        }
        let Some(segment) = format.read(unread)? else {
            return Ok(Next::Needs(format.needs(unread)));
        };
        let plain = match segment.inflates_to {
            None => segment.payload,
            Some(_) => {
                scratch.clear();
                segment.append_plain(scratch)?;
                scratch
            }
        };
        let frame = Frame {
            size: segment.size,
            plain,
            unverified: Some(segment),
        };
        if segment.self_contained {
            return Ok(Next::Frame(frame));
        }
        let header = self.header(plain)?.ok_or(WireError::Truncated)?;
        match header.total().checked_sub(plain.len()).ok_or(OVERRUN)? {
            0 => Ok(Next::Frame(frame)),
            missing => {
                self.span = Some(Span {
                    stream: header.stream,
                    wire_bytes: segment.size,
                    missing,
                });
                Ok(Next::Opening {
                    frame,
                    header,
                    needs: segment.size + 1,
                })
            }
        }
    }

    /// Waits for the last segment of a spanning envelope, and only then joins them.
    fn gather<'a>(
        &mut self,
        mut span: Span,
        format: Format,
        unread: &'a [u8],
        scratch: &'a mut Vec<u8>,
    ) -> Result<Next<'a>, WireError> {
        let framing = Framing::Segments(format);
        span.wire_bytes += framing.follow(&unread[span.wire_bytes..], &mut span.missing)?;
        // Tiny segments must not take up more than whole ones would.
        WireError::check_size(span.wire_bytes, 2 * self.limit)?;
        self.span = (span.missing > 0).then_some(span);
        let (mut segments, rest) = unread.split_at(span.wire_bytes);
        if span.missing > 0 {
            // All of it is asked for at once, with room for the segments' own bytes.
            let likely = span.missing + span.missing / 64 + 64;
            let needs = format.needs(rest).max(likely);
            return Ok(Next::Needs(span.wire_bytes + needs));
        }
        scratch.clear();
        while let Some(segment) = format.read(segments)? {
            segment.verify()?;
            segment.append_plain(scratch)?;
            segments = &segments[segment.size..];
        }
        Ok(Next::Frame(Frame::verified(span.wire_bytes, scratch)))
    }
}

const OVERRUN: WireError = WireError::Malformed("an envelope that does not end with its segment");

impl Framing {
    /// How many of `unread` continue an envelope of which `missing` plain bytes are to come.
    /// Segments count only when whole, since drivers fail on a read that ends inside one.
    pub fn follow(self, unread: &[u8], missing: &mut usize) -> Result<usize, WireError> {
        let Self::Segments(format) = self else {
            let size = unread.len().min(*missing);
            *missing -= size;
            return Ok(size);
        };
        let mut size = 0;
        while *missing > 0
            && let Some(segment) = format.read(&unread[size..])?
        {
            let plain = segment.inflates_to.unwrap_or(segment.payload.len());
            *missing = missing
                .checked_sub(plain)
                .filter(|_| !segment.self_contained)
                .ok_or(OVERRUN)?;
            size += segment.size;
        }
        Ok(size)
    }

    /// How many bytes must be there before [`follow`](Self::follow) can take any of `unread`.
    pub fn needs(self, unread: &[u8]) -> usize {
        match self {
            Self::Envelopes(_) => 1,
            Self::Segments(format) => format.needs(unread),
        }
    }

    /// Appends plain envelopes to `out`, as this connection carries them.
    pub fn write(self, plain: &[u8], out: &mut Vec<u8>) {
        match self {
            Self::Envelopes(_) => out.extend_from_slice(plain),
            Self::Segments(format) => {
                for (_, envelope) in Frame::verified(0, plain).envelopes().flatten() {
                    format.write(envelope, out);
                }
            }
        }
    }
}

impl<'a> Frame<'a> {
    fn verified(size: usize, plain: &'a [u8]) -> Self {
        Self {
            size,
            plain,
            unverified: None,
        }
    }

    /// Checks the checksum, as whoever receives the frame unchanged will do anyway.
    #[inline]
    pub fn verify(&self) -> Result<(), WireError> {
        self.unverified.as_ref().map_or(Ok(()), Segment::verify)
    }

    /// Each envelope, header included.
    #[inline]
    pub fn envelopes(&self) -> impl Iterator<Item = Result<(Header, &'a [u8]), Broken>> + use<'a> {
        let mut rest = self.plain;
        std::iter::from_fn(move || {
            let start = std::mem::take(&mut rest);
            let Some(header) = Header::read(start) else {
                return (!start.is_empty()).then_some(Err(OVERRUN.into()));
            };
            let Some((envelope, after)) = start.split_at_checked(header.total()) else {
                return Some(Err(Broken {
                    stream: header.stream,
                    error: OVERRUN,
                }));
            };
            rest = after;
            Some(Ok((header, envelope)))
        })
    }

    /// Offers each envelope to `keeps`. Returns those that it kept, unless that is all of them.
    #[inline]
    pub fn sift<E: From<Broken>>(
        &self,
        mut keeps: impl FnMut(Header, &'a [u8]) -> Result<bool, E>,
    ) -> Result<Option<Vec<u8>>, E> {
        let (mut kept, mut offset) = (None::<Vec<u8>>, 0);
        for found in self.envelopes() {
            let (header, envelope) = found?;
            match (keeps(header, envelope)?, &mut kept) {
                (true, None) => offset += envelope.len(),
                (true, Some(kept)) => kept.extend_from_slice(envelope),
                (false, None) => kept = Some(self.plain[..offset].to_vec()),
                (false, Some(_)) => {}
            }
        }
        Ok(kept)
    }
}
