//! Ends a connection whose client stalls in the middle of a message, and never an idle one.
//!
//! hyper's own timeout for headers also runs between requests, so it would cut idle pools.

use std::cell::Cell;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Sleep, sleep};

use crate::net::Stream;

/// A client has its time anew for each step of this size.
const STEP_BYTES: usize = 64 * 1024;

/// What a client has left undone.
#[derive(Default)]
pub struct Progress {
    in_request: Cell<bool>,
    in_reply: Cell<bool>,
    /// Bytes moved since its time last started. A whole request counts as a step.
    moved: Cell<usize>,
}

/// A client's stream, which notes its progress.
pub struct Watched<'a>(pub Stream, pub &'a Progress);

pub struct Patience {
    limit: Duration,
    /// Exists only while the client is awaited, so the usual request sets no timer.
    timer: Option<Pin<Box<Sleep>>>,
}

impl Progress {
    pub fn request_ended(&self) {
        self.in_request.set(false);
        self.moved.set(STEP_BYTES);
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
    pub fn new(limit: Duration) -> Self {
        Self { limit, timer: None }
    }

    /// Call it whenever the connection has gone as far as it can.
    pub fn has_run_out(&mut self, cx: &mut Context<'_>, progress: &Progress) -> bool {
        let is_awaited = progress.in_request.get() || progress.in_reply.get();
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

impl AsyncRead for Watched<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        let read = Pin::new(&mut self.0).poll_read(cx, buffer);
        if buffer.filled().len() > before {
            self.1.in_request.set(true);
            self.1.add(buffer.filled().len() - before);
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
        self.1.wrote(Pin::new(&mut self.0).poll_write(cx, bytes))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.1
            .wrote(Pin::new(&mut self.0).poll_write_vectored(cx, slices))
    }

    fn is_write_vectored(&self) -> bool {
        self.0.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}
