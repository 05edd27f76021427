//! The answers that the gateway gives itself, in DynamoDB's own form.

use serde_json::{Value, json};

use crate::wire::{CRC32, JSON, StatusLine, Terms, Writer};

/// Why a request gets no answer from DynamoDB. SDKs retry only `Unavailable`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Denied,
    Invalid,
    MissingSignature,
    UnknownKey,
    WrongSignature,
    Unavailable,
}

pub struct Answer {
    status: StatusLine<'static>,
    body: String,
}

impl Refusal {
    #[cold]
    pub fn answer(self, message: &str) -> Answer {
        let exception = match self {
            Self::Denied => "service#AccessDeniedException",
            Self::Invalid => "validate#ValidationException",
            Self::MissingSignature => "service#MissingAuthenticationTokenException",
            Self::UnknownKey => "service#UnrecognizedClientException",
            Self::WrongSignature => "service#InvalidSignatureException",
            Self::Unavailable => "service#ServiceUnavailableException",
        };
        let (code, reason) = match self {
            Self::Unavailable => (503, "Service Unavailable"),
            _ => (400, "Bad Request"),
        };
        let body = json!({ "__type": format!("com.amazon.coral.{exception}"), "Message": message });
        Answer {
            status: StatusLine { code, reason },
            body: body.to_string(),
        }
    }
}

impl Answer {
    pub fn success(body: &Value) -> Self {
        let (code, reason) = (200, "OK");
        Self {
            status: StatusLine { code, reason },
            body: body.to_string(),
        }
    }

    pub fn encode(&self, terms: Terms) -> Vec<u8> {
        let body = self.body.as_bytes();
        let headers = [
            ("content-type", JSON),
            (CRC32, &crc32fast::hash(body).to_string()),
            ("x-amzn-requestid", "shapegate"),
        ];
        let mut reply = Writer::reply(self.status, terms)
            .headers(headers)
            .finish(body);
        if terms.omits_body {
            reply.truncate(reply.len() - body.len());
        }
        reply
    }
}
