//! Bodies are read whole: a request to be judged, and a reply to be costed.

use std::sync::Arc;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};

use crate::net::{Budget, Reservation};

/// A body up to this size takes nothing from the budget.
const SMALL_BYTES: usize = 64 * 1024;
/// What a large body reserves when it does not declare its length.
const UNDECLARED_BYTES: usize = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the body is larger than {0} bytes")]
    TooLarge(usize),
    #[error(transparent)]
    Broken(#[from] hyper::Error),
}

/// The reservation lasts until the last copy of the bytes is dropped, which is once they are sent.
struct Reserved {
    bytes: Vec<u8>,
    reservation: Option<Reservation>,
}

impl AsRef<[u8]> for Reserved {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

pub async fn read(
    body: &mut Incoming,
    limit: usize,
    budget: &Arc<Budget>,
) -> Result<Bytes, BodyError> {
    let declared = body
        .size_hint()
        .exact()
        .map(|length| length.try_into().unwrap_or(usize::MAX));
    if declared > Some(limit) {
        return Err(BodyError::TooLarge(limit));
    }
    let mut whole = Reserved {
        bytes: Vec::new(),
        reservation: None,
    };
    while let Some(frame) = body.frame().await {
        let Ok(chunk) = frame?.into_data() else {
            continue;
        };
        let length = whole.bytes.len() + chunk.len();
        if declared == Some(chunk.len()) && length <= SMALL_BYTES {
            return Ok(chunk);
        }
        if length > limit {
            return Err(BodyError::TooLarge(limit));
        }
        if length > SMALL_BYTES && whole.reservation.is_none() {
            let reserving = Arc::clone(budget).reserve(declared.unwrap_or(UNDECLARED_BYTES));
            whole.reservation = Some(Box::pin(reserving).await);
        }
        whole.bytes.extend_from_slice(&chunk);
    }
    Ok(Bytes::from_owner(whole))
}

/// Reads up to `limit` more bytes and drops them. A client that is still sending hears no answer.
pub async fn discard(body: &mut Incoming, mut limit: usize) {
    if body.size_hint().lower() > limit as u64 {
        return;
    }
    while let Some(Ok(frame)) = body.frame().await
        && let Some(left) = limit.checked_sub(frame.data_ref().map_or(0, Bytes::len))
    {
        limit = left;
    }
}
