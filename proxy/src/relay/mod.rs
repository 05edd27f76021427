//! The one loop that moves bytes between a client and its upstream, for any [`Session`].

mod alarm;
mod pump;
mod uplink;

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use shapegate_protocol::{Hangup, Lanes, Session};
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;

pub use uplink::{Change, Sides, Uplink};

use crate::net::Stream;
use crate::server::{Client, Server};
use crate::{log, runtime};
use alarm::Alarm;
use pump::Pump;

/// How long the last words of a connection get to reach the other side.
const FAREWELL: Duration = Duration::from_secs(2);

/// Runs a connection to its end, in a task of its own, so that a wake-up does not pass through the
/// futures that set it up.
pub fn relay<S: Session + 'static>(client: Client, uplink: impl Uplink<S> + 'static, session: S) {
    runtime::spawn(run(client, uplink, session));
}

async fn run<S: Session>(mut client: Client, mut uplink: impl Uplink<S>, mut session: S) {
    let server = &*client.upstream.server;
    let mut relay = Relay {
        server,
        client: &mut client.stream,
        uplink: &mut uplink,
        session: &mut session,
        lanes: Lanes::default(),
        requests: Pump::default(),
        replies: Pump::default(),
        handshake_ends: Some(Instant::now() + server.limits.handshake_timeout.0),
        client_left_at: None,
        has_deadline: false,
        alarm: Alarm::default(),
    };
    // Polled once, to be woken. After that a flag is enough, and costs no shared lock.
    let mut draining = pin!(server.draining());
    poll_fn(|cx| Poll::Ready(draining.as_mut().poll(cx).is_ready())).await;

    let ending = poll_fn(|cx| relay.poll(cx)).await;
    if let Err(Hangup::Upstream(_)) = ending {
        relay.session.upstream_lost();
    }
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

struct Relay<'a, S, U> {
    server: &'a Server,
    client: &'a mut Stream,
    uplink: &'a mut U,
    session: &'a mut S,
    lanes: Lanes,
    requests: Pump,
    replies: Pump,
    handshake_ends: Option<Instant>,
    client_left_at: Option<Instant>,
    /// Whether the session had a time to be woken at, which may have come.
    has_deadline: bool,
    alarm: Alarm,
}

impl<S: Session, U: Uplink<S>> Relay<'_, S, U> {
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Hangup>> {
        self.requests.wake();
        self.replies.wake();
        let mut is_due = self.has_deadline;
        loop {
            let (server, lanes) = (self.server, &mut self.lanes);
            let (requests, replies) = (&mut self.requests, &mut self.replies);
            let upstream = self.uplink.stream();
            is_due |= replies.read(cx, upstream, &mut lanes.replies, &server.reply_budget);
            if lanes.is_client_reading()
                && !(server.takes_no_more() && lanes.requests.expected() == 0)
            {
                let client = Some(&mut *self.client);
                is_due |= requests.read(cx, client, &mut lanes.requests, &server.request_budget);
            }
            if is_due {
                self.session.advance(lanes, Instant::now())?;
            }
            let mut has_moved = is_due | self.tend_uplink(cx);
            if let Some(upstream) = self.uplink.stream() {
                has_moved |= self.requests.write(cx, upstream, &mut self.lanes.requests);
            }
            let was_reading = self.lanes.is_client_reading();
            has_moved |= self.replies.write(cx, self.client, &mut self.lanes.replies);
            is_due = !was_reading && self.lanes.is_client_reading();
            if !has_moved {
                break;
            }
        }
        self.requests.rest(&mut self.lanes.requests);
        self.replies.rest(&mut self.lanes.replies);
        if self.is_finished(cx) {
            return Poll::Ready(Ok(()));
        }
        self.watch_deadlines(cx)?;
        Poll::Pending
    }

    /// True if there may be bytes to move again.
    #[inline]
    fn tend_uplink(&mut self, cx: &mut Context<'_>) -> bool {
        let sides = Sides {
            client_closed: self.requests.source_closed || self.client.socket().is_ending(),
            upstream_closed: self.replies.source_closed,
            upstream_failed: self.replies.source_failed,
            all_sent: self.requests.is_flushed(&self.lanes.requests),
        };
        match self.uplink.tend(cx, self.session, &mut self.lanes, sides) {
            Change::None => false,
            Change::Stream => {
                self.requests.change_sink();
                self.replies.change_source();
                true
            }
            Change::End => !std::mem::replace(&mut self.replies.source_closed, true),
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
            let shut = |upstream: &mut Stream| Pin::new(upstream).poll_shutdown(cx).is_ready();
            if self.client_left_at.is_none() && self.uplink.stream().is_none_or(shut) {
                self.client_left_at = Some(Instant::now());
            }
        }
        self.server.is_draining()
            && self.session.is_between_requests()
            && requests.unread().is_empty()
            && self.requests.is_flushed(requests)
            && is_delivered
    }

    /// Ends the connection if a peer has overstayed, or else sees to it that this is asked again.
    #[inline]
    fn watch_deadlines(&mut self, cx: &mut Context<'_>) -> Result<(), Hangup> {
        self.handshake_ends
            .take_if(|_| self.session.is_established());
        let waits = [
            self.requests.stalled_since(&self.lanes.requests),
            self.replies.stalled_since(&self.lanes.replies),
            self.client_left_at,
        ];
        let wake_at = self.session.wake_at();
        self.has_deadline = wake_at.is_some();
        if wake_at.is_none() && self.handshake_ends.is_none() && waits.iter().all(Option::is_none) {
            return Ok(());
        }
        self.set_alarm(cx, waits, wake_at)
    }

    #[cold]
    fn set_alarm(
        &mut self,
        cx: &mut Context<'_>,
        waits: [Option<Instant>; 3],
        wake_at: Option<Instant>,
    ) -> Result<(), Hangup> {
        let patience = self.server.limits.message_timeout.0;
        let [request, reply, close] = waits.map(|since| since.map(|since| since + patience));
        let limits = [
            (
                self.handshake_ends,
                Hangup::Client("did not complete a handshake in time"),
            ),
            (
                request,
                Hangup::Client("stalled in the middle of a request"),
            ),
            (
                reply,
                Hangup::Upstream("or the client stalled in the middle of a reply"),
            ),
            (
                close,
                Hangup::Upstream("did not close after the client had"),
            ),
        ];
        let now = Instant::now();
        let has_passed = |at: Option<Instant>| at.is_some_and(|at| at <= now);
        if let Some((_, hangup)) = limits.iter().find(|(at, _)| has_passed(*at)) {
            return Err(*hangup);
        }
        match limits.iter().filter_map(|(at, _)| *at).chain(wake_at).min() {
            Some(earliest) if earliest > now => self.alarm.wake_by(cx, earliest),
            _ => cx.waker().wake_by_ref(),
        }
        Ok(())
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
            if let Some(upstream) = self.uplink.stream() {
                upstream.write_all(&requests).await?;
                upstream.shutdown().await?;
            }
            Ok(())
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
