//! The HTTP around a request's JSON.

mod encoding;
mod hop;

use http::header::CONTENT_TYPE;
use http::{HeaderName, Method, request};

pub(crate) use encoding::decode;
pub use hop::{prepare_request, strip_hop_headers};

use crate::error::{Error, Result};
use crate::operation::Operation;

/// DynamoDB's own limit, which also holds for a body once it is inflated.
pub const MAX_REQUEST_BYTES: usize = 16 << 20;
/// A reply holds at most 16 MB of items, whose JSON can be several times that.
pub const MAX_REPLY_BYTES: usize = 128 << 20;

pub const TARGET: HeaderName = HeaderName::from_static("x-amz-target");
pub const CRC32: HeaderName = HeaderName::from_static("x-amz-crc32");
pub const JSON: &str = "application/x-amz-json-1.0";

/// The operation that a request asks for.
///
/// Servers differ in what they make of a path, a query string, a second target or another
/// content type, so only the form that the SDKs send is read.
pub(crate) fn operation(head: &request::Parts) -> Result<Operation> {
    if head.method != Method::POST || head.uri.path() != "/" || head.uri.query().is_some() {
        return Err(Error::NotAnApiCall);
    }
    let only = |name| {
        let mut values = head.headers.get_all(name).iter();
        values
            .next()
            .filter(|_| values.next().is_none())?
            .to_str()
            .ok()
    };
    let operation = only(TARGET)
        .and_then(Operation::from_target)
        .ok_or(Error::UnknownTarget)?;
    only(CONTENT_TYPE)
        .filter(|value| is_json(value))
        .ok_or(Error::ContentType)?;
    Ok(operation)
}

fn is_json(content_type: &str) -> bool {
    let is_one_of = |text: &str, choices: [&str; 2]| {
        choices
            .iter()
            .any(|choice| text.trim().eq_ignore_ascii_case(choice))
    };
    let (media_type, parameter) = content_type.split_once(';').unwrap_or((content_type, ""));
    is_one_of(media_type, [JSON, "application/json"]) && is_one_of(parameter, ["", "charset=utf-8"])
}
