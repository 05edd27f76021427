//! The seam between a protocol and the relay.

use std::time::Instant;

use crate::Lane;

/// One client connection and its one upstream connection.
///
/// The relay calls [`advance`](Self::advance) whenever bytes have arrived on either lane, and
/// when [`wake_at`](Self::wake_at) has come. Then it writes out what the lanes have to send.
pub trait Session {
    /// Handles all that can be handled. Bytes that are left unread are offered again.
    fn advance(&mut self, lanes: &mut Lanes, now: Instant) -> Result<(), Hangup>;

    /// When to advance even if nothing arrives: a probe's deadline, or the next look at another's.
    fn wake_at(&self) -> Option<Instant>;

    /// Whether the client has completed its first exchange. Until then a timeout applies.
    fn is_established(&self) -> bool;

    /// Whether closing now would lose no reply. A gateway that is stopping waits for this.
    fn is_between_requests(&self) -> bool;

    /// The upstream went away: meter what was in flight as unavailable.
    fn upstream_lost(&mut self);
}

/// The two directions of a connection.
#[derive(Debug, Default)]
pub struct Lanes {
    /// From the client, to the upstream.
    pub requests: Lane,
    /// From the upstream, to the client.
    pub replies: Lane,
}

impl Lanes {
    /// A client that leaves its denials unread has no more requests read or answered, until it has
    /// caught up. Then the relay advances the session.
    #[inline]
    pub fn is_client_reading(&self) -> bool {
        self.replies.backlog() <= 1 << 20
    }
}

/// Why a connection must end. The relay first sends what the lanes have queued.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Hangup {
    #[error("the client {0}")]
    Client(&'static str),
    #[error("the upstream {0}")]
    Upstream(&'static str),
    /// The ordinary way to settle on a protocol version, and so not worth a log line.
    #[error("the client was told to try another protocol version")]
    Renegotiation,
}
