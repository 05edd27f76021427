//! MongoDB's frames, commands, and the replies to its probes.

use std::rc::Rc;
use std::sync::Arc;

use bson::{Bson, Document};
use serde_json::{Value as Json, json};
use shapegate_mongodb::topology::{Members, Topology};
use shapegate_mongodb::{Cluster, Mongodb, MongodbSession, Worker};
use shapegate_policy::{Access, Traits};

use crate::relay::{self, Transcript};
use crate::witness::{Judged, Witness};
use crate::{Target, cases};

const OP_COMPRESSED: i32 = 2012;
const OP_MSG: i32 = 2013;

/// An opcode and a payload. Splitting it anywhere changes nothing.
pub const WIRE: Target = Target {
    name: "mongodb-wire",
    check: |input| {
        if let Some((opcode, payload)) = input.split_first_chunk() {
            whole_and_split(
                &frame(i32::from_le_bytes(*opcode), payload),
                &encode(&indexed_plan()),
            );
        }
    },
    seeds: || {
        let sequence = |command: &Json| {
            let statement = [
                &b"deletes\0"[..],
                &encode(&json!({ "q": command["filter"], "limit": 0 })),
            ]
            .concat();
            let length = (statement.len() as i32 + 4).to_le_bytes();
            [
                &[0, 0, 0, 0, 1][..],
                &length,
                &statement,
                &[0],
                &encode(&json!({ "delete": "orders", "$db": "shop" })),
            ]
            .concat()
        };
        let forms = |command: Json| {
            [
                (OP_MSG, payload(&command)),
                (OP_MSG, sequence(&command)),
                (OP_COMPRESSED, compress(&payload(&command))),
            ]
        };
        commands()
            .flat_map(forms)
            .map(|(opcode, payload)| [&opcode.to_le_bytes()[..], &payload].concat())
            .collect()
    },
};

/// A command as JSON. Compressing it changes no verdict, and a denied one is not passed on.
pub const COMMAND: Target = Target {
    name: "mongodb-command",
    check: |input| {
        let Ok(command @ Json::Object(_)) = serde_json::from_slice(input) else {
            return;
        };
        let (plain, plan) = (frame(OP_MSG, &payload(&command)), encode(&indexed_plan()));
        let (transcript, judged) = whole_and_split(&plain, &plan);
        assert!(!judged.is_empty(), "nothing was judged");
        let is_denied = judged.iter().any(|query| query.denied_by.is_some());
        assert_eq!(transcript.to_server.ends_with(&plain), !is_denied);
        if judged
            .iter()
            .any(|query| query.shape.traits.contains(Traits::JAVASCRIPT))
        {
            assert!(
                !transcript
                    .to_server
                    .windows(12)
                    .any(|text| text == b"queryPlanner"),
                "JavaScript was probed"
            );
        }
        let compressed = frame(OP_COMPRESSED, &compress(&payload(&command)));
        assert_eq!(run(&compressed, &plan, usize::MAX).1, judged);
    },
    seeds: || {
        let mixed = json!({ "lines": { "$elemMatch": { "sku": "a", "$alwaysTrue": 1 } } });
        commands()
            .chain([json!({ "find": "orders", "filter": mixed, "$db": "shop" })])
            .map(|command| command.to_string().into_bytes())
            .collect()
    },
};

/// What the server answers to every message, as JSON. The client gets exactly one reply, and a
/// request whose plan was not read is never taken for safe.
pub const EXPLAIN: Target = Target {
    name: "mongodb-explain",
    check: |input| {
        let Ok(reply @ Json::Object(_)) = serde_json::from_slice(input) else {
            return;
        };
        let find = frame(
            OP_MSG,
            &payload(&json!({ "find": "orders", "filter": { "total": 1 }, "$db": "shop" })),
        );
        let (transcript, judged) = whole_and_split(&find, &encode(&reply));
        let mut replies = &transcript.to_client[..];
        assert!(take_message(&mut replies).is_some() && replies.is_empty());
        assert_ne!(judged[0].access, Access::Unasked);
        let is_safe = !matches!(judged[0].access, Access::Scan | Access::Unverified);
        assert!(is_safe || !transcript.to_server.ends_with(&find));
    },
    seeds: || {
        let planner = |plan: Json| json!({ "namespace": "shop.orders", "winningPlan": plan, "rejectedPlans": [] });
        let scan = json!({ "stage": "LIMIT", "limitAmount": 5, "inputStage": { "stage": "COLLSCAN", "filter": { "total": 1 } } });
        let count = json!({ "stage": "COUNT_SCAN", "indexBounds": { "startKey": { "a": 1 }, "endKey": { "a": 2 } } });
        let join = json!({ "stage": "EQ_LOOKUP", "strategy": "HashJoin", "foreignCollection": "shop.users", "inputStage": count });
        let lookup = json!({ "$lookup": { "from": "users", "foreignField": "_id", "let": { "a": "$a" }, "pipeline": [] } });
        let stages = json!([{ "$cursor": indexed_plan() }, lookup, { "$unionWith": { "coll": "users", "pipeline": [] } }]);
        let indexes = json!({ "id": 7, "firstBatch": [{ "partialFilterExpression": { "total": { "$gt": 4 } } }] });
        let replies = [
            indexed_plan(),
            json!({ "ok": 1, "queryPlanner": planner(scan.clone()), "cursor": indexes }),
            json!({ "ok": 1, "queryPlanner": planner(json!({ "queryPlan": join })) }),
            json!({ "ok": 1, "queryPlanner": planner(json!({ "stage": "SHARD_MERGE", "shards": [planner(scan)] })) }),
            json!({ "ok": 1, "shards": { "a": { "stages": stages } }, "splitPipeline": { "mergerPart": [lookup] } }),
            json!({ "ok": 0, "code": 10107, "errorLabels": [], "n": 1, "upserted": [1], "values": [1] }),
        ];
        replies
            .iter()
            .map(|reply| reply.to_string().into_bytes())
            .collect()
    },
};

fn whole_and_split(request: &[u8], reply: &[u8]) -> (Transcript, Vec<Judged>) {
    let whole = run(request, reply, usize::MAX);
    assert_eq!(
        run(request, reply, relay::piece_for(&[request, reply].concat())),
        whole
    );
    whole
}

fn run(request: &[u8], reply: &[u8], piece: usize) -> (Transcript, Vec<Judged>) {
    let witness = Witness::new(&Mongodb, None);
    let worker = Rc::new(Worker::new(Arc::new(Cluster::default()), witness.clone()));
    let server = |requests: &mut &[u8]| {
        take_message(requests).map(|_| frame(OP_MSG, &[&[0; 5], reply].concat()))
    };
    (
        relay::run(
            MongodbSession::new(worker, Alone),
            &[request],
            piece,
            &server,
        ),
        witness.log(),
    )
}

struct Alone;

impl Topology for Alone {
    fn learn(&self, _: &Members) {}

    fn public_address(&self, _: &str) -> Option<String> {
        None
    }
}

fn commands() -> impl Iterator<Item = Json> {
    cases(include_str!("../../tests/cases/mongodb.json"))
        .into_iter()
        .map(|mut case| {
            case["command"]["$db"] = json!("shop");
            case["command"].take()
        })
}

fn indexed_plan() -> Json {
    let index = json!({ "stage": "IXSCAN", "indexName": "total_1", "isPartial": false, "indexBounds": { "total": ["[1, 1]"] } });
    json!({ "ok": 1, "queryPlanner": { "winningPlan": { "stage": "FETCH", "inputStage": index } } })
}

fn take_message<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    bytes.split_off(..u32::from_le_bytes(*bytes.first_chunk()?) as usize)
}

fn frame(opcode: i32, payload: &[u8]) -> Vec<u8> {
    [
        [payload.len() as i32 + 16, 1, 0, opcode]
            .map(i32::to_le_bytes)
            .as_flattened(),
        payload,
    ]
    .concat()
}

fn payload(command: &Json) -> Vec<u8> {
    [&[0; 5], &encode(command)[..]].concat()
}

fn compress(payload: &[u8]) -> Vec<u8> {
    let packed = snap::raw::Encoder::new()
        .compress_vec(payload)
        .expect("it is small");
    [
        [OP_MSG, payload.len() as i32]
            .map(i32::to_le_bytes)
            .as_flattened(),
        &[1],
        &packed,
    ]
    .concat()
}

fn encode(document: &Json) -> Vec<u8> {
    let document = to_bson(document).as_document().cloned().unwrap_or_default();
    document.to_vec().expect("no key holds a zero")
}

fn to_bson(value: &Json) -> Bson {
    match value {
        Json::Null => Bson::Null,
        Json::Bool(value) => Bson::Boolean(*value),
        Json::Number(number) => number.as_i64().map_or(number.as_f64().into(), Bson::Int64),
        Json::String(text) => text.into(),
        Json::Array(items) => items.iter().map(to_bson).collect(),
        Json::Object(entries) => {
            let entry = |(key, value): (&String, &Json)| (key.replace('\0', ""), to_bson(value));
            Bson::Document(entries.iter().map(entry).collect::<Document>())
        }
    }
}
