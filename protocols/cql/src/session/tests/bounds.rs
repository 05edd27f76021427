//! A few bytes from a client must not stand for much of the gateway's memory or time.

use super::*;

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
