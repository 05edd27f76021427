//! Timing and faults that a real server does not show on demand, with the test as both peers.

mod bounds;

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use shapegate_policy::usage::{Capacity, Examined};
use shapegate_policy::{Analysis, Policy, Query, Request};
use shapegate_protocol::{Caller, Denial, Gate, Lane, PROBE_DEADLINE, ProbeResult};

use super::*;
use crate::denial::code;
use crate::wire::{Format, Header, Next, Reader, Writer, opcode};
use crate::{Cluster, Cql, Doors, Topology};

/// Enforces a policy, and keeps the outcomes.
#[derive(Default)]
struct Judge {
    policy: Arc<Policy>,
    outcomes: RefCell<Vec<Outcome>>,
}

impl Gate for Judge {
    fn enforces(&self) -> bool {
        true
    }
    fn policy(&self) -> Arc<Policy> {
        Arc::clone(&self.policy)
    }
    fn worth_probing(&self, _: &Request) -> bool {
        true
    }
    fn judge(&self, request: &Request, _: Caller) -> Result<Permit, Denial> {
        let verdict =
            |query| Analysis::new(&self.policy, &Cql, Query::shape(query, "cql")).judge(query);
        match request
            .queries()
            .iter()
            .find_map(|query| verdict(query).denied_by)
        {
            Some(rule) => Err(Denial {
                rule,
                message: rule.id().into(),
            }),
            None => Ok(Permit::default()),
        }
    }
    fn meter(&self, _: &Permit, outcome: &Outcome) {
        self.outcomes.borrow_mut().push(*outcome);
    }
    fn resume(&self, _: &Permit) {}
    fn charge(&self, _: &Permit, _: usize, _: Capacity) {}
    fn examined(&self, _: &Permit, _: Examined) {}
    fn pattern_name(&self, _: &Permit) -> Option<Arc<str>> {
        None
    }
    fn probed(&self, _: ProbeResult) {}
}

/// A session between the two ends that the test plays.
struct Rig {
    session: CqlSession,
    judge: Rc<Judge>,
    lanes: Lanes,
    now: Instant,
    version: Version,
    framing: Framing,
}

type Envelope = (Header, Vec<u8>);

const READ: &str = "SELECT * FROM k.t WHERE id = 1";
const METADATA: &str = "SELECT * FROM system_schema.tables";

impl Rig {
    fn new(version: Version, map: Option<&str>) -> Self {
        let source = map.map(|map| shapegate_policy::yaml::Source::new("map", map));
        let policy = source.map(|source| Policy::parse(source, &[&Cql]).unwrap());
        let judge = Rc::new(Judge {
            policy: Arc::new(policy.unwrap_or_default()),
            ..Judge::default()
        });
        let cluster = Cluster::new(Topology::PerNode(Doors::new(9042, 9142, |_, _| {})));
        let session = CqlSession::new(Rc::new(Worker::new(cluster, judge.clone())));
        let (lanes, now, framing) = (Lanes::default(), Instant::now(), Framing::Envelopes(None));
        let mut rig = Self {
            session,
            judge,
            lanes,
            now,
            version,
            framing,
        };
        rig.request(0, opcode::STARTUP, &[0, 0]).unwrap();
        rig.reply(0, opcode::READY, &[]);
        assert_eq!((rig.at_server().len(), rig.at_client().len()), (1, 1));
        if version == Version::V5 {
            rig.framing = Framing::Segments(Format::Plain);
        }
        rig
    }

    fn advance(&mut self) -> Result<(), Hangup> {
        self.session.advance(&mut self.lanes, self.now)
    }

    fn framed(&self, envelope: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.framing.write(envelope, &mut bytes);
        bytes
    }

    fn request(&mut self, stream: i16, opcode: u8, body: &[u8]) -> Result<(), Hangup> {
        let bytes = self.framed(&Header::request(self.version, stream, opcode).wrap(body));
        self.lanes.requests.input().extend(bytes);
        self.advance()
    }

    fn query(&mut self, stream: i16, text: &str) {
        self.request(stream, opcode::QUERY, &query_body(text))
            .unwrap();
    }

    fn reply(&mut self, stream: i16, opcode: u8, body: &[u8]) {
        let bytes = self.framed(&Header::response(self.version, stream, opcode).wrap(body));
        self.lanes.replies.input().extend(bytes);
        self.advance().unwrap();
    }

    /// Answers both questions of the probe that is under way: the table's key is this column.
    fn answer_probe(&mut self, stream: i16, key: &str) {
        self.reply(
            stream,
            opcode::RESULT,
            &rows(4, &[key.as_bytes(), b"partition_key", &[0; 4], b"int"]),
        );
        self.reply(stream, opcode::RESULT, &rows(2, &[]));
    }

    fn at_server(&mut self) -> Vec<Envelope> {
        envelopes(self.framing, &mut self.lanes.requests)
    }

    fn at_client(&mut self) -> Vec<Envelope> {
        envelopes(self.framing, &mut self.lanes.replies)
    }
}

/// Four bytes of flags serve every version, since a server ignores what follows them.
fn query_body(text: &str) -> Vec<u8> {
    std::mem::take(
        &mut Writer::default()
            .long_bytes(text.as_bytes())
            .short(1)
            .int(0)
            .0,
    )
}

fn rows(columns: usize, cells: &[&[u8]]) -> Vec<u8> {
    let mut body = Writer::default();
    body.int(2)
        .int(4)
        .int(columns as i32)
        .int((cells.len() / columns) as i32);
    cells
        .iter()
        .fold(&mut body, |body, cell| body.long_bytes(cell));
    body.0
}

fn envelopes(framing: Framing, lane: &mut Lane) -> Vec<Envelope> {
    let (bytes, mut scratch) = (lane.take_output(), Vec::new());
    let (mut rest, mut decoder, mut found) = (&bytes[..], Decoder::new(LARGEST_REPLY), Vec::new());
    while !rest.is_empty() {
        match decoder.next(framing, rest, &mut scratch).unwrap() {
            Next::Frame(frame) => {
                frame.verify().unwrap();
                let owned = |(header, envelope): (Header, &[u8])| {
                    (header, envelope[Header::SIZE..].to_vec())
                };
                found.extend(frame.envelopes().map(|it| owned(it.unwrap())));
                rest = &rest[frame.size..];
            }
            Next::Opening { needs, .. } | Next::Needs(needs) => assert!(needs <= rest.len()),
        }
    }
    found
}

fn streams(envelopes: Vec<Envelope>) -> Vec<i16> {
    envelopes
        .into_iter()
        .map(|(header, _)| header.stream)
        .collect()
}

fn errors(envelopes: Vec<Envelope>) -> Vec<(i16, i32)> {
    let code = |(header, body): Envelope| (header.stream, Reader::new(&body).int().unwrap());
    envelopes
        .into_iter()
        .filter(|(header, _)| header.opcode == opcode::ERROR)
        .map(code)
        .collect()
}

#[test]
fn a_probe_holds_only_the_requests_on_its_table() {
    for version in Version::ALL {
        let mut rig = Rig::new(version, None);
        rig.query(1, READ);
        rig.query(2, METADATA);
        rig.query(3, "SELECT * FROM k.t WHERE other = 1");
        assert_eq!(streams(rig.at_server()), [i16::MAX, 2]);
        rig.answer_probe(i16::MAX, "id");
        assert_eq!(streams(rig.at_server()), [i16::MAX, 1]);
        assert_eq!(errors(rig.at_client()), [(3, code::UNAUTHORIZED)]);
    }
}

#[test]
fn a_slow_probe_lets_a_mapped_read_through_and_has_others_retried() {
    let map = "{version: 1, rules: {unmapped: warn}, patterns: {a: {cql: 'SELECT * FROM k.t WHERE id = ?'}}}";
    let mut rig = Rig::new(Version::V4, Some(map));
    rig.query(1, READ);
    rig.query(2, "SELECT * FROM k.other WHERE id = 1");
    let probes = streams(rig.at_server());
    assert_eq!(rig.session.wake_at(), Some(rig.now + PROBE_DEADLINE));
    rig.now += PROBE_DEADLINE;
    rig.advance().unwrap();
    assert_eq!(streams(rig.at_server()), [1]);
    assert_eq!(errors(rig.at_client()), [(2, code::OVERLOADED)]);

    rig.query(probes[0], METADATA);
    assert_eq!(rig.at_server(), []);
    rig.reply(probes[0], opcode::RESULT, &rows(4, &[]));
    assert_eq!(
        (streams(rig.at_server()), rig.at_client()),
        (vec![probes[0]], vec![])
    );
}

#[test]
fn a_failed_probe_gives_the_servers_error_unless_an_earlier_answer_stands() {
    let unavailable = Writer::default()
        .int(code::BOOTSTRAPPING)
        .string("")
        .0
        .clone();
    let mut rig = Rig::new(Version::V4, None);
    rig.query(1, READ);
    rig.reply(i16::MAX, opcode::ERROR, &unavailable);
    assert_eq!(errors(rig.at_client()), [(1, code::BOOTSTRAPPING)]);

    rig.now += Duration::from_secs(1);
    rig.query(2, READ);
    rig.answer_probe(i16::MAX, "id");
    rig.now += Duration::from_secs(61);
    rig.at_server();
    rig.query(3, READ);
    rig.reply(i16::MAX, opcode::ERROR, &unavailable);
    assert_eq!(streams(rig.at_server()), [i16::MAX, 3]);
}

#[test]
fn use_waits_for_earlier_readers_and_holds_later_ones() {
    let mut rig = Rig::new(Version::V5, None);
    rig.query(1, "CREATE TABLE t (id int PRIMARY KEY)");
    rig.query(2, "USE system_schema");
    rig.query(3, "SELECT * FROM tables");
    rig.query(4, METADATA);
    assert_eq!(streams(rig.at_server()), [1, 4]);
    rig.reply(1, opcode::RESULT, &[0, 0, 0, 1]);
    assert_eq!(streams(rig.at_server()), [2]);
    rig.reply(
        2,
        opcode::RESULT,
        &Writer::default().int(3).string("system_schema").0,
    );
    assert_eq!(streams(rig.at_server()), [3]);
}

#[test]
fn an_id_with_two_meanings_must_pass_as_both() {
    let mut rig = Rig::new(Version::V4, None);
    let execute = Writer::default()
        .short_bytes(b"id")
        .short(1)
        .raw(&[0])
        .0
        .clone();
    let mut prepare_and_execute = |text: &str, stream| {
        rig.request(1, opcode::PREPARE, &query_body(text)).unwrap();
        rig.reply(
            1,
            opcode::RESULT,
            &Writer::default().int(4).short_bytes(b"id").0,
        );
        rig.request(stream, opcode::EXECUTE, &execute).unwrap();
        errors(rig.at_client())
    };
    assert_eq!(prepare_and_execute(METADATA, 2), []);
    assert_eq!(
        prepare_and_execute("TRUNCATE k.t", 3),
        [(3, code::UNAUTHORIZED)]
    );
    assert_eq!(prepare_and_execute(METADATA, 4), [(4, code::UNAUTHORIZED)]);
}

#[test]
fn a_long_reply_is_passed_on_as_it_arrives_and_a_denial_waits_for_its_end() {
    for version in [Version::V4, Version::V5] {
        let mut rig = Rig::new(version, None);
        rig.query(1, METADATA);
        let body = rows(1, &[&[7; 200_000], &[8; 200_000]]);
        let bytes = rig.framed(&Header::response(version, 1, opcode::RESULT).wrap(&body));
        rig.lanes.replies.input().extend(&bytes[..300_000]);
        rig.query(2, "TRUNCATE k.t");
        assert!((260_000..=300_000).contains(&rig.lanes.replies.backlog()));
        rig.lanes.replies.input().extend(&bytes[300_000..]);
        rig.advance().unwrap();
        let received = rig.at_client();
        assert!(received[0].1 == body);
        assert_eq!(streams(received), [1, 2]);
        assert_eq!(rig.judge.outcomes.borrow().last().unwrap().rows, 2);
    }
}

#[test]
fn scylla_offers_no_way_round_the_gateway() {
    let offer = |names: &[&str]| {
        let mut body = Writer::default();
        names
            .iter()
            .fold(body.short(names.len() as u16), |body, name| {
                body.string(name).strings(&["1"])
            });
        body.0
    };
    let mut rig = Rig::new(Version::V4, None);
    rig.request(1, opcode::OPTIONS, &[]).unwrap();
    let names = [
        "SCYLLA_SHARD",
        "SCYLLA_SHARD_AWARE_PORT",
        "SCYLLA_SHARD_AWARE_PORT_SSL",
        "SCYLLA_USE_METADATA_ID",
    ];
    rig.reply(1, opcode::SUPPORTED, &offer(&names));
    assert_eq!(rig.at_client()[0].1, offer(&names[..1]));
}

#[test]
fn scyllas_read_of_its_peers_is_rewritten() {
    let mut rig = Rig::new(Version::V4, None);
    rig.query(
        1,
        "SELECT rack, rpc_address FROM system.peers BYPASS CACHE USING TIMEOUT 500ms",
    );
    rig.reply(1, opcode::RESULT, &rows(2, &[b"rack", &[10, 0, 0, 1]]));
    let door = Doors::new(0, 0, |_, _| {}).open(([10, 0, 0, 1], 0).into());
    assert_eq!(
        rig.at_client()[0].1,
        rows(2, &[b"rack", &door.ip().octets()])
    );
}

#[test]
fn counting_the_peers_gives_a_row_even_where_none_is_listed() {
    let mut rig = Rig::new(Version::V4, None);
    let cluster = Cluster::new(Topology::OneNode {
        address: ([127, 0, 0, 1], 9142).into(),
        host_id: [0; 16],
    });
    rig.session.worker = Rc::new(Worker::new(cluster, rig.judge.clone()));
    let row = rows(1, &[&[0; 8]]);
    for (selector, reply) in [("count(*)", &row), ("schema_version", &rows(1, &[]))] {
        rig.query(1, &format!("SELECT {selector} FROM system.peers"));
        rig.reply(1, opcode::RESULT, &row);
        assert_eq!(rig.at_client()[0].1, *reply);
    }
}

#[test]
fn markers_of_one_name_take_a_value_each_on_cassandra_and_share_one_on_scylla() {
    let map = "{version: 1, patterns: {a: {cql: 'SELECT * FROM k.t WHERE id = 7 AND c = ?'}}}";
    let text = "SELECT f(:x, :x) FROM k.t WHERE id = :id AND c = ?";
    let cases: [(&[u8], bool); 4] = [
        (&[0, 0, 7, 0], true),
        (&[0, 7, 0, 0], false),
        (&[0, 7, 0], true),
        (&[0, 0, 7], false),
    ];
    for (values, is_allowed) in cases {
        let mut body = Writer::default();
        body.long_bytes(text.as_bytes()).short(1).raw(&[1]);
        body.short(values.len() as u16);
        for value in values {
            body.long_bytes(&[0, 0, 0, *value]);
        }
        let mut rig = Rig::new(Version::V4, Some(map));
        rig.request(1, opcode::QUERY, &body.0).unwrap();
        rig.answer_probe(i16::MAX, "id");
        assert_eq!(rig.at_client().is_empty(), is_allowed, "{values:?}");
    }
}

#[test]
fn reusing_a_stream_ends_the_connection() {
    let mut rig = Rig::new(Version::V4, None);
    rig.query(1, METADATA);
    assert!(
        rig.request(1, opcode::QUERY, &query_body(METADATA))
            .is_err()
    );
    assert_eq!(streams(rig.at_server()), [1]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn where_the_bytes_are_cut_changes_no_verdict(
        version in prop::sample::select(Version::ALL.to_vec()),
        requests in prop::collection::vec((any::<bool>(), prop_oneof![9 => 0..50usize, 1 => 131_000..140_000usize]), 1..8),
        cuts in prop::collection::vec(1..40_000usize, 1..8),
    ) {
        let mut rig = Rig::new(version, None);
        let (mut bytes, mut allowed, mut denied) = (Vec::new(), Vec::new(), Vec::new());
        for (stream, (is_allowed, padding)) in (1..).zip(requests) {
            let text = format!("{} /*{}*/", if is_allowed { METADATA } else { "TRUNCATE k.t" }, "x".repeat(padding));
            bytes.extend(rig.framed(&Header::request(version, stream, opcode::QUERY).wrap(&query_body(&text))));
            if is_allowed { &mut allowed } else { &mut denied }.push(stream);
        }
        let mut rest = &bytes[..];
        for cut in cuts.iter().flat_map(|cut| [cut % 12, *cut]).cycle() {
            rig.lanes.requests.input().extend(rest.split_off(..cut.min(rest.len())).unwrap());
            rig.advance().unwrap();
            if rest.is_empty() {
                break;
            }
        }
        assert_eq!((streams(rig.at_server()), streams(rig.at_client())), (allowed, denied));
    }

    #[test]
    fn no_body_from_either_peer_causes_a_panic(
        version in prop::sample::select(Version::ALL.to_vec()),
        messages in prop::collection::vec((0..17u8, 0..16u8, prop::collection::vec(prop_oneof![4 => 0..6u8, 1 => any::<u8>()], 0..40)), 40),
    ) {
        for (opcode, flags, body) in messages {
            let mut rig = Rig::new(version, None);
            rig.query(1, "SELECT * FROM system.peers");
            let request = rig.framed(&Header { flags, ..Header::request(version, 2, opcode) }.wrap(&body));
            let reply = rig.framed(&Header { flags, ..Header::response(version, 1, opcode) }.wrap(&body));
            rig.lanes.requests.input().extend(request);
            let _ = rig.advance();
            rig.lanes.replies.input().extend(reply);
            let _ = rig.advance();
            let forwarded = rig.at_server();
            assert!(forwarded[1..].iter().all(|(header, _)| header.opcode != opcode::QUERY));
        }
    }
}
