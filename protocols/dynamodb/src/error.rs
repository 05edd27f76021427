//! Why a request cannot be read.

/// A request that the gateway cannot parse, or could read differently from DynamoDB.
///
/// No variant holds any of the request's text, so each is safe to log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("a DynamoDB request is a POST to / with no query string")]
    NotAnApiCall,
    #[error("the request needs exactly one X-Amz-Target header, naming a known operation")]
    UnknownTarget,
    #[error("the content type is not application/x-amz-json-1.0")]
    ContentType,
    #[error("the content encoding is neither identity nor gzip")]
    ContentEncoding,
    #[error("the body is not valid gzip")]
    Gzip,
    #[error("the body inflates to more than {0} bytes")]
    Inflated(usize),
    #[error("the body is not UTF-8")]
    Utf8,
    #[error("the body is not valid JSON (at byte {0})")]
    Json(usize),
    #[error("the JSON object at byte {0} has the same key twice")]
    DuplicateKey(usize),
    #[error("the request nests more than {0} levels deep")]
    TooDeep(usize),
    #[error("the request has more than {0} {1}")]
    TooMany(usize, &'static str),
    #[error("{0} is missing or has the wrong type")]
    Member(&'static str),
    #[error("{0} cannot be given together with {1}")]
    Conflict(&'static str, &'static str),
    #[error("expected {expected} at byte {at} of the expression or statement")]
    Syntax { expected: &'static str, at: usize },
}

impl Error {
    /// The kind of trouble, as the words that follow "the request" in a denial or a log.
    pub fn cause(self) -> &'static str {
        match self {
            Self::NotAnApiCall | Self::UnknownTarget | Self::ContentType => {
                "is not a known call of DynamoDB's API"
            }
            Self::ContentEncoding | Self::Gzip | Self::Utf8 | Self::Json(_) => {
                "has a body that cannot be decoded"
            }
            Self::DuplicateKey(_) | Self::Conflict(..) => "could be read in two ways",
            Self::Inflated(_) | Self::TooDeep(_) | Self::TooMany(..) => "is past DynamoDB's limits",
            Self::Member(_) => "lacks a valid parameter",
            Self::Syntax { .. } => "has an expression or a statement that does not parse",
        }
    }
}

pub type Result<T> = std::result::Result<T, Error>;
