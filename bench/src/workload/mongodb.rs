//! MongoDB traffic, with the bookkeeping that a driver adds.

use bson::{Document, Uuid, doc};

use super::{Engine, Script, Twist, Workload, prose};
use crate::framing::{Framing, MONGODB_HEADER};

const OP_COMPRESSED: i32 = 2012;
const OP_MSG: i32 = 2013;
const USERS: usize = 10_000;
/// More than the gateway's caches and its ledger hold.
const NEW_SHAPES: usize = 100_000;
const LOOSE_COLLECTIONS: usize = 20;

pub(super) fn workloads() -> Vec<Workload> {
    let mut all = vec![
        workload("point read", point_reads).target(0.87),
        (workload("point read, 32 connections", point_reads).concurrency(32, 1)).target(0.87),
        workload("100 documents", || reads_of_teams(100)).target(0.85),
    ];
    let mut at_two_sizes = |usual: usize, make: fn(usize) -> Workload| {
        all.extend([make(usual), make(10 * usual)]);
    };
    at_two_sizes(10_000, |size| {
        workload(format!("$in of {size} values"), move || long_in(size))
    });
    at_two_sizes(1000, |size| {
        let inserts = move || script([insert("events", (0..size).map(profile))]);
        workload(format!("insert of {size} documents"), inserts)
    });
    at_two_sizes(16, |blobs| {
        let name = format!("reply of {} MB", blobs as f64 / 10.0);
        let filter = doc! { "_id": { "$lt": blobs as i32 } };
        workload(name, move || script([find("blobs", filter.clone(), blobs)]))
    });
    at_two_sizes(100, |size| {
        let reads = move || with_zstd(reads_of_teams(size));
        workload(format!("zstd, {size} documents"), reads)
    });
    at_two_sizes(100, |size| {
        workload(format!("TLS, {size} documents"), move || {
            reads_of_teams(size)
        })
        .twist(Twist::Tls)
    });
    let injection = || script([find("users", doc! { "email": { "$ne": null } }, 1)]);
    all.extend([
        pipeline(30),
        // The most that the server takes.
        pipeline(200),
        workload("TLS, point read", point_reads).twist(Twist::Tls),
        workload("all denied", injection).twist(Twist::Denied),
        new_shapes(NEW_SHAPES),
        workload("a connection per request", point_reads).twist(Twist::Churn),
    ]);
    all
}

pub(super) fn setup() -> Script {
    let user = |id: usize| {
        let mut user = doc! { "_id": id as i32, "team": (id / 1000) as i32 };
        user.extend(profile(id));
        user
    };
    let blob = |id: usize| doc! { "_id": id as i32, "text": prose(id, 100_000) };
    let index = |field: &str| doc! { "key": { field: 1 }, "name": field };
    let loose = |number| insert(&format!("loose_{number}"), [profile(0)]);
    let fixed = [
        command(doc! { "create": "events", "capped": true, "size": 8 << 20 }),
        command(doc! { "createIndexes": "users", "indexes": [index("email"), index("team")] }),
        insert("users", (0..USERS).map(user)),
        insert("blobs", (0..160).map(blob)),
    ];
    script(fixed.into_iter().chain((0..LOOSE_COLLECTIONS).map(loose)))
}

/// Reads that match nothing. Each names its own set of fields.
pub fn new_shapes(count: usize) -> Workload {
    let read = |number: usize| {
        let (collection, fields) = (number % LOOSE_COLLECTIONS, number / LOOSE_COLLECTIONS);
        let mut filter = doc! { "_id": 1 };
        let names = ('a'..='p').enumerate();
        for (_, name) in names.filter(|(bit, _)| fields >> bit & 1 == 1) {
            filter.insert(name, 1);
        }
        find(&format!("loose_{collection}"), filter, 1)
    };
    workload("every shape new", move || script((0..count).map(read))).twist(Twist::NewShapes)
}

fn workload(
    name: impl AsRef<str>,
    script: impl Fn() -> Script + Send + Sync + 'static,
) -> Workload {
    Workload::new(Engine::Mongodb, name, script)
}

fn point_reads() -> Script {
    script((0..100).map(|id| find("users", doc! { "email": email(id * 97) }, 1)))
}

fn reads_of_teams(limit: usize) -> Script {
    script((0..10).map(|team| find("users", doc! { "team": team }, limit)))
}

fn long_in(values: usize) -> Script {
    let ids: Vec<i32> = (0..values as i32).collect();
    script([find("users", doc! { "_id": { "$in": ids } }, 1)])
}

fn pipeline(stages: usize) -> Workload {
    let with_email = move |email: &str| {
        let step = |step| doc! { "$set": { format!("step{step}"): { "$add": ["$age", "$team"] } } };
        let first = doc! { "$match": { "email": email } };
        Vec::from_iter([first].into_iter().chain((1..stages).map(step)))
    };
    let aggregate = move |id| {
        command(doc! { "aggregate": "users", "pipeline": with_email(&email(id)), "cursor": {} })
    };
    let pattern = doc! { "aggregate": "bench.users", "pipeline": with_email("<string>") };
    Workload {
        pattern: Some(doc! { "mongodb": pattern }.to_string()),
        ..workload(format!("pipeline of {stages} stages"), move || {
            script((0..10).map(aggregate))
        })
    }
}

fn email(id: usize) -> String {
    format!("user{id}@example.com")
}

/// About 230 bytes.
pub fn profile(id: usize) -> Document {
    doc! { "email": email(id), "age": (id % 80) as i32, "tags": ["a", "b"], "about": prose(id, 140) }
}

fn script(requests: impl IntoIterator<Item = Vec<u8>>) -> Script {
    Script {
        framing: Framing::Mongodb,
        opening: vec![op_msg(
            &doc! { "hello": 1, "compression": ["zstd"], "$db": "admin" },
            &[],
        )],
        requests: requests.into_iter().collect(),
    }
}

fn find(collection: &str, filter: Document, limit: usize) -> Vec<u8> {
    let limit = limit as i32;
    command(doc! {
        "find": collection, "filter": filter, "limit": limit, "batchSize": limit, "singleBatch": true,
    })
}

fn insert(collection: &str, documents: impl IntoIterator<Item = Document>) -> Vec<u8> {
    let mut sequence = b"documents\0".to_vec();
    sequence.extend(documents.into_iter().flat_map(|document| encode(&document)));
    let section = [
        &[1][..],
        &(4 + sequence.len() as i32).to_le_bytes(),
        &sequence,
    ]
    .concat();
    op_msg(
        &in_session(doc! { "insert": collection, "ordered": true }),
        &section,
    )
}

fn command(body: Document) -> Vec<u8> {
    op_msg(&in_session(body), &[])
}

fn in_session(mut body: Document) -> Document {
    body.extend(doc! { "lsid": { "id": Uuid::from_bytes([7; 16]) }, "$db": "bench" });
    body
}

/// A message of a body and further sections.
pub fn op_msg(body: &Document, sections: &[u8]) -> Vec<u8> {
    message(OP_MSG, &[&[0; 5], &encode(body), sections])
}

fn with_zstd(mut script: Script) -> Script {
    const ZSTD: u8 = 3;
    for request in &mut script.requests {
        let plain = &request[MONGODB_HEADER..];
        let packed = zstd::encode_all(plain, 0).expect("writing to memory cannot fail");
        let (opcode, length) = (OP_MSG.to_le_bytes(), (plain.len() as i32).to_le_bytes());
        *request = message(OP_COMPRESSED, &[&opcode, &length, &[ZSTD], &packed]);
    }
    script
}

fn message(opcode: i32, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    let header = [(MONGODB_HEADER + body.len()) as i32, 1, 0, opcode];
    [header.map(i32::to_le_bytes).as_flattened(), &body].concat()
}

fn encode(document: &Document) -> Vec<u8> {
    document.to_vec().expect("no name holds a NUL")
}
