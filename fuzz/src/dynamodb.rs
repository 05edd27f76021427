//! DynamoDB's HTTP, its JSON, its expressions, and PartiQL.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::{Value as Json, json};
use shapegate_dynamodb::{DynamoDb, DynamodbSession, Home, Prices, Upstream, Worker};
use shapegate_policy::{Access, Traits};

use crate::relay::{self, Server, Transcript};
use crate::witness::{Judged, Witness};
use crate::{Target, cases};

const MAP: &str = "version: 1\nrules: { unmapped: warn }\ntables:\n  \
    shop: { key: [PK, SK], indexes: { GSI1: [GSI1PK, GSI1SK] } }";

/// All that a client sends. However it is split, the server finds in it just the requests that
/// were allowed, though it reads HTTP in the plainest way.
pub const HTTP: Target = Target {
    name: "dynamodb-http",
    check: |input| {
        // Signed chunks stay chunks, which this server does not read.
        if input.windows(14).any(|it| it == b"SignedHeaders=") {
            return;
        }
        let send = |piece| {
            let served = Cell::new(0);
            let (transcript, judged) = converse(input, piece, &|requests| {
                take_request(requests)?;
                served.update(|count| count + 1);
                Some(reply(b"{}"))
            });
            let mut sent = &transcript.to_server[..];
            while take_request(&mut sent).is_some() {}
            assert!(sent.is_empty(), "the server is left with half a request");
            let answered = judged.iter().filter(|query| query.cost.is_some());
            assert!(served.get() >= answered.count());
            assert!(served.get() <= judged.iter().filter(|it| it.denied_by.is_none()).count());
            (transcript.to_server, judged)
        };
        assert_eq!(send(relay::piece_for(input)), send(usize::MAX));
    },
    seeds: || {
        let get = r#"{"TableName":"shop","Key":{"PK":{"S":"a"},"SK":{"S":"b"}}}"#;
        let (plain, scan) = (
            request("GetItem", get),
            request("Scan", r#"{"TableName":"shop"}"#),
        );
        let (head, length) = (head("GetItem"), get.len());
        let chunks = format!("{length:x};a=b\r\n{get}\r\n0\r\nTrailer: c\r\n\r\n");
        let firsts = [
            plain.replace("\r\n", "\n"),
            plain.replace("POST /", "POST http://elsewhere.test/"),
            plain.replacen(
                "\r\n",
                "\r\nExpect: 100-continue\r\nConnection: keep-alive\r\n",
                1,
            ),
            format!("{head}Transfer-Encoding: chunked\r\n\r\n{chunks}"),
            "GET / HTTP/1.1\r\n\r\n\r\n".to_owned(),
        ];
        Vec::from(firsts.map(|first| format!("{first}{scan}{plain}").into()))
    },
};

/// An operation, a space and a body, which is the reply too. What the gateway can read is JSON,
/// and gets the same verdict however it is laid out.
pub const WIRE: Target = Target {
    name: "dynamodb-wire",
    check: |input| {
        let Some((operation, body)) = str::from_utf8(input)
            .ok()
            .and_then(|text| text.split_once(' '))
        else {
            return;
        };
        if !operation.chars().all(|c| c.is_ascii_graphic()) {
            return;
        }
        let judged = run(operation, body);
        let is_unreadable = |query: &Judged| query.shape.traits.contains(Traits::UNREADABLE);
        // The gateway answers discovery itself, unread.
        if judged.is_empty() || judged.iter().any(is_unreadable) {
            return;
        }
        // A raw control character in a string has only one reading, so the server may decide.
        let escaped = body.replace(|c| c < ' ', " ");
        serde_json::from_str::<&serde_json::value::RawValue>(&escaped)
            .expect("what was read is JSON");
        if let Ok(tree) = serde_json::from_str::<Json>(body) {
            assert_eq!(
                verdicts(run(operation, &format!("{tree:#}"))),
                verdicts(judged)
            );
        }
    },
    seeds: || {
        let seed =
            |case: &Json| Some(format!("{} {}", case["op"].as_str()?, case["body"]).into_bytes());
        let mut seeds = Vec::from_iter(all_cases().iter().filter_map(seed));
        seeds.push(b"DescribeEndpoints {".into());
        seeds
    },
};

/// A statement. A comment before it changes no verdict, and a read that is taken for keyed
/// names a partition key.
pub const PARTIQL: Target = Target {
    name: "partiql",
    check: |input| {
        let Ok(text) = str::from_utf8(input) else {
            return;
        };
        let execute = |text: &str| {
            let parameters = vec![json!({ "S": "a" }); text.matches('?').count()];
            verdicts(run(
                "ExecuteStatement",
                &json!({ "Statement": text, "Parameters": parameters }).to_string(),
            ))
        };
        let judged = execute(text);
        assert_eq!(execute(&format!("/* it's PK = 'a' */ {text}")), judged);
        let is_keyed_read = |query: &Judged| {
            query.shape.operation == "SELECT" && matches!(query.access, Access::Point | Access::Key)
        };
        assert!(!judged.iter().any(is_keyed_read) || text.contains("PK"));
    },
    seeds: || texts(&["Statement"]),
};

/// An expression, tried in each place that takes one. Spaces around it change no verdict.
pub const EXPRESSION: Target = Target {
    name: "dynamodb-expression",
    check: |input| {
        let Ok(text) = str::from_utf8(input) else {
            return;
        };
        let key = json!({ "PK": { "S": "a" }, "SK": { "S": "b" } });
        for (operation, place) in [
            ("Query", "KeyConditionExpression"),
            ("Scan", "FilterExpression"),
            ("UpdateItem", "UpdateExpression"),
            ("DeleteItem", "ConditionExpression"),
        ] {
            let send = |text: &str| {
                let body = json!({
                    "TableName": "shop", "Key": key, place: text,
                    "ExpressionAttributeNames": { "#p": "PK", "#s": "SK" },
                    "ExpressionAttributeValues": { ":p": { "S": "a" }, ":s": { "S": "b" }, ":n": { "N": "1" }, ":m": { "L": [] } },
                });
                verdicts(run(operation, &body.to_string()))
            };
            assert_eq!(send(&format!("\n {text}\t")), send(&format!(" {text}")));
        }
    },
    seeds: || {
        let more = [
            "NOT (size(a.b[1]) BETWEEN :n AND :n) OR #s IN (:p, :s)",
            "SET a = list_append(a, :m) ADD n :n",
        ];
        let mut seeds = texts(&[
            "KeyConditionExpression",
            "FilterExpression",
            "UpdateExpression",
            "ConditionExpression",
        ]);
        seeds.extend(more.map(Vec::from));
        seeds
    },
};

fn run(operation: &str, body: &str) -> Vec<Judged> {
    let echo = |requests: &mut &[u8]| take_request(requests).map(reply);
    let (transcript, judged) = converse(request(operation, body).as_bytes(), usize::MAX, &echo);
    assert!(
        !judged.is_empty() || transcript.to_server.is_empty(),
        "a request was sent on unjudged"
    );
    judged
}

fn converse(sent: &[u8], piece: usize, server: Server<'_>) -> (Transcript, Vec<Judged>) {
    let witness = Witness::new(&DynamoDb, Some(MAP));
    let upstream = Arc::new(Upstream::new(Home::default(), Prices::default(), false));
    let session = DynamodbSession::new(Rc::new(Worker::new(upstream, witness.clone(), ())));
    (relay::run(session, &[sent], piece, server), witness.log())
}

fn head(operation: &str) -> String {
    let target = format!("X-Amz-Target: DynamoDB_20120810.{operation}");
    format!("POST / HTTP/1.1\r\nContent-Type: application/x-amz-json-1.0\r\n{target}\r\n")
}

fn request(operation: &str, body: &str) -> String {
    format!(
        "{}Content-Length: {}\r\n\r\n{body}",
        head(operation),
        body.len()
    )
}

fn reply(body: &[u8]) -> Vec<u8> {
    let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len());
    [head.as_bytes(), body].concat()
}

/// The body of the first request, to a server that knows only CRLF and `Content-Length`.
fn take_request<'a>(requests: &mut &'a [u8]) -> Option<&'a [u8]> {
    let end = requests.windows(4).position(|it| it == b"\r\n\r\n")? + 4;
    let head = String::from_utf8_lossy(&requests[..end]).to_ascii_lowercase();
    let declared = |line: &str| line.strip_prefix("content-length:")?.trim().parse().ok();
    let length: usize = head.split("\r\n").find_map(declared).unwrap_or_default();
    Some(&requests.split_off(..end + length)?[end..])
}

fn verdicts(judged: Vec<Judged>) -> Vec<Judged> {
    judged
        .into_iter()
        .map(|query| Judged {
            cost: None,
            ..query
        })
        .collect()
}

fn all_cases() -> Vec<Json> {
    cases(include_str!("../../tests/cases/dynamodb.json"))
}

fn texts(members: &[&str]) -> Vec<Vec<u8>> {
    let of_case = |case: &Json| {
        Vec::from_iter(
            members
                .iter()
                .filter_map(|member| Some(case["body"][member].as_str()?.into())),
        )
    };
    all_cases().iter().flat_map(of_case).collect()
}
