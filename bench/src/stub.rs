//! A CQL server that answers the workloads at once, so that a proxy's own cost shows.

use std::collections::HashMap;

use bytes::{Buf, BufMut};
use memchr::memmem;

use crate::cql::{Dialect, Put, opcode, statement_id};
use crate::framing::{CQL_HEADER, Framing, SEGMENT_HEADER};
use crate::workload::cql::post;

const INT: u16 = 0x09;
const TEXT: u16 = 0x0D;
const POST_COLUMNS: [(&str, u16); 3] = [("id", INT), ("title", TEXT), ("body", TEXT)];

/// One connection's state.
#[derive(Default)]
pub struct CqlStub {
    dialect: Dialect,
    /// Whole replies, by the id of a prepared statement or by the text of a query.
    replies: HashMap<Vec<u8>, Vec<u8>>,
}

impl CqlStub {
    /// Answers the whole requests in `input`, and returns their length.
    pub fn answer(&mut self, input: &[u8], output: &mut Vec<u8>) -> usize {
        let mut rest = input;
        while let Some(length) = self.dialect.framing().whole(rest) {
            let (framing, start) = (self.dialect.framing(), output.len());
            self.answer_one(&rest[..length], output);
            framing.set_stream(&mut output[start..], framing.stream(rest));
            rest.advance(length);
        }
        input.len() - rest.len()
    }

    fn answer_one(&mut self, request: &[u8], output: &mut Vec<u8>) {
        let is_segment = self.dialect.framing() == Framing::CqlSegments;
        let envelope = &request[if is_segment { SEGMENT_HEADER } else { 0 }..];
        let mut body = &envelope[CQL_HEADER..];
        let inflated;
        if envelope[1] & 1 == 1 {
            let length = body.get_u32() as usize;
            inflated = lz4_flex::block::decompress(body, length).unwrap_or_default();
            body = &inflated;
        }
        let mut reply = Vec::new();
        let opcode = match envelope[4] {
            opcode::STARTUP => {
                self.dialect = match envelope[0] {
                    5 => Dialect::V5,
                    _ if body.ends_with(b"lz4") => Dialect::V4Lz4,
                    _ => Dialect::V4,
                };
                reply.put_short("org.apache.cassandra.auth.PasswordAuthenticator");
                opcode::AUTHENTICATE
            }
            opcode::AUTH_RESPONSE => {
                reply.put_i32(-1);
                opcode::AUTH_SUCCESS
            }
            opcode::PREPARE => {
                reply = self.prepare(text(body));
                opcode::RESULT
            }
            opcode::EXECUTE => return output.put_slice(&self.replies[&body[2..18]]),
            // A segment's checksum covers the stream, so a kept reply would not do for a probe.
            opcode::QUERY if is_segment => {
                reply = result(text(body), Metadata::Sent);
                opcode::RESULT
            }
            opcode::QUERY => {
                let (dialect, text) = (self.dialect, text(body));
                let answer = || dialect.message(opcode::RESULT, &result(text, Metadata::Sent));
                return output.put_slice(self.replies.entry(text.into()).or_insert_with(answer));
            }
            _ => {
                reply = void();
                opcode::RESULT
            }
        };
        output.extend(
            self.dialect
                .on_stream([envelope[2], envelope[3]], opcode, &reply),
        );
    }

    fn prepare(&mut self, text: &[u8]) -> Vec<u8> {
        let (mut reply, id) = (Vec::new(), statement_id(text));
        let rows = self
            .dialect
            .message(opcode::RESULT, &result(text, Metadata::Skipped));
        self.replies.insert(id.into(), rows);
        reply.put_i32(4);
        reply.put_short(id);
        if self.dialect == Dialect::V5 {
            reply.put_short(id);
        }
        // No flags, markers or key positions: no reader of this looks at them.
        reply.put_bytes(0, 12);
        put_metadata(&mut reply, &POST_COLUMNS, Metadata::Sent);
        reply
    }
}

#[derive(PartialEq)]
enum Metadata {
    Sent,
    Skipped,
}

fn text(mut body: &[u8]) -> &[u8] {
    let length = body.get_u32() as usize;
    &body[..length]
}

fn result(text: &[u8], metadata: Metadata) -> Vec<u8> {
    let has = |words: &str| memmem::find(text, words.as_bytes()).is_some();
    let int = |number: i32| number.to_be_bytes().to_vec();
    if has("system_schema.columns") {
        let columns = [
            ("column_name", TEXT),
            ("kind", TEXT),
            ("position", INT),
            ("type", TEXT),
        ];
        let schema = [
            ("author", "partition_key", 0, "text"),
            ("id", "clustering", 0, "int"),
            ("title", "regular", -1, "text"),
            ("body", "regular", -1, "text"),
        ];
        let row = |(name, kind, at, of): (&str, &str, _, &str)| {
            [name.into(), kind.into(), int(at), of.into()]
        };
        rows(columns, &schema.map(row), metadata)
    } else if has("system_schema.indexes") {
        rows([("index_name", TEXT), ("options", TEXT)], &[], metadata)
    } else if has("SELECT") {
        let limit = str::from_utf8(text)
            .ok()
            .and_then(|text| text.split_once("LIMIT ")?.1.parse().ok());
        let row = |id: usize| {
            let [title, body] = post(id).map(String::into_bytes);
            [int(id as i32), title, body]
        };
        rows(
            POST_COLUMNS,
            &Vec::from_iter((0..limit.unwrap_or(1)).map(row)),
            metadata,
        )
    } else {
        void()
    }
}

fn void() -> Vec<u8> {
    1_i32.to_be_bytes().into()
}

fn rows<const N: usize>(
    columns: [(&str, u16); N],
    rows: &[[Vec<u8>; N]],
    metadata: Metadata,
) -> Vec<u8> {
    let mut body = Vec::new();
    body.put_i32(2);
    put_metadata(&mut body, &columns, metadata);
    body.put_u32(rows.len() as u32);
    rows.iter().flatten().for_each(|cell| body.put_long(cell));
    body
}

fn put_metadata(body: &mut Vec<u8>, columns: &[(&str, u16)], metadata: Metadata) {
    body.put_i32(if metadata == Metadata::Sent {
        0x01
    } else {
        0x04
    });
    body.put_u32(columns.len() as u32);
    if metadata == Metadata::Sent {
        body.put_short("bench");
        body.put_short("posts");
        for (name, kind) in columns {
            body.put_short(name);
            body.put_u16(*kind);
        }
    }
}
