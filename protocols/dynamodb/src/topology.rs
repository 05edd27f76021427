//! Discovery, which is never forwarded: its answer would lead clients round the gateway.

use serde_json::json;

use crate::denial::{Answer, Refusal};
use crate::wire::{RequestHead, TARGET};

/// The gateway's own answer, if the request asks for another way to the database.
///
/// It looks more loosely than the reader of requests, since observe mode forwards what is unreadable.
pub fn answer(head: &RequestHead<'_>) -> Option<Answer> {
    if head.line.method == "CONNECT" {
        return Some(Refusal::Denied.answer("shapegate: a tunnel cannot be inspected. Use an http:// endpoint with the proxy setting, or set the gateway as the endpoint."));
    }
    if head.line.path != "/" && head.line.path.contains("localnodes") {
        return Some(Refusal::Denied.answer(
            "shapegate: node addresses are not given out. Send every request to the gateway.",
        ));
    }
    // An SDK that is given no endpoints keeps the one that it has, whereas boto3 would raise an
    // error from here in the application's own call.
    let discovers = (head.all(TARGET)).any(|target| target.ends_with(b"DescribeEndpoints"));
    discovers.then(|| Answer::success(&json!({ "Endpoints": [] })))
}
