//! The one loop that moves bytes between a client and its upstream, for any [`Session`].

mod pump;

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use shapegate_protocol::{Hangup, Lanes, Session};
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::{Sleep, sleep_until, timeout};

use crate::log;
use crate::net::Stream;
use crate::server::{Client, Server};
use pump::Pump;

/// A client that does not read its denials is not read either.
const MOST_UNREAD_REPLIES: usize = 1 << 20;
/// How long the last words of a connection get to reach the other side.
const FAREWELL: Duration = Duration::from_secs(2);

/// Runs a connection to its end.
pub async fn relay(mut client: Client, mut upstream: Stream, mut session: impl Session) {
    let server = &*client.upstream.server;
    let mut relay = Relay {
        server,
        client: &mut client.stream,
        upstream: &mut upstream,
        session: &mut session,
        lanes: Lanes::default(),
        requests: Pump::default(),
        replies: Pump::default(),
        handshake_ends: Some(Instant::now() + server.limits.handshake_timeout.0),
        client_left_at: None,
        timer: None,
    };
    // Polled once, to be woken. After that a flag is enough, and costs no shared lock.
    let mut draining = pin!(server.draining());
    poll_fn(|cx| Poll::Ready(draining.as_mut().poll(cx).is_ready())).await;

    let ending = poll_fn(|cx| relay.poll(cx)).await;
    if let Err(hangup) = ending
        && hangup != Hangup::Renegotiation
        && let Some(repeats) = log::sparingly(&hangup.to_string(), 1)
    {
        tracing::warn!(
            upstream = client.upstream.post.name,
            repeats,
            "closed a connection: {hangup}"
        );
    }
    // Boxed, so that an idle connection does not carry the room for it.
    let _ = Box::pin(timeout(FAREWELL, relay.farewell())).await;
}

struct Relay<'a, S> {
    server: &'a Server,
    client: &'a mut Stream,
    upstream: &'a mut Stream,
    session: &'a mut S,
    lanes: Lanes,
    requests: Pump,
    replies: Pump,
    handshake_ends: Option<Instant>,
    client_left_at: Option<Instant>,
    /// Exists only while something has a deadline.
    timer: Option<Pin<Box<Sleep>>>,
}

impl<S: Session> Relay<'_, S> {
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Hangup>> {
        self.requests.wake();
        self.replies.wake();
        let mut is_due = false;
        loop {
            let (server, lanes) = (self.server, &mut self.lanes);
            let mut arrived =
                self.replies
                    .read(cx, self.upstream, &mut lanes.replies, &server.reply_budget);
            if lanes.replies.backlog() <= MOST_UNREAD_REPLIES
                && !(server.takes_no_more() && lanes.requests.expected() == 0)
            {
                arrived |= self.requests.read(
                    cx,
                    self.client,
                    &mut lanes.requests,
                    &server.request_budget,
                );
            }
            if arrived || is_due {
                self.session.advance(lanes, Instant::now())?;
            }
            let sent = self.requests.write(cx, self.upstream, &mut lanes.requests)
                | self.replies.write(cx, self.client, &mut lanes.replies);
            if arrived || sent || is_due {
                is_due = false;
                continue;
            }
            if self.is_finished(cx) {
                return Poll::Ready(Ok(()));
            }
            is_due = self.poll_deadlines(cx)?;
            if !is_due {
                return Poll::Pending;
            }
        }
    }

    #[inline]
    fn is_finished(&mut self, cx: &mut Context<'_>) -> bool {
        let Lanes { requests, replies } = &self.lanes;
        let is_delivered = self.replies.is_flushed(replies);
        if self.replies.source_closed && is_delivered {
            if self.client_left_at.is_none() {
                self.session.upstream_lost();
            }
            return true;
        }
        // What the client sent before it left still goes through: a write may want no reply.
        if self.requests.source_closed
            && self.requests.is_flushed(requests)
            && self.session.wake_at().is_none()
        {
            if self.session.is_between_requests() && is_delivered || self.replies.sink_closed {
                return true;
            }
            if self.client_left_at.is_none()
                && Pin::new(&mut *self.upstream).poll_shutdown(cx).is_ready()
            {
                self.client_left_at = Some(Instant::now());
            }
        }
        self.server.is_draining()
            && self.session.is_between_requests()
            && requests.unread().is_empty()
            && self.requests.is_flushed(requests)
            && is_delivered
    }

    /// Ends the connection if a peer has overstayed. True if it is time to look again.
    #[inline]
    fn poll_deadlines(&mut self, cx: &mut Context<'_>) -> Result<bool, Hangup> {
        self.handshake_ends
            .take_if(|_| self.session.is_established());
        let patience = self.server.limits.message_timeout.0;
        let after = |start: Option<Instant>| start.map(|start| start + patience);
        let limits = [
            (
                self.handshake_ends,
                Hangup::Client("did not complete a handshake in time"),
            ),
            (
                after(self.requests.stalled_since(&self.lanes.requests)),
                Hangup::Client("stalled in the middle of a request"),
            ),
            (
                after(self.replies.stalled_since(&self.lanes.replies)),
                Hangup::Upstream("or the client stalled in the middle of a reply"),
            ),
            (
                after(self.client_left_at),
                Hangup::Upstream("did not close after the client had"),
            ),
        ];
        let wake_at = self.session.wake_at();
        let Some(earliest) = limits.iter().filter_map(|(at, _)| *at).chain(wake_at).min() else {
            self.timer = None;
            return Ok(false);
        };
        let timer = self
            .timer
            .get_or_insert_with(|| Box::pin(sleep_until(earliest.into())));
        if timer.deadline() != earliest.into() {
            timer.as_mut().reset(earliest.into());
        }
        if timer.as_mut().poll(cx).is_pending() {
            return Ok(false);
        }
        self.timer = None;
        limits
            .iter()
            .find(|(at, _)| *at == Some(earliest))
            .map_or(Ok(true), |(_, hangup)| Err(*hangup))
    }

    /// Sends what is queued, and closes so that it arrives: closing with bytes unread would reset
    /// the connection, and could take a last error with it.
    async fn farewell(mut self) -> std::io::Result<()> {
        let (requests, replies) = (
            self.lanes.requests.take_output(),
            self.lanes.replies.take_output(),
        );
        (self.lanes, self.requests, self.replies) = Default::default();
        let to_upstream = async {
            self.upstream.write_all(&requests).await?;
            self.upstream.shutdown().await
        };
        let to_client = async {
            self.client.write_all(&replies).await?;
            self.client.shutdown().await?;
            if !replies.is_empty() || self.server.takes_no_more() {
                tokio::io::copy(&mut self.client.take(1 << 20), &mut tokio::io::sink()).await?;
            }
            Ok(())
        };
        let (sent, answered) = tokio::join!(to_upstream, to_client);
        sent.and(answered)
    }
}
