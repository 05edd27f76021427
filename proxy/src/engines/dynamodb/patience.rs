//! Ends a connection whose client stalls in the middle of a message, and never an idle one.
//!
//! hyper's own timeout for headers also runs between requests, so it would cut idle pools.

use std::cell::Cell;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Sleep, sleep};

use crate::config::Limits;
use crate::net::Stream;

/// A client has its time anew for each step of this size.
const STEP_BYTES: usize = 64 * 1024;

/// What a client has left undone.
#[derive(Default)]
pub struct Progress {
    has_begun: Cell<bool>,
    in_request: Cell<bool>,
    /// From the head of a request until its reply is ready.
    in_exchange: Cell<bool>,
    in_reply: Cell<bool>,
    /// Bytes moved since its time last started. A whole request counts as a step.
    moved: Cell<usize>,
}

/// A client's stream, which notes its progress.
pub struct Watched<'a> {
    stream: Stream,
    pub progress: &'a Progress,
    /// Bytes that were read from the stream, and are to be read again.
    ahead: Vec<u8>,
}

pub struct Patience {
    limit: Duration,
    /// Exists only while the client is awaited, so the usual request sets no timer.
    timer: Option<Pin<Box<Sleep>>>,
}

impl Progress {
    pub fn request_ended(&self) {
        self.has_begun.set(true);
        self.in_request.set(false);
        self.moved.set(STEP_BYTES);
    }

    pub fn exchange_began(&self) {
        // The head may have come in one read with the request before it.
        self.in_request.set(true);
        self.in_exchange.set(true);
    }

    pub fn exchange_ended(&self) {
        self.in_exchange.set(false);
    }

    pub fn is_idle(&self) -> bool {
        !self.is_awaited() && !self.in_exchange.get()
    }

    fn is_awaited(&self) -> bool {
        !self.has_begun.get() || self.in_request.get() || self.in_reply.get()
    }

    pub fn is_in_request(&self) -> bool {
        self.in_request.get()
    }

    fn add(&self, bytes: usize) {
        self.moved.set(self.moved.get().saturating_add(bytes));
    }

    fn wrote(&self, written: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        self.in_reply.set(written.is_pending());
        written.map_ok(|bytes| {
            self.add(bytes);
            bytes
        })
    }
}

impl Patience {
    pub fn new(limits: &Limits) -> Self {
        Self {
            limit: limits.message_timeout.0,
            timer: Some(Box::pin(sleep(limits.handshake_timeout.0))),
        }
    }

    /// Call it whenever the connection has gone as far as it can.
    pub fn has_run_out(&mut self, cx: &mut Context<'_>, progress: &Progress) -> bool {
        let is_awaited = progress.is_awaited();
        if !is_awaited || progress.moved.get() >= STEP_BYTES {
            progress.moved.set(0);
            self.timer = None;
        }
        let start = || Box::pin(sleep(self.limit));
        is_awaited
            && self
                .timer
                .get_or_insert_with(start)
                .as_mut()
                .poll(cx)
                .is_ready()
    }
}

impl<'a> Watched<'a> {
    pub fn new(stream: Stream, progress: &'a Progress) -> Self {
        Self {
            stream,
            progress,
            ahead: Vec::new(),
        }
    }

    pub fn unread(&mut self, bytes: &[u8]) {
        self.ahead.splice(..0, bytes.iter().copied());
    }

    /// Waits for a byte, and leaves it to be read. False if none will come.
    pub fn poll_peek(&mut self, cx: &mut Context<'_>) -> Poll<bool> {
        let mut byte = [0];
        let mut buffer = ReadBuf::new(&mut byte);
        let read = ready!(Pin::new(&mut *self).poll_read(cx, &mut buffer));
        self.unread(buffer.filled());
        Poll::Ready(read.is_ok() && !self.ahead.is_empty())
    }
}

impl AsyncRead for Watched<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        let read = if self.ahead.is_empty() {
            Pin::new(&mut self.stream).poll_read(cx, buffer)
        } else {
            let rest = buffer.remaining().min(self.ahead.len());
            let rest = self.ahead.split_off(rest);
            buffer.put_slice(&std::mem::replace(&mut self.ahead, rest));
            Poll::Ready(Ok(()))
        };
        if buffer.filled().len() > before {
            self.progress.in_request.set(true);
            self.progress.add(buffer.filled().len() - before);
        }
        read
    }
}

impl AsyncWrite for Watched<'_> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.progress
            .wrote(Pin::new(&mut self.stream).poll_write(cx, bytes))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.progress
            .wrote(Pin::new(&mut self.stream).poll_write_vectored(cx, slices))
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        // TLS may hold the end of a reply back until now.
        let flushed = Pin::new(&mut self.stream).poll_flush(cx);
        self.progress.in_reply.set(flushed.is_pending());
        flushed
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
