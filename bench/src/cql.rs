//! Writes CQL messages, for the workloads and for the stub that answers them.

use bytes::BufMut;

use crate::framing::{Framing, SEGMENT_PAYLOAD};

pub mod opcode {
    pub const STARTUP: u8 = 0x01;
    pub const AUTHENTICATE: u8 = 0x03;
    pub const QUERY: u8 = 0x07;
    pub const RESULT: u8 = 0x08;
    pub const PREPARE: u8 = 0x09;
    pub const EXECUTE: u8 = 0x0A;
    pub const BATCH: u8 = 0x0D;
    pub const AUTH_RESPONSE: u8 = 0x0F;
    pub const AUTH_SUCCESS: u8 = 0x10;
}

/// What a connection agrees on at its start.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Dialect {
    #[default]
    V4,
    V4Lz4,
    V5,
}

impl Dialect {
    pub fn framing(self) -> Framing {
        match self {
            Self::V4 | Self::V4Lz4 => Framing::Cql,
            Self::V5 => Framing::CqlSegments,
        }
    }

    /// A request or a reply on stream 0, as it goes on the wire.
    pub fn message(self, opcode: u8, body: &[u8]) -> Vec<u8> {
        self.on_stream([0, 0], opcode, body)
    }

    pub fn on_stream(self, [high, low]: [u8; 2], opcode: u8, body: &[u8]) -> Vec<u8> {
        let is_reply = matches!(
            opcode,
            opcode::AUTHENTICATE | opcode::RESULT | opcode::AUTH_SUCCESS
        );
        let version = if self == Self::V5 { 5 } else { 4 } | u8::from(is_reply) << 7;
        let envelope = |flags: u8, body: &[u8]| {
            let mut envelope = vec![version, flags, high, low, opcode];
            envelope.put_long(body);
            envelope
        };
        match self {
            _ if matches!(opcode, opcode::STARTUP | opcode::AUTHENTICATE) => envelope(0, body),
            Self::V4 => envelope(0, body),
            Self::V4Lz4 => {
                let length = (body.len() as u32).to_be_bytes();
                envelope(1, &[&length[..], &lz4_flex::block::compress(body)].concat())
            }
            Self::V5 => segments(&envelope(0, body)),
        }
    }
}

/// Byte strings behind their lengths.
pub trait Put: BufMut {
    fn put_short(&mut self, bytes: impl AsRef<[u8]>) {
        self.put_u16(bytes.as_ref().len() as u16);
        self.put_slice(bytes.as_ref());
    }

    fn put_long(&mut self, bytes: impl AsRef<[u8]>) {
        self.put_u32(bytes.as_ref().len() as u32);
        self.put_slice(bytes.as_ref());
    }
}

impl Put for Vec<u8> {}

/// The id that Cassandra gives to a statement that names its keyspace.
pub fn statement_id(text: &[u8]) -> [u8; 16] {
    md5::compute(text).0
}

fn segments(envelope: &[u8]) -> Vec<u8> {
    let is_self_contained = envelope.len() <= SEGMENT_PAYLOAD;
    let mut wire = Vec::new();
    for payload in envelope.chunks(SEGMENT_PAYLOAD) {
        let header = (payload.len() as u32 | u32::from(is_self_contained) << 17).to_le_bytes();
        wire.put_slice(&header[..3]);
        wire.put_uint_le(crc24(&header[..3]).into(), 3);
        wire.put_slice(payload);
        wire.put_u32_le(crc32fast::hash(&[b"\xFA\x2D\x55\xCA", payload].concat()));
    }
    wire
}

fn crc24(bytes: &[u8]) -> u32 {
    let shift = |crc: u32, _| crc << 1 ^ if crc & 1 << 23 == 0 { 0 } else { 0x197_4F0B };
    let add = |crc: u32, &byte: &u8| (0..8).fold(crc ^ u32::from(byte) << 16, shift);
    bytes.iter().fold(0x87_5060, add)
}
