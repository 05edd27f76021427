//! The answers that the gateway gives itself, in DynamoDB's own form.

use http::header::CONTENT_TYPE;
use http::{HeaderName, HeaderValue, Response, StatusCode};
use serde_json::{Value, json};

use crate::wire::{CRC32, JSON};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-amzn-requestid");

/// Why a request gets no answer from DynamoDB. SDKs retry only `Unavailable`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Denied,
    TooLarge,
    MissingSignature,
    UnknownKey,
    WrongSignature,
    Unavailable,
}

impl Refusal {
    pub fn reply(self, message: &str) -> Response<Vec<u8>> {
        let (status, exception) = match self {
            Self::Denied => (StatusCode::BAD_REQUEST, "service#AccessDeniedException"),
            Self::TooLarge => (StatusCode::BAD_REQUEST, "validate#ValidationException"),
            Self::MissingSignature => (
                StatusCode::BAD_REQUEST,
                "service#MissingAuthenticationTokenException",
            ),
            Self::UnknownKey => (
                StatusCode::BAD_REQUEST,
                "service#UnrecognizedClientException",
            ),
            Self::WrongSignature => (StatusCode::BAD_REQUEST, "service#InvalidSignatureException"),
            Self::Unavailable => (
                StatusCode::SERVICE_UNAVAILABLE,
                "service#ServiceUnavailableException",
            ),
        };
        reply(
            status,
            &json!({ "__type": format!("com.amazon.coral.{exception}"), "Message": message }),
        )
    }
}

pub(crate) fn reply(status: StatusCode, body: &Value) -> Response<Vec<u8>> {
    let body = body.to_string().into_bytes();
    let checksum = crc32fast::hash(&body);
    let mut reply = Response::new(body);
    *reply.status_mut() = status;
    reply.headers_mut().extend([
        (CONTENT_TYPE, HeaderValue::from_static(JSON)),
        (CRC32, checksum.into()),
        (REQUEST_ID, HeaderValue::from_static("shapegate")),
    ]);
    reply
}
