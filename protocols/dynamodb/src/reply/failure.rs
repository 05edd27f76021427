//! What an error from DynamoDB means.

use memchr::memmem;
use shapegate_policy::usage::ErrorClass;

use crate::json::Cursor;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The request ran, and is charged for, but its condition did not hold.
    Condition,
    Throttled,
    Unavailable,
    Other,
}

impl Failure {
    pub fn of_reply(status: u16, body: &[u8]) -> Self {
        let mut exception: &[u8] = b"";
        let mut throttled_member = false;
        // Whatever comes before a fault in the body still counts.
        let _ = Cursor::new(body).object(|cursor, name| {
            match name.raw {
                b"__type" => exception = cursor.string()?.raw,
                b"CancellationReasons" => cursor.array(|cursor| {
                    throttled_member |= Self::of_member(cursor)? == Self::Throttled;
                    Ok(())
                })?,
                _ => cursor.skip()?,
            }
            Ok(())
        });
        let name = memmem::rfind(exception, b"#").map_or(exception, |at| &exception[at + 1..]);
        match status {
            429 => Self::Throttled,
            500.. => Self::Unavailable,
            _ if throttled_member => Self::Throttled,
            _ => Self::named(name),
        }
    }

    /// Reads the error of one member of a batch or a transaction.
    pub(super) fn of_member(cursor: &mut Cursor) -> crate::error::Result<Self> {
        let mut failure = Self::Other;
        cursor.object(|cursor, name| match name.raw {
            b"Code" => cursor.string().map(|code| failure = Self::named(code.raw)),
            _ => cursor.skip(),
        })?;
        Ok(failure)
    }

    /// A failed condition is an answer that applications ask for, not a fault.
    pub fn class(self) -> Option<ErrorClass> {
        match self {
            Self::Condition => None,
            Self::Throttled => Some(ErrorClass::Throttled),
            Self::Unavailable => Some(ErrorClass::Unavailable),
            Self::Other => Some(ErrorClass::Other),
        }
    }

    fn named(name: &[u8]) -> Self {
        match name.strip_suffix(b"Exception").unwrap_or(name) {
            b"ConditionalCheckFailed" | b"TransactionCanceled" | b"DuplicateItem" => {
                Self::Condition
            }
            b"ProvisionedThroughputExceeded"
            | b"Throttling"
            | b"ThrottlingError"
            | b"RequestLimitExceeded" => Self::Throttled,
            b"InternalServerError" => Self::Unavailable,
            _ => Self::Other,
        }
    }
}
