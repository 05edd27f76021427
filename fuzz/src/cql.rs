//! CQL's envelopes, and its statements.

use std::net::Ipv4Addr;
use std::rc::Rc;

use shapegate_cql::{Cluster, Cql, CqlSession, Topology, Worker};

use crate::relay::{self, Transcript};
use crate::witness::{Judged, Witness};
use crate::{Target, cases};

const STARTUP: u8 = 0x01;
const READY: u8 = 0x02;
const QUERY: u8 = 0x07;
const RESULT: u8 = 0x08;
const PREPARE: u8 = 0x09;
const EXECUTE: u8 = 0x0a;
const BATCH: u8 = 0x0d;
/// Consistency ONE, and no flags.
const NO_PARAMETERS: [u8; 3] = [0, 1, 0];

/// Flags, an opcode and a body. Splitting it anywhere changes nothing.
pub const WIRE: Target = Target {
    name: "cql-wire",
    check: |input| {
        if let [flags, opcode, body @ ..] = input {
            let request = envelope(4, *flags, *opcode, body);
            assert_eq!(
                run(&request, relay::piece_for(input)),
                run(&request, usize::MAX)
            );
        }
    },
    seeds: || {
        let forms = |text: Vec<u8>| {
            let (text, value) = (
                long_string(&text),
                [&[0, 1][..], &long_string(b"ann")].concat(),
            );
            let query = [&text[..], &[0, 1, 1], &value].concat();
            let packed = snap::raw::Encoder::new()
                .compress_vec(&query)
                .expect("it is small");
            [
                [&[0, QUERY][..], &query].concat(),
                [&[1, QUERY][..], &packed].concat(),
                [&[0, PREPARE][..], &text].concat(),
                [&[0, EXECUTE, 0, 1, 7][..], &NO_PARAMETERS].concat(),
                [&[0, BATCH, 0, 0, 1, 0][..], &text, &value, &NO_PARAMETERS].concat(),
            ]
        };
        statements().into_iter().flat_map(forms).collect()
    },
};

/// A statement. A comment before it changes no verdict, and a denied one is not passed on.
pub const TEXT: Target = Target {
    name: "cql-text",
    check: |text| {
        let query = |text: &[u8]| {
            envelope(
                4,
                0,
                QUERY,
                &[&long_string(text)[..], &NO_PARAMETERS].concat(),
            )
        };
        let (transcript, judged) = run(&query(text), usize::MAX);
        let is_denied = judged.iter().any(|query| query.denied_by.is_some());
        assert!(!is_denied || !transcript.to_server.ends_with(&query(text)));
        let commented = [b"/* it's */ -- \"ALLOW FILTERING\r", text].concat();
        assert_eq!(run(&query(&commented), usize::MAX).1, judged);
    },
    seeds: statements,
};

fn statements() -> Vec<Vec<u8>> {
    let cases = cases(include_str!("../../tests/cases/cql.json"));
    cases
        .iter()
        .filter_map(|case| Some(case["cql"].as_str()?.into()))
        .collect()
}

fn run(request: &[u8], piece: usize) -> (Transcript, Vec<Judged>) {
    let witness = Witness::new(&Cql, None);
    let cluster = Cluster::new(Topology::OneNode {
        address: (Ipv4Addr::LOCALHOST, 9042).into(),
        host_id: [1; 16],
    });
    let session = CqlSession::new(Rc::new(Worker::new(cluster, Rc::new(witness.clone()))));
    let startup = envelope(
        4,
        0,
        STARTUP,
        b"\0\x02\0\x0bCQL_VERSION\0\x053.0.0\0\x0bCOMPRESSION\0\x06snappy",
    );
    (
        relay::run(session, &[&startup, request], piece, &answer),
        witness.log(),
    )
}

/// Ready, and then a void result for everything.
fn answer(requests: &mut &[u8]) -> Option<Vec<u8>> {
    let [_, _, high, low, opcode, length @ ..] = *requests.first_chunk::<9>()?;
    requests.split_off(..9 + u32::from_be_bytes(length) as usize)?;
    let mut reply = match opcode {
        STARTUP => envelope(0x84, 0, READY, &[]),
        _ => envelope(0x84, 0, RESULT, &[0, 0, 0, 1]),
    };
    reply[2..4].copy_from_slice(&[high, low]);
    Some(reply)
}

fn envelope(version: u8, flags: u8, opcode: u8, body: &[u8]) -> Vec<u8> {
    [&[version, flags, 0, 1, opcode][..], &long_string(body)].concat()
}

fn long_string(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}
