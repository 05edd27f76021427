//! The head of an HTTP/1 message, borrowed from the bytes that it came in.

use std::mem::MaybeUninit;

use httparse::{Header, ParserConfig, Status::Complete};

use super::Broken;

/// DynamoDB takes 16 KB of headers.
pub const LONGEST_HEAD: usize = 64 * 1024;
const MOST_HEADERS: usize = 100;

/// Where a head keeps its list of headers.
pub struct Room<'a>([MaybeUninit<Header<'a>>; MOST_HEADERS]);

pub struct Head<'a, Line> {
    pub line: Line,
    pub is_version_1_1: bool,
    /// All of it, with the empty line at its end.
    pub bytes: &'a [u8],
    headers: &'a [Header<'a>],
}

pub type RequestHead<'a> = Head<'a, RequestLine<'a>>;
pub type ReplyHead<'a> = Head<'a, StatusLine<'a>>;

pub struct RequestLine<'a> {
    pub method: &'a str,
    /// With its query string.
    pub path: &'a str,
    /// A client with an HTTP proxy setting sends a whole URL. Its host never picks the upstream.
    pub had_host: bool,
}

#[derive(Clone, Copy)]
pub struct StatusLine<'a> {
    pub code: u16,
    pub reason: &'a str,
}

impl Default for Room<'_> {
    #[inline]
    fn default() -> Self {
        Self([const { MaybeUninit::uninit() }; MOST_HEADERS])
    }
}

impl<'a> RequestHead<'a> {
    /// `None` until all of it has come.
    pub fn read<'b: 'a>(bytes: &'b [u8], room: &'a mut Room<'b>) -> Result<Option<Self>, Broken> {
        let mut parsed = httparse::Request::new(&mut []);
        let status = parsed.parse_with_uninit_headers(window(bytes), &mut room.0);
        Ok(taken(bytes, status)?.map(|bytes| {
            let target = parsed.path.unwrap_or_default();
            let path = path_in_url(target);
            Self {
                line: RequestLine {
                    method: parsed.method.unwrap_or_default(),
                    path: path.unwrap_or(target),
                    had_host: path.is_some(),
                },
                is_version_1_1: parsed.version == Some(1),
                bytes,
                headers: parsed.headers,
            }
        }))
    }
}

impl<'a> ReplyHead<'a> {
    /// `None` until all of it has come.
    pub fn read<'b: 'a>(bytes: &'b [u8], room: &'a mut Room<'b>) -> Result<Option<Self>, Broken> {
        let (mut parsed, parser) = (httparse::Response::new(&mut []), ParserConfig::default());
        let status =
            parser.parse_response_with_uninit_headers(&mut parsed, window(bytes), &mut room.0);
        Ok(taken(bytes, status)?.map(|bytes| Self {
            line: StatusLine {
                code: parsed.code.unwrap_or_default(),
                reason: parsed.reason.unwrap_or_default(),
            },
            is_version_1_1: parsed.version == Some(1),
            bytes,
            headers: parsed.headers,
        }))
    }
}

impl<'a, Line> Head<'a, Line> {
    pub fn headers(&self) -> impl Iterator<Item = (&'a str, &'a [u8])> + Clone + use<'a, Line> {
        self.headers.iter().map(|it| (it.name, it.value))
    }

    /// The values of each header of this name.
    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &'a [u8]> + use<'a, Line> {
        let named = move |it: &&Header| it.name.eq_ignore_ascii_case(name);
        self.headers.iter().filter(named).map(|it| it.value)
    }

    /// The value of a header that may be left out, but not repeated.
    pub fn single(&self, name: &'static str) -> Result<Option<&'a [u8]>, Repeated> {
        let mut values = self.all(name);
        let first = values.next();
        values.next().map_or(Ok(first), |_| Err(Repeated))
    }

    /// The text of a header that stands exactly once.
    pub fn text(&self, name: &'static str) -> Option<&'a str> {
        str::from_utf8(self.single(name).ok()??).ok()
    }

    /// Whether the sender takes the connection for ended after this exchange.
    pub fn closes(&self) -> bool {
        let mut options = (self.all("connection")).flat_map(|it| it.split(|&byte| byte == b','));
        !self.is_version_1_1 || options.any(|it| it.trim_ascii().eq_ignore_ascii_case(b"close"))
    }
}

pub struct Repeated;

/// As much as a parser of lines may look at.
pub(super) fn window(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(LONGEST_HEAD)]
}

/// What such a parser took from the front, if that has all come.
pub(super) fn taken(
    bytes: &[u8],
    status: httparse::Result<usize>,
) -> Result<Option<&[u8]>, Broken> {
    match status {
        Ok(Complete(length)) => Ok(Some(&bytes[..length])),
        Ok(_) if bytes.len() < LONGEST_HEAD => Ok(None),
        Ok(_) | Err(httparse::Error::TooManyHeaders) => Err(Broken::LongHead),
        Err(_) => Err(Broken::NotHttp),
    }
}

fn path_in_url(target: &str) -> Option<&str> {
    if target.starts_with('/') {
        return None;
    }
    let (_, rest) = target.split_once("://")?;
    Some(rest.find('/').map_or("/", |at| &rest[at..]))
}
