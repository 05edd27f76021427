//! A DynamoDB session, given requests and replies whose HTTP is parsed already.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use http::request;
use serde_json::json;
use shapegate::gate::ThreadGate;
use shapegate_dynamodb::{Home, Prices, Reader, Session, Upstream, wire};

use super::Pass;
use crate::workload::Script;
use crate::workload::dynamodb::item;

pub fn upstream() -> Arc<Upstream> {
    Arc::new(Upstream::new(Home::default(), Prices::default(), false))
}

pub fn connect(upstream: &Arc<Upstream>, gate: ThreadGate, script: &Script) -> Result<Pass> {
    let exchanges = script.requests.iter().map(|request| {
        let head = head(request)?;
        Ok((reply(&head), head, script.framing.content(request).to_vec()))
    });
    let exchanges = exchanges.collect::<Result<Vec<_>>>()?;
    let (upstream, mut session) = (Arc::clone(upstream), Session::default());
    let mut reader = Reader::new(
        Arc::clone(&upstream),
        shapegate_protocol::Gate::policy(&gate),
    );
    let (mut success, ()) = http::Response::new(()).into_parts();
    Ok(Box::new(move || {
        for (reply, head, body) in &exchanges {
            if let Err(denial) = session.request(&mut reader, &gate, head, body) {
                bail!("{}", String::from_utf8_lossy(denial.body()));
            }
            session.reply(
                &upstream,
                &gate,
                &mut success,
                reply,
                Duration::from_millis(1),
            );
        }
        Ok(())
    }))
}

fn head(request: &[u8]) -> Result<request::Parts> {
    let mut headers = [httparse::EMPTY_HEADER; 16];
    let mut parsed = httparse::Request::new(&mut headers);
    parsed.parse(request)?;
    let add = |builder: request::Builder, it: &httparse::Header| builder.header(it.name, it.value);
    let request = parsed
        .headers
        .iter()
        .fold(http::Request::post("/"), add)
        .body(());
    Ok(request.context("a bad header")?.into_parts().0)
}

fn reply(head: &request::Parts) -> Vec<u8> {
    let items = |count| Vec::from_iter((0..count).map(|number| item("CUS#1", number, 200)));
    let operation = head.headers[wire::TARGET]
        .as_bytes()
        .rsplit(|&byte| byte == b'.')
        .next();
    let reply = match operation.unwrap_or_default() {
        b"GetItem" => json!({ "Item": items(1)[0] }),
        b"Query" => json!({ "Items": items(100), "Count": 100, "ScannedCount": 100 }),
        b"ExecuteStatement" => json!({ "Items": items(1) }),
        _ => json!({ "UnprocessedItems": {} }),
    };
    reply.to_string().into_bytes()
}
