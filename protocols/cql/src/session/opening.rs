//! From the first byte to the login: the version, the compression, and the change of framing.

use shapegate_policy::Request as Model;
use shapegate_protocol::Hangup;

use super::judging::{Arrival, Fate};
use super::{CqlSession, Phase};
use crate::denial::Refusal;
use crate::handshake::Startup;
use crate::request::LARGEST_REQUEST;
use crate::wire::{Compression, Decoder, Format, Framing, Header, Version, opcode};

impl CqlSession {
    /// Takes the version from the first byte, as older headers are shorter. False if too few came.
    pub(super) fn negotiate(&mut self, unread: &[u8]) -> Result<bool, Hangup> {
        let &[first_byte, _, high, low, ..] = unread else {
            return Ok(false);
        };
        self.version = Version::of_request(first_byte).unwrap_or(Version::V4);
        if self.version as u8 == first_byte {
            return Ok(true);
        }
        let stream = if first_byte < 3 {
            (high as i8).into()
        } else {
            i16::from_be_bytes([high, low])
        };
        self.refuse(stream, &Refusal::unsupported_version(first_byte));
        Err(Hangup::Renegotiation)
    }

    pub(super) fn start(&mut self, arrival: &Arrival, model: &mut Model) -> Result<Fate, Hangup> {
        let Arrival {
            header, envelope, ..
        } = *arrival;
        let startup = Startup::read(&envelope[Header::SIZE..], &self.worker.cluster.topology);
        let Startup { compression, body } = startup.map_err(|error| {
            self.refuse(header.stream, &Refusal::protocol(error));
            Hangup::Client("sent a broken STARTUP")
        })?;
        self.phase = Phase::Starting(match (self.version, compression) {
            (Version::V5, Some(Compression::Lz4)) => Framing::Segments(Format::Lz4),
            (Version::V5, _) => Framing::Segments(Format::Plain),
            // The reply may be compressed already.
            _ => {
                self.framing = Framing::Envelopes(compression);
                self.framing
            }
        });
        self.upkeep("STARTUP", arrival, model)?;
        self.to_server
            .extend(Header { flags: 0, ..header }.wrap(&body));
        Ok(Fate::Taken)
    }

    pub(super) fn follow_handshake(&mut self, reply: u8) {
        self.waiting.is_due = true;
        self.phase = match (self.phase, reply) {
            (Phase::Starting(_), opcode::READY) | (Phase::Authenticating, opcode::AUTH_SUCCESS) => {
                Phase::Ready
            }
            (Phase::Starting(_), opcode::AUTHENTICATE) => Phase::Authenticating,
            (Phase::Starting(_), opcode::ERROR) => Phase::Opening,
            (phase, _) => phase,
        };
        if self.phase == Phase::Ready {
            self.request_decoder = Decoder::new(LARGEST_REQUEST);
        }
    }
}
