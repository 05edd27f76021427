//! OP_COMPRESSED. The server takes it even where it was never negotiated, so it is always opened.

use flate2::{Decompress, FlushDecompress, Status};

use super::{HEADER, Header, LARGEST_MESSAGE, OP_COMPRESSED, Payload};
use crate::{Reading, Unreadable};

const SNAPPY: u8 = 1;
const ZLIB: u8 = 2;
const ZSTD: u8 = 3;
/// A buffer that has grown past this is given back after use.
const KEPT_BYTES: usize = 1 << 20;

/// One for each thread, since the decoders are costly to make.
#[derive(Default)]
pub(crate) struct Inflater {
    plain: Vec<u8>,
    zlib: Option<Decompress>,
    zstd: Option<zstd::bulk::Decompressor<'static>>,
}

impl Inflater {
    /// The payload of a whole frame.
    #[inline]
    pub fn open<'a>(&'a mut self, header: Header, frame: &'a [u8]) -> Reading<Payload<'a>> {
        match header.opcode {
            OP_COMPRESSED => self
                .inflate(&frame[HEADER..])
                .ok_or(Unreadable("does not inflate to the size that it declares")),
            opcode => Ok(Payload {
                opcode,
                bytes: &frame[HEADER..],
            }),
        }
    }

    #[inline]
    pub fn release(&mut self) {
        if self.plain.capacity() > KEPT_BYTES {
            self.plain = Vec::new();
        }
    }

    fn inflate(&mut self, bytes: &[u8]) -> Option<Payload<'_>> {
        let (opcode, bytes) = bytes.split_first_chunk()?;
        let size = crate::bson::length_at(bytes).filter(|size| size + HEADER <= LARGEST_MESSAGE)?;
        let (compressor, packed) = bytes[4..].split_first()?;
        // No decoder writes past what is reserved here, and untouched pages cost nothing.
        self.plain.clear();
        self.plain.reserve_exact(size);
        match *compressor {
            SNAPPY => {
                // Snappy cannot shrink anything this far, and its buffer must be zeroed first.
                const BEST_RATIO: usize = 32;
                let is_plausible = size <= packed.len() * BEST_RATIO;
                self.plain.resize(
                    snap::raw::decompress_len(packed)
                        .ok()
                        .filter(|&own| own == size && is_plausible)?,
                    0,
                );
                snap::raw::Decoder::new()
                    .decompress(packed, &mut self.plain)
                    .ok()?;
            }
            ZLIB => {
                let zlib = self.zlib.get_or_insert_with(|| Decompress::new(true));
                zlib.reset(true);
                let status = zlib.decompress_vec(packed, &mut self.plain, FlushDecompress::Finish);
                status.ok().filter(|status| *status == Status::StreamEnd)?;
            }
            ZSTD => {
                _ = self
                    .zstd
                    .get_or_insert_default()
                    .decompress_to_buffer(packed, &mut self.plain)
                    .ok()?
            }
            _ => return None,
        }
        (self.plain.len() == size).then(|| Payload {
            opcode: i32::from_le_bytes(*opcode),
            bytes: &self.plain,
        })
    }
}
