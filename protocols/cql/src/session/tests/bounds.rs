//! A few bytes from a client must not stand for much of the gateway's memory or time.

use super::*;
use crate::wire::{Compression, flag};

/// A read of a table that is not known yet, too long to be held as a copy.
fn long_read(column: &str) -> Vec<u8> {
    let padding = "x".repeat(MOST_BYTES_WAITING);
    query_body(&format!(
        "SELECT * FROM k.t WHERE {column} = 1 /*{padding}*/"
    ))
}

/// A batch of prepared statements without values.
fn batch_of(ids: &[&[u8]]) -> Vec<u8> {
    let mut batch = Writer::default();
    batch.raw(&[0]).short(ids.len() as u16);
    for id in ids {
        batch.raw(&[1]).short_bytes(id).short(0);
    }
    batch.short(1).raw(&[0]);
    batch.0
}

#[test]
fn a_batch_of_ids_is_read_no_further_than_the_limit_of_its_text() {
    let mut rig = Rig::new(Version::V4, None);
    let text = format!("{METADATA} /*{}*/", " ".repeat(1 << 20));
    rig.request(1, opcode::PREPARE, &query_body(&text)).unwrap();
    let prepared = Writer::default().int(4).short_bytes(b"id").0.clone();
    rig.reply(1, opcode::RESULT, &prepared);
    let mut ids = vec![&b"id"[..]; 40];
    ids.push(b"never looked up");
    rig.request(2, opcode::BATCH, &batch_of(&ids)).unwrap();
    assert_eq!(errors(rig.at_client()), [(2, code::PROTOCOL)]);
}

#[test]
fn a_value_counts_for_each_marker_that_stands_for_it() {
    for is_named in [true, false] {
        for (markers, refusals) in [(20, vec![]), (40, vec![(1, code::PROTOCOL)])] {
            let list = vec![":x"; markers].join(", ");
            let mut body = Writer::default();
            body.long_bytes(format!("SELECT * FROM k.t WHERE id IN ({list})").as_bytes());
            match is_named {
                true => body.short(1).raw(&[0x41]).short(1).string("x"),
                false => body.short(1).raw(&[0x01]).short(1),
            };
            let mut rig = Rig::new(Version::V4, None);
            rig.query(2, READ);
            rig.answer_probe(i16::MAX, "id");
            rig.request(1, opcode::QUERY, &body.long_bytes(&[7; 1 << 20]).0)
                .unwrap();
            assert_eq!(errors(rig.at_client()), refusals);
        }
    }
}

#[test]
fn a_keyspace_that_no_server_has_is_not_copied_for_each_statement() {
    for (length, refusals) in [(192, vec![]), (60_000, vec![(1, code::PROTOCOL)])] {
        for (opcode, flags) in [
            (opcode::QUERY, &[0, 1, 0, 0, 0, 0x80][..]),
            (opcode::PREPARE, &[0, 0, 0, 1]),
        ] {
            let mut body = Writer::default();
            body.long_bytes(b"CREATE TABLE t (id int PRIMARY KEY)")
                .raw(flags)
                .string(&"k".repeat(length));
            let mut rig = Rig::new(Version::V5, None);
            rig.request(1, opcode, &body.0).unwrap();
            assert_eq!(errors(rig.at_client()), refusals);
        }
    }
}

#[test]
fn a_long_request_waits_in_its_lane_where_the_budget_counts_it() {
    for version in Version::ALL {
        for (column, forwarded, denied) in [("id", vec![1, 2, 3], 0), ("other", vec![1, 3], 1)] {
            let mut rig = Rig::new(version, None);
            rig.query(1, READ);
            rig.request(2, opcode::QUERY, &long_read(column)).unwrap();
            rig.query(3, METADATA);
            assert!(rig.lanes.requests.unread().len() > MOST_BYTES_WAITING);
            assert_eq!(rig.lanes.requests.expected(), 0);
            assert!(!rig.session.is_between_requests());

            rig.answer_probe(i16::MAX, "id");
            assert_eq!(streams(rig.at_server())[2..], forwarded);
            assert_eq!(errors(rig.at_client()).len(), denied);
            assert!(rig.lanes.requests.unread().is_empty());
        }
    }
}

#[test]
fn a_long_request_that_waits_stays_compressed() {
    let plain = long_read("id");
    let mut body = Writer::default();
    body.int(plain.len() as i32)
        .raw(&lz4_flex::block::compress(&plain));
    let mut envelope = Header::request(Version::V4, 1, opcode::QUERY).wrap(&body.0);
    envelope[1] = flag::COMPRESSED;

    let mut rig = Rig::new(Version::V4, None);
    rig.session.framing = Framing::Envelopes(Some(Compression::Lz4));
    rig.lanes.requests.input().extend(&envelope);
    rig.advance().unwrap();
    rig.answer_probe(i16::MAX, "id");
    assert!(rig.lanes.requests.take_output().ends_with(&envelope));
}

#[test]
fn a_request_is_not_read_again_for_each_use_ahead_of_it() {
    let mut rig = Rig::new(Version::V4, None);
    rig.query(1, "USE a");
    rig.query(2, "USE b");
    rig.query(3, "SELECT * FROM t WHERE id = 1");
    rig.reply(1, opcode::RESULT, &Writer::default().int(3).string("a").0);
    assert_eq!(streams(rig.at_server()), [1, 2]);
    let mut describer = rig.session.worker.describer.borrow_mut();
    let read_last = describer.request().queries()[0].shape("cql");
    assert_eq!(read_last.operation, "USE");
}

#[test]
fn a_flood_of_denials_ends_the_connection() {
    let unknown = Header::request(Version::V4, 1, 0x7F).wrap(&[]);
    for (requests, goes_on) in [(32_768, true), (500_000, false)] {
        let mut rig = Rig::new(Version::V4, None);
        rig.lanes.requests.input().extend(unknown.repeat(requests));
        assert_eq!(rig.advance().is_ok(), goes_on);
        assert!(rig.lanes.replies.backlog() < 5 << 20);
    }
}
