//! The checksummed segments that carry envelopes in version 5.

use std::sync::LazyLock;

use super::{Compression, WireError};

/// A longer envelope spans several segments, none of them self-contained.
const MAX_PAYLOAD: usize = (1 << 17) - 1;

const CRC24_SIZE: usize = 3;
const CRC32_SIZE: usize = 4;

/// The two forms of a segment's header. A connection keeps to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Plain,
    Lz4,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment<'a> {
    /// As it is on the wire.
    pub payload: &'a [u8],
    /// The payload's plain length, if it is compressed.
    pub inflates_to: Option<usize>,
    /// Whether it holds whole envelopes, and not a part of one.
    pub self_contained: bool,
    /// On the wire, with header and checksums.
    pub size: usize,
    checksum: u32,
}

impl Format {
    /// The header's size, and the place of its self-contained bit.
    fn layout(self) -> (usize, u32) {
        match self {
            Self::Plain => (3, 17),
            Self::Lz4 => (5, 34),
        }
    }

    /// The segment at the start of the bytes, once all of it is there.
    pub fn read(self, bytes: &[u8]) -> Result<Option<Segment<'_>>, WireError> {
        let (header_size, contained_bit) = self.layout();
        let Some((header, rest)) = bytes.split_at_checked(header_size + CRC24_SIZE) else {
            return Ok(None);
        };
        let (fields, checksum) = header.split_at(header_size);
        if little_endian(checksum) != u64::from(crc24(fields)) {
            return Err(WireError::Malformed(
                "a segment header with a wrong checksum",
            ));
        }
        let fields = little_endian(fields);
        let length = fields as usize & MAX_PAYLOAD;
        let plain_length = (fields >> 17) as usize & MAX_PAYLOAD;
        Ok(rest
            .get(length..length + CRC32_SIZE)
            .map(|checksum| Segment {
                payload: &rest[..length],
                // A plain length of zero marks a payload that is stored as it is.
                inflates_to: (self == Self::Lz4 && plain_length > 0).then_some(plain_length),
                self_contained: fields >> contained_bit & 1 == 1,
                size: header.len() + length + CRC32_SIZE,
                checksum: little_endian(checksum) as u32,
            }))
    }

    /// The size of the incomplete segment at the start of the bytes, as far as it is known.
    pub fn needs(self, bytes: &[u8]) -> usize {
        let length = bytes.get(..3).map_or(0, little_endian) as usize & MAX_PAYLOAD;
        self.layout().0 + CRC24_SIZE + length + CRC32_SIZE
    }

    /// Appends segments that carry one envelope, or several that fit in one segment together.
    pub fn write(self, envelopes: &[u8], out: &mut Vec<u8>) {
        let (header_size, contained_bit) = self.layout();
        let self_contained = u64::from(envelopes.len() <= MAX_PAYLOAD);
        for payload in envelopes.chunks(MAX_PAYLOAD) {
            let fields = (payload.len() as u64 | self_contained << contained_bit).to_le_bytes();
            let fields = &fields[..header_size];
            out.extend_from_slice(fields);
            out.extend_from_slice(&crc24(fields).to_le_bytes()[..CRC24_SIZE]);
            out.extend_from_slice(payload);
            out.extend_from_slice(&crc32(payload).to_le_bytes());
        }
    }
}

impl Segment<'_> {
    pub fn append_plain(&self, plain: &mut Vec<u8>) -> Result<(), WireError> {
        match self.inflates_to {
            Some(length) => Compression::Lz4.inflate(self.payload, length, plain)?,
            None => plain.extend_from_slice(self.payload),
        }
        Ok(())
    }

    pub fn verify(&self) -> Result<(), WireError> {
        match crc32(self.payload) == self.checksum {
            true => Ok(()),
            false => Err(WireError::Malformed("a segment with a wrong checksum")),
        }
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rev()
        .fold(0, |number, byte| number << 8 | u64::from(*byte))
}

fn crc24(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0x87_5060, |crc, byte| {
        (0..8).fold(crc ^ u32::from(*byte) << 16, |crc, _| {
            (crc << 1) ^ ((crc >> 23) * 0x197_4F0B)
        })
    })
}

fn crc32(bytes: &[u8]) -> u32 {
    static SEEDED: LazyLock<crc32fast::Hasher> = LazyLock::new(|| {
        crc32fast::Hasher::new_with_initial(crc32fast::hash(&[0xFA, 0x2D, 0x55, 0xCA]))
    });
    let mut hasher = SEEDED.clone();
    hasher.update(bytes);
    hasher.finalize()
}

#[cfg(test)]
mod tests {
    use super::*;

    const OPTIONS: &[u8] = &[5, 0, 0, 1, 5, 0, 0, 0, 0];

    fn written(format: Format, envelopes: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::new();
        format.write(envelopes, &mut bytes);
        bytes
    }

    #[test]
    fn writes_the_bytes_that_the_python_driver_writes() {
        let expected = [
            &[0x09, 0x00, 0x02, 0xA4, 0xC8, 0xC1],
            OPTIONS,
            &[0xB5, 0x55, 0x74, 0x86],
        ];
        assert_eq!(written(Format::Plain, OPTIONS), expected.concat());
    }

    #[test]
    fn a_long_envelope_spans_segments() {
        for format in [Format::Plain, Format::Lz4] {
            let bytes = written(format, &vec![7; MAX_PAYLOAD + 1]);
            let first = format.read(&bytes).unwrap().unwrap();
            let second = format.read(&bytes[first.size..]).unwrap().unwrap();
            assert_eq!(
                (first.self_contained, first.payload.len()),
                (false, MAX_PAYLOAD)
            );
            assert_eq!((second.self_contained, second.payload), (false, &[7][..]));
        }
    }

    #[test]
    fn every_flipped_bit_is_noticed() {
        let bytes = written(Format::Lz4, OPTIONS);
        for bit in 0..bytes.len() * 8 {
            let mut damaged = bytes.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(
                Format::Lz4
                    .read(&damaged)
                    .and_then(|it| it.unwrap().verify())
                    .is_err()
            );
        }
    }
}
