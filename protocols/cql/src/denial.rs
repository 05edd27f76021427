//! The errors that the gateway gives in the server's place.

use shapegate_policy::Rule;
use shapegate_protocol::Denial;

use crate::syntax::SyntaxError;
use crate::wire::{Header, Version, WireError, Writer, opcode};

pub mod code {
    pub const PROTOCOL: i32 = 0x000A;
    pub const UNAVAILABLE: i32 = 0x1000;
    pub const OVERLOADED: i32 = 0x1001;
    pub const BOOTSTRAPPING: i32 = 0x1002;
    pub const WRITE_TIMEOUT: i32 = 0x1100;
    pub const READ_TIMEOUT: i32 = 0x1200;
    pub const SYNTAX: i32 = 0x2000;
    /// No driver retries this one, or holds it against the node.
    pub const UNAUTHORIZED: i32 = 0x2100;
    pub const UNPREPARED: i32 = 0x2500;
    pub const SCYLLA_RATE_LIMIT: i32 = 0xF000;
}

/// The body of an `ERROR`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal(pub Vec<u8>);

/// Why a request could not be read.
#[derive(Clone, Copy, Debug)]
pub enum Illegible {
    Text(SyntaxError),
    Bytes(WireError),
}

impl Refusal {
    fn new(code: i32, message: &str) -> Self {
        let mut body = Writer::default();
        body.int(code).string(message);
        Self(body.0)
    }

    /// What cannot be read gets the code that the server has for it.
    pub fn denied(denial: &Denial, illegible: Option<Illegible>) -> Self {
        let message = &denial.message;
        match illegible.filter(|_| denial.rule == Rule::Unreadable) {
            None => Self::new(code::UNAUTHORIZED, message),
            Some(Illegible::Text(error)) => {
                Self::new(code::SYNTAX, &format!("{message} ({error})"))
            }
            Some(Illegible::Bytes(error)) => {
                Self::new(code::PROTOCOL, &format!("{message} ({error})"))
            }
        }
    }

    pub fn protocol(problem: impl std::fmt::Display) -> Self {
        Self::new(code::PROTOCOL, &format!("shapegate: {problem}"))
    }

    /// Drivers try a lower version only on these very words.
    pub fn unsupported_version(first_byte: u8) -> Self {
        let message = format!(
            "Invalid or unsupported protocol version ({first_byte}); \
             supported versions are (3/v3, 4/v4, 5/v5)"
        );
        Self::new(code::PROTOCOL, &message)
    }

    /// Makes the driver prepare the statement through this gateway, and try again.
    pub fn unprepared(id: &[u8]) -> Self {
        let message = "shapegate: this gateway has not seen the statement being prepared";
        let mut body = Writer(Self::new(code::UNPREPARED, message).0);
        body.short_bytes(id);
        Self(body.0)
    }

    /// Lets the driver try another node.
    pub fn probe_timed_out() -> Self {
        Self::new(
            code::OVERLOADED,
            "shapegate: the node did not tell the table's keys in time",
        )
    }

    pub fn envelope(&self, version: Version, stream: i16) -> Vec<u8> {
        Header::response(version, stream, opcode::ERROR).wrap(&self.0)
    }
}
