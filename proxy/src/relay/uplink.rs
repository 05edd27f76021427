//! The database's side of a relay.

use std::task::Context;

use shapegate_protocol::Lanes;

use crate::net::Stream;

/// Gives a session `S` its connection to the database: one for life, or one for each request.
pub trait Uplink<S> {
    /// The connection of the moment. While there is none, requests wait in their lane.
    fn stream(&mut self) -> Option<&mut Stream>;

    /// Called after each step of the session, and before anything is written.
    #[inline]
    fn tend(&mut self, _: &mut Context<'_>, _: &mut S, _: &mut Lanes, _: Sides) -> Change {
        Change::None
    }
}

/// How things stand with the two peers.
#[derive(Clone, Copy)]
pub struct Sides {
    /// Also if bytes of the client's are still unread.
    pub client_closed: bool,
    pub upstream_closed: bool,
    /// Whether that was by an error.
    pub upstream_failed: bool,
    /// Whether the upstream has been given every byte that was passed to it.
    pub all_sent: bool,
}

pub enum Change {
    None,
    /// The stream has come or gone, and what was known of the last one no longer holds.
    Stream,
    /// No more replies will come: the client's connection closes once it has those so far.
    End,
}

impl<S> Uplink<S> for Stream {
    #[inline]
    fn stream(&mut self) -> Option<&mut Stream> {
        Some(self)
    }
}
