//! Inflates what a peer compressed. The gateway's own messages go uncompressed, as peers allow.

use super::{Reader, WireError};

const CORRUPT: WireError = WireError::Malformed("corrupt compressed data");

/// Neither format can grow more, so a larger declared size is a lie that deserves no memory.
const MAX_RATIO: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Lz4,
    Snappy,
}

impl Compression {
    pub fn named(name: &str) -> Option<Self> {
        let known = [("lz4", Self::Lz4), ("snappy", Self::Snappy)];
        known
            .into_iter()
            .find(|(known, _)| name.eq_ignore_ascii_case(known))
            .map(|(_, it)| it)
    }

    /// Appends the plain body of a version 3 or 4 envelope to `plain`.
    pub fn inflate_body(
        self,
        body: &[u8],
        limit: usize,
        plain: &mut Vec<u8>,
    ) -> Result<(), WireError> {
        let mut reader = Reader::new(body);
        let (declared, block) = match self {
            Self::Lz4 => (reader.count()?, reader.rest()),
            Self::Snappy => (snap::raw::decompress_len(body).map_err(|_| CORRUPT)?, body),
        };
        self.inflate(block, WireError::check_size(declared, limit)?, plain)
    }

    /// Appends a block that must inflate to exactly `length` bytes to `plain`.
    pub fn inflate(
        self,
        block: &[u8],
        length: usize,
        plain: &mut Vec<u8>,
    ) -> Result<(), WireError> {
        if length / MAX_RATIO > block.len() {
            return Err(CORRUPT);
        }
        let start = plain.len();
        plain.resize(start + length, 0);
        let target = &mut plain[start..];
        let written = match self {
            Self::Lz4 => lz4_flex::block::decompress_into(block, target).ok(),
            Self::Snappy => snap::raw::Decoder::new().decompress(block, target).ok(),
        };
        if written == Some(length) {
            Ok(())
        } else {
            Err(CORRUPT)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lz4(declared: u32, plain: &[u8]) -> Vec<u8> {
        [
            &declared.to_be_bytes()[..],
            &lz4_flex::block::compress(plain),
        ]
        .concat()
    }

    #[test]
    fn a_megabyte_of_zeros_inflates() {
        let zeros = vec![0; 1 << 20];
        let snappy = snap::raw::Encoder::new().compress_vec(&zeros).unwrap();
        for (format, body) in [
            (Compression::Lz4, lz4(1 << 20, &zeros)),
            (Compression::Snappy, snappy),
        ] {
            let mut plain = Vec::new();
            format.inflate_body(&body, 1 << 20, &mut plain).unwrap();
            assert_eq!(plain, zeros);
        }
    }

    #[test]
    fn a_false_size_gets_no_memory() {
        for declared in [u32::MAX, i32::MAX as u32, 1 << 20] {
            let mut plain = Vec::new();
            assert!(
                Compression::Lz4
                    .inflate_body(&lz4(declared, b"tiny"), 1 << 24, &mut plain)
                    .is_err()
            );
            assert_eq!(plain.capacity(), 0);
        }
    }
}
