//! The nine bytes in front of every message.

pub mod opcode {
    pub const ERROR: u8 = 0x00;
    pub const STARTUP: u8 = 0x01;
    pub const READY: u8 = 0x02;
    pub const AUTHENTICATE: u8 = 0x03;
    pub const OPTIONS: u8 = 0x05;
    pub const SUPPORTED: u8 = 0x06;
    pub const QUERY: u8 = 0x07;
    pub const RESULT: u8 = 0x08;
    pub const PREPARE: u8 = 0x09;
    pub const EXECUTE: u8 = 0x0A;
    pub const REGISTER: u8 = 0x0B;
    pub const EVENT: u8 = 0x0C;
    pub const BATCH: u8 = 0x0D;
    pub const AUTH_RESPONSE: u8 = 0x0F;
    pub const AUTH_SUCCESS: u8 = 0x10;
}

pub mod flag {
    /// Means nothing in version 5, which compresses segments instead.
    pub const COMPRESSED: u8 = 0x01;
    pub const TRACING: u8 = 0x02;
    pub const CUSTOM_PAYLOAD: u8 = 0x04;
    pub const WARNINGS: u8 = 0x08;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The version, and [`Header::RESPONSE`] on what a server sends.
    pub version: u8,
    pub flags: u8,
    pub stream: i16,
    pub opcode: u8,
    /// Of the body.
    pub length: usize,
}

impl Header {
    pub const SIZE: usize = 9;
    pub const RESPONSE: u8 = 0x80;

    #[inline]
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let &[version, flags, high, low, opcode, length @ ..] = bytes.first_chunk::<9>()?;
        let stream = i16::from_be_bytes([high, low]);
        Some(Self {
            version,
            flags,
            stream,
            opcode,
            length: u32::from_be_bytes(length) as usize,
        })
    }

    pub fn request(version: Version, stream: i16, opcode: u8) -> Self {
        Self {
            version: version as u8,
            flags: 0,
            stream,
            opcode,
            length: 0,
        }
    }

    pub fn response(version: Version, stream: i16, opcode: u8) -> Self {
        Self {
            version: version as u8 | Self::RESPONSE,
            ..Self::request(version, stream, opcode)
        }
    }

    /// Of the whole envelope.
    pub fn total(&self) -> usize {
        Self::SIZE + self.length
    }

    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// This header, for a body of `length` bytes that is not compressed.
    pub fn encode(self, length: usize) -> [u8; Self::SIZE] {
        let [high, low] = self.stream.to_be_bytes();
        let [a, b, c, d] = (length as u32).to_be_bytes();
        [
            self.version,
            self.flags & !flag::COMPRESSED,
            high,
            low,
            self.opcode,
            a,
            b,
            c,
            d,
        ]
    }

    /// An envelope with this header around a plain body.
    pub fn wrap(self, body: &[u8]) -> Vec<u8> {
        [&self.encode(body.len()), body].concat()
    }
}

/// A protocol version that the gateway can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    V3 = 3,
    V4 = 4,
    V5 = 5,
}

impl Version {
    pub const ALL: [Self; 3] = [Self::V3, Self::V4, Self::V5];

    pub fn of_request(first_byte: u8) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|version| *version as u8 == first_byte)
    }
}
