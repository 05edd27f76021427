//! What the gateway answers in the server's place.

use crate::bson::{Document, Writer};
use crate::probe::Failure;
use crate::{reply, wire};

/// The server's own code for a rejected query. No driver retries it, or changes its topology.
const REJECTED: (i32, &str) = (411, "QueryRejectedBySettings");
/// Drivers retry this, and keep their pools.
const EXCEEDED_TIME_LIMIT: (i32, &str) = (262, "ExceededTimeLimit");

pub(crate) fn denial(message: &str) -> Vec<u8> {
    Writer::build(|body| error(body, REJECTED, message))
}

/// The error for a request whose probe failed, unless that is the denial `unverified` itself.
pub(crate) fn in_place_of_plan(failure: &Failure, request: Document<'_>) -> Option<Vec<u8>> {
    let refusal = match failure {
        Failure::Unclear => return None,
        Failure::TimedOut => None,
        Failure::Refused(reply) => Some(Document::split(reply).ok()?.0),
    };
    Some(Writer::build(|body| {
        match refusal {
            Some(refusal) => {
                _ = body.copy_all(refusal.iter().filter(|field| field.key != b"errorLabels"))
            }
            None => error(
                body,
                EXCEEDED_TIME_LIMIT,
                "shapegate: the server gave no plan for this query in time; try again",
            ),
        }
        // The probe was no part of the session, so the server could not tell how to retry.
        let is_transient =
            refusal.is_none_or(|refusal| refusal.count("code").is_some_and(reply::is_transient));
        let label = match (request.get("autocommit"), request.get("txnNumber")) {
            (Some(_), _) => Some("TransientTransactionError"),
            (None, Some(_)) => Some("RetryableWriteError"),
            (None, None) => None,
        };
        if let Some(label) = label.filter(|_| is_transient) {
            body.array("errorLabels", [label], |labels, key, label| {
                _ = labels.text(key, label)
            });
        }
    }))
}

/// The message that aborts the transaction of a refused request, as a failure on the server would.
pub(crate) fn abort(request: Document<'_>) -> Option<Vec<u8>> {
    const COPIED: [&str; 6] = [
        "lsid",
        "txnNumber",
        "autocommit",
        "apiVersion",
        "apiStrict",
        "apiDeprecationErrors",
    ];
    // The server has not heard of a transaction whose first statement is refused.
    request
        .get("autocommit")
        .filter(|_| !request.flag("startTransaction"))?;
    Some(wire::request(&Writer::build(|body| {
        let session = COPIED.into_iter().filter_map(|key| request.get(key));
        body.int("abortTransaction", 1)
            .copy_all(session)
            .text("$db", "admin");
    })))
}

fn error(body: &mut Writer, (code, name): (i32, &str), message: &str) {
    body.double("ok", 0.0)
        .text("errmsg", message)
        .int("code", code)
        .text("codeName", name);
}
