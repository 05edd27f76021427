//! Discovery, which is never forwarded: its answer would lead clients round the gateway.

use http::{Method, Response, StatusCode, request};
use serde_json::json;

use crate::denial::{self, Refusal};
use crate::wire::TARGET;

/// The gateway's own answer, if the request asks for another way to the database.
///
/// It looks more loosely than the reader of requests, since observe mode forwards what is unreadable.
pub fn answer(head: &request::Parts) -> Option<Response<Vec<u8>>> {
    if head.method == Method::CONNECT {
        return Some(Refusal::Denied.reply("shapegate: a tunnel cannot be inspected. Use an http:// endpoint with the proxy setting, or set the gateway as the endpoint."));
    }
    if head.uri.path().contains("localnodes") {
        return Some(Refusal::Denied.reply(
            "shapegate: node addresses are not given out. Send every request to the gateway.",
        ));
    }
    // An SDK that is given no endpoints keeps the one that it has, whereas boto3 would raise an
    // error from here in the application's own call.
    let mut targets = head.headers.get_all(TARGET).iter();
    let discovers = targets.any(|target| target.as_bytes().ends_with(b"DescribeEndpoints"));
    discovers.then(|| denial::reply(StatusCode::OK, &json!({ "Endpoints": [] })))
}
