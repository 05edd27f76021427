//! Stands in for the relay and for the server, so that a session runs on bytes alone.

use std::time::Instant;

use shapegate_protocol::{Hangup, Lanes, Session};

/// What came out of a session.
#[derive(Debug, Default, PartialEq)]
pub struct Transcript {
    pub to_server: Vec<u8>,
    pub to_client: Vec<u8>,
    pub ending: Option<Hangup>,
}

/// Takes whole requests from the front of its argument, and returns the replies to them.
pub type Server<'a> = &'a dyn Fn(&mut &[u8]) -> Option<Vec<u8>>;

/// Sends each flight, and lets the server answer it, with both sides' bytes arriving in pieces.
pub fn run(
    mut session: impl Session,
    flights: &[&[u8]],
    piece: usize,
    server: Server<'_>,
) -> Transcript {
    let (mut lanes, mut transcript, now) =
        (Lanes::default(), Transcript::default(), Instant::now());
    let mut answered = 0;
    let mut advance = |lanes: &mut Lanes, transcript: &mut Transcript| {
        while transcript.ending.is_none() {
            transcript.ending = session.advance(lanes, now).err();
            if session.wake_at().is_none_or(|time| time > now) {
                break;
            }
        }
        transcript.to_server.extend(lanes.requests.take_output());
        transcript.to_client.extend(lanes.replies.take_output());
    };
    for flight in flights {
        for bytes in flight.chunks(piece) {
            lanes.requests.input().extend_from_slice(bytes);
            advance(&mut lanes, &mut transcript);
        }
        loop {
            let mut unanswered = &transcript.to_server[answered..];
            let Some(reply) = server(&mut unanswered) else {
                break;
            };
            answered = transcript.to_server.len() - unanswered.len();
            for bytes in reply.chunks(piece) {
                lanes.replies.input().extend_from_slice(bytes);
                advance(&mut lanes, &mut transcript);
            }
        }
    }
    transcript
}

/// A size of pieces, from 1 to 16, that differs from input to input.
pub fn piece_for(input: &[u8]) -> usize {
    1 + input.iter().map(|&byte| usize::from(byte)).sum::<usize>() % 16
}
