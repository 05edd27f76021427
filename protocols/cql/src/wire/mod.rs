//! The native protocol, versions 3 to 5: envelopes, segments, compression and the primitive types.

mod compression;
mod envelope;
mod framing;
mod reader;
mod segment;
mod writer;

pub use compression::Compression;
pub use envelope::{Header, Version, flag, opcode};
pub use framing::{Broken, Decoder, Framing, Next};
pub use reader::{Reader, Value};
pub use segment::Format;
pub use writer::Writer;

/// Bytes that are not the native protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WireError {
    #[error("the message ends too early")]
    Truncated,
    #[error("the message declares {declared} bytes, and the limit is {limit}")]
    TooLarge { declared: usize, limit: usize },
    #[error("the message has {0}")]
    Malformed(&'static str),
}

impl WireError {
    /// Checks a declared size, before anything is allocated for it.
    pub fn check_size(declared: usize, limit: usize) -> Result<usize, Self> {
        if declared <= limit {
            Ok(declared)
        } else {
            Err(Self::TooLarge { declared, limit })
        }
    }
}
