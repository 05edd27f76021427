//! The HTTP around a request's JSON. httparse reads the syntax; the framing is decided here.

mod body;
mod encoding;
mod head;
mod hop;

pub use body::{Body, Chunks, Framing};
pub use encoding::decode;
pub use head::{LONGEST_HEAD, ReplyHead, RequestHead, Room, StatusLine};
pub use hop::{Terms, Writer, is_among};

use crate::error::{Error, Result};
use crate::operation::Operation;

/// DynamoDB's own limit, which also holds for a body once it is inflated.
pub const MAX_REQUEST_BYTES: usize = 16 << 20;
/// A reply holds at most 16 MB of items, whose JSON can be several times that.
pub const MAX_REPLY_BYTES: usize = 128 << 20;

pub const TARGET: &str = "x-amz-target";
pub const CRC32: &str = "x-amz-crc32";
pub const JSON: &str = "application/x-amz-json-1.0";

/// Why the end of a message cannot be found, so that nothing after it can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Broken {
    #[error("the message is not HTTP/1")]
    NotHttp,
    #[error("the message has more than 64 KiB of headers, or too many of them")]
    LongHead,
    #[error("a body needs either one Content-Length or Transfer-Encoding: chunked")]
    Length,
    /// A client is told this only of a request.
    #[error("the body is larger than {MAX_REQUEST_BYTES} bytes")]
    TooLarge,
}

/// The operation that a request asks for.
///
/// Servers differ in what they make of a path, a query string, a second target or another
/// content type, so only the form that the SDKs send is read.
pub fn operation(head: &RequestHead<'_>) -> Result<Operation> {
    if (head.line.method, head.line.path) != ("POST", "/") {
        return Err(Error::NotAnApiCall);
    }
    let operation = head.text(TARGET).and_then(Operation::from_target);
    let operation = operation.ok_or(Error::UnknownTarget)?;
    let content_type = head.text("content-type").filter(|value| is_json(value));
    content_type.map(|_| operation).ok_or(Error::ContentType)
}

fn is_json(content_type: &str) -> bool {
    content_type == JSON || {
        let (media_type, parameter) = content_type.split_once(';').unwrap_or((content_type, ""));
        is_among(media_type.trim_ascii(), &[JSON, "application/json"])
            && is_among(parameter.trim_ascii(), &["", "charset=utf-8"])
    }
}
