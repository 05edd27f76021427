//! CQL traffic, for the stub or for Cassandra.

use bytes::BufMut;

use super::{Engine, Script, Workload, prose};
use crate::cql::{Dialect, Put, opcode, statement_id};

const POST: &str = "SELECT id, title, body FROM bench.posts WHERE author = ? AND id = ?";
const PUBLISH: &str = "INSERT INTO bench.posts (author, id, title, body) VALUES (?, ?, ?, ?)";
const AUTHORS: usize = 4;
const LOCAL_ONE: u16 = 10;
/// The account that the launcher makes.
const LOGIN: &str = "\0root\0only-for-tests";

pub(super) fn workloads() -> Vec<Workload> {
    let prepared = |name: &str| Workload::new(Engine::Cql, name, prepared_reads);
    let rows = |name: &str, dialect, rows| {
        let name = format!("{name}{rows} rows");
        Workload::new(Engine::Cql, name, move || many_rows(dialect, rows))
    };
    let batch = |size| {
        let name = format!("batch of {size} statements");
        Workload::new(Engine::Cql, name, move || {
            script(Dialect::V4, Some(PUBLISH), [publish("drafts", size)])
        })
    };
    let unprepared = Workload::new(Engine::Cql, "unprepared read, 4 x 32", unprepared_reads);
    vec![
        prepared("prepared read").target(0.90),
        (prepared("prepared read, 4 x 32").concurrency(4, 32)).target(1.7),
        unprepared.concurrency(4, 32).target(3.5),
        rows("", Dialect::V4, 100).target(0.65),
        rows("lz4, ", Dialect::V4Lz4, 100),
        rows("lz4, ", Dialect::V4Lz4, 1000),
        rows("v5 segments, ", Dialect::V5, 100),
        rows("v5 segments, ", Dialect::V5, 1000),
        batch(100),
        batch(1000),
        prepared("100 active connections").concurrency(100, 1),
        prepared("1000 active connections").concurrency(1000, 1),
    ]
}

pub(super) fn setup() -> Script {
    let schema = [
        "CREATE KEYSPACE bench WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
        "CREATE TABLE bench.posts (author text, id int, title text, body text, PRIMARY KEY (author, id))",
    ];
    let posts = (0..AUTHORS).map(|number| publish(&author(number), 1000));
    let schema = schema.map(|text| query(Dialect::V4, text));
    let requests = schema.into_iter().chain([prepare(Dialect::V4, PUBLISH)]);
    script(Dialect::V4, None, requests.chain(posts))
}

/// The title and the body of a post. With its id, it makes a row of 220 bytes.
pub(crate) fn post(id: usize) -> [String; 2] {
    [prose(id + 1000, 24), prose(id, 180)]
}

fn author(number: usize) -> String {
    format!("author-{}", number % AUTHORS)
}

fn prepared_reads() -> Script {
    let read = |id: usize| {
        let values = [author(id).into(), (id as i32).to_be_bytes().into()];
        execute(Dialect::V4, POST, &values)
    };
    script(Dialect::V4, Some(POST), (0..100).map(read))
}

fn unprepared_reads() -> Script {
    let read = |id: usize| {
        let text = POST.replacen('?', &format!("'{}'", author(id)), 1);
        query(Dialect::V4, &text.replace('?', &id.to_string()))
    };
    script(Dialect::V4, None, (0..100).map(read))
}

fn many_rows(dialect: Dialect, rows: usize) -> Script {
    let text = format!("SELECT id, title, body FROM bench.posts WHERE author = ? LIMIT {rows}");
    let read = |number| execute(dialect, &text, &[author(number).into()]);
    script(dialect, Some(&text), (0..AUTHORS).map(read))
}

fn script(
    dialect: Dialect,
    prepared: Option<&str>,
    requests: impl IntoIterator<Item = Vec<u8>>,
) -> Script {
    let mut options = vec!["CQL_VERSION", "3.0.0"];
    if dialect == Dialect::V4Lz4 {
        options.extend(["COMPRESSION", "lz4"]);
    }
    let (mut startup, mut login) = (Vec::new(), Vec::new());
    startup.put_u16(options.len() as u16 / 2);
    options.iter().for_each(|text| startup.put_short(text));
    login.put_long(LOGIN);
    let mut opening = vec![
        dialect.message(opcode::STARTUP, &startup),
        dialect.message(opcode::AUTH_RESPONSE, &login),
    ];
    opening.extend(prepared.map(|text| prepare(dialect, text)));
    Script {
        framing: dialect.framing(),
        opening,
        requests: requests.into_iter().collect(),
    }
}

fn prepare(dialect: Dialect, text: &str) -> Vec<u8> {
    let mut body = Vec::new();
    body.put_long(text);
    if dialect == Dialect::V5 {
        body.put_u32(0);
    }
    dialect.message(opcode::PREPARE, &body)
}

fn query(dialect: Dialect, text: &str) -> Vec<u8> {
    let mut body = Vec::new();
    body.put_long(text);
    put_parameters(&mut body, dialect, &[]);
    dialect.message(opcode::QUERY, &body)
}

fn execute(dialect: Dialect, text: &str, values: &[Vec<u8>]) -> Vec<u8> {
    let (mut body, id) = (Vec::new(), statement_id(text.as_bytes()));
    body.put_short(id);
    if dialect == Dialect::V5 {
        // The id of the result's metadata. With a wrong one, the server sends that metadata.
        body.put_short(id);
    }
    put_parameters(&mut body, dialect, values);
    dialect.message(opcode::EXECUTE, &body)
}

/// An unlogged batch of prepared inserts.
fn publish(author: &str, posts: usize) -> Vec<u8> {
    let mut body = vec![1];
    body.put_u16(posts as u16);
    for id in 0..posts {
        let [title, text] = post(id).map(String::into_bytes);
        body.put_u8(1);
        body.put_short(statement_id(PUBLISH.as_bytes()));
        put_values(
            &mut body,
            &[author.into(), (id as i32).to_be_bytes().into(), title, text],
        );
    }
    body.put_u16(LOCAL_ONE);
    body.put_u8(0);
    Dialect::V4.message(opcode::BATCH, &body)
}

fn put_parameters(body: &mut Vec<u8>, dialect: Dialect, values: &[Vec<u8>]) {
    const VALUES_AND_SKIP_METADATA: u64 = 0x03;
    const PAGE_SIZE: u64 = 0x04;
    let bound = if values.is_empty() {
        0
    } else {
        VALUES_AND_SKIP_METADATA
    };
    body.put_u16(LOCAL_ONE);
    body.put_uint(
        bound | PAGE_SIZE,
        if dialect == Dialect::V5 { 4 } else { 1 },
    );
    if !values.is_empty() {
        put_values(body, values);
    }
    body.put_u32(5000);
}

fn put_values(body: &mut Vec<u8>, values: &[Vec<u8>]) {
    body.put_u16(values.len() as u16);
    values.iter().for_each(|value| body.put_long(value));
}
