//! A DynamoDB session, and a server for it that finds whatever is asked for.

use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use memchr::memmem;
use serde_json::json;
use shapegate::gate::ThreadGate;
use shapegate_dynamodb::{DynamodbSession, Home, Prices, Upstream, Worker};

use super::{Pass, relayed};
use crate::workload::Script;
use crate::workload::dynamodb::item;

pub fn upstream() -> Arc<Upstream> {
    Arc::new(Upstream::new(Home::default(), Prices::default(), false))
}

pub fn connect(upstream: &Arc<Upstream>, gate: ThreadGate, script: Script) -> Result<Pass> {
    let worker = Rc::new(Worker::new(Arc::clone(upstream), gate, ()));
    relayed::connect(DynamodbSession::new(worker), answer, script)
}

fn answer(request: &[u8]) -> Vec<u8> {
    let items = |count| Vec::from_iter((0..count).map(|number| item("CUS#1", number, 200)));
    let is = |operation| memmem::find(request, format!(".{operation}\r\n").as_bytes()).is_some();
    let body = if is("GetItem") {
        json!({ "Item": items(1)[0] })
    } else if is("Query") {
        json!({ "Items": items(100), "Count": 100, "ScannedCount": 100 })
    } else if is("ExecuteStatement") {
        json!({ "Items": items(1) })
    } else {
        json!({ "UnprocessedItems": {} })
    };
    let (body, content_type) = (body.to_string(), "Content-Type: application/x-amz-json-1.0");
    let length = body.len();
    format!("HTTP/1.1 200 OK\r\n{content_type}\r\nContent-Length: {length}\r\n\r\n{body}").into()
}
