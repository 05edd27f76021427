//! Sends a message on: as it came if it is plain, and otherwise written anew.
//!
//! Either way the next server finds its end where the gateway did, so no second request can hide
//! in a first.

use super::head::{Head, ReplyHead, RequestHead, StatusLine};
use crate::signing::Authorization;

/// They belong to one connection, and must not travel on.
const HOP_HEADERS: [&str; 9] = [
    "connection",
    "expect",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// What a request asks of its reply's form.
#[derive(Clone, Copy)]
pub struct Terms {
    /// A reply to `HEAD` has no body, whatever length it declares.
    pub omits_body: bool,
    /// The client's connection ends after it.
    pub closes: bool,
}

/// A message that is being written.
pub struct Writer(Vec<u8>);

impl<Line> Head<'_, Line> {
    /// Whether it is right for the next connection as well, and no server could read it otherwise.
    pub fn is_plain(&self) -> bool {
        let is_hop = |(name, value): (&str, &[u8])| {
            // Both connections are kept alive, so that much may be said of either.
            is_among(name, &HOP_HEADERS)
                && !(name.eq_ignore_ascii_case("connection")
                    && value.eq_ignore_ascii_case(b"keep-alive"))
        };
        let follows_return = |at: usize| self.bytes[..at].ends_with(b"\r");
        self.is_version_1_1
            && !self.headers().any(is_hop)
            && memchr::memchr_iter(b'\n', self.bytes).all(follows_return)
    }
}

impl RequestHead<'_> {
    pub fn terms(&self) -> Terms {
        Terms {
            omits_body: self.line.method == "HEAD",
            closes: self.closes(),
        }
    }

    /// The request for the upstream. Whatever the caller signed stays, `Host` included.
    #[cold]
    pub fn rewrite(&self, body: &[u8]) -> Vec<u8> {
        let signature = Authorization::of(self);
        let is_signed = |name: &str| signature.as_ref().is_some_and(|it| it.signs(name));
        let stays = |name: &str| !is_among(name, &HOP_HEADERS) || is_signed(name);
        let writer = Writer::request(self).headers(self.headers().filter(|(name, _)| stays(name)));
        if is_signed("transfer-encoding") && self.all("transfer-encoding").next().is_some() {
            return writer.in_one_chunk(body);
        }
        writer.finish(body)
    }
}

impl ReplyHead<'_> {
    /// The reply for the client, with all but the `outdated` headers.
    pub fn rewrite(&self, outdated: &[&str], terms: Terms) -> Writer {
        let stays = |name: &str| !is_among(name, &HOP_HEADERS) && !is_among(name, outdated);
        Writer::reply(self.line, terms).headers(self.headers().filter(|(name, _)| stays(name)))
    }
}

impl Writer {
    pub fn request(head: &RequestHead<'_>) -> Self {
        Self(format!("{} {} HTTP/1.1\r\n", head.line.method, head.line.path).into())
    }

    pub fn reply(StatusLine { code, reason }: StatusLine<'_>, terms: Terms) -> Self {
        let closing = terms.closes.then_some(("connection", "close"));
        Self(format!("HTTP/1.1 {code} {reason}\r\n").into()).headers(closing)
    }

    /// Adds any but the body's length, which is the writer's to give.
    pub fn headers<'a>(
        mut self,
        headers: impl IntoIterator<Item = (&'a str, impl AsRef<[u8]>)>,
    ) -> Self {
        for (name, value) in headers {
            if !name.eq_ignore_ascii_case("content-length") {
                for part in [name.as_bytes(), b": ", value.as_ref(), b"\r\n"] {
                    self.0.extend_from_slice(part);
                }
            }
        }
        self
    }

    pub fn finish(self, body: &[u8]) -> Vec<u8> {
        let length = format!("content-length: {}\r\n\r\n", body.len());
        [&self.0, length.as_bytes(), body].concat()
    }

    fn in_one_chunk(self, body: &[u8]) -> Vec<u8> {
        let size = format!("\r\n{:x}\r\n", body.len());
        let end = if body.is_empty() { "" } else { "\r\n0\r\n" };
        [&self.0, size.as_bytes(), body, end.as_bytes(), b"\r\n"].concat()
    }
}

pub fn is_among(name: &str, names: &[&str]) -> bool {
    names.iter().any(|known| name.eq_ignore_ascii_case(known))
}
