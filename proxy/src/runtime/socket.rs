//! A TCP connection on a worker thread.

use std::future::poll_fn;
use std::io::{self, ErrorKind, IoSlice, Write};
use std::net::{Shutdown, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd};
use std::pin::Pin;
use std::task::{Context, Poll};

use mio::net::TcpStream;
use rustix::buffer::{Buffer, spare_capacity};
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, recv, send};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::readiness::Registration;

/// A peer that never runs dry gets this many reads, and then other tasks get their turn.
const READS_PER_TURN: u8 = 16;

/// It wakes the whole task that polled it, whatever the waker. So `join!` and `timeout` work with it,
/// but `FuturesUnordered` does not: [`spawn`](super::spawn) instead.
pub struct Socket {
    stream: TcpStream,
    registration: Registration,
    reads_in_turn: u8,
}

impl Socket {
    /// Takes over a connected stream that does not block.
    pub fn adopt(stream: std::net::TcpStream) -> io::Result<Self> {
        Self::new(TcpStream::from_std(stream))
    }

    pub async fn connect(address: SocketAddr) -> io::Result<Self> {
        let socket = Self::new(TcpStream::connect(address)?)?;
        let readiness = &socket.registration.readiness;
        poll_fn(|_| match readiness.can_write.get() {
            true => Poll::Ready(()),
            false => readiness.pending(),
        })
        .await;
        socket.stream.take_error()?.map_or(Ok(socket), Err)
    }

    fn new(mut stream: TcpStream) -> io::Result<Self> {
        Ok(Self {
            registration: Registration::new(&mut stream)?,
            stream,
            reads_in_turn: 0,
        })
    }

    /// Whether the peer has closed, though bytes of its may still be unread.
    #[inline]
    pub fn is_ending(&self) -> bool {
        self.registration.readiness.is_ending.get()
    }

    /// Ready if a read may find something.
    #[inline(always)]
    pub fn poll_readable(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let readiness = &self.registration.readiness;
        if readiness.can_read.get() {
            if self.reads_in_turn < READS_PER_TURN {
                return Poll::Ready(());
            }
            cx.waker().wake_by_ref();
        }
        self.reads_in_turn = 0;
        readiness.pending()
    }

    /// Reads into the buffer's spare capacity, and says how much.
    #[inline(always)]
    pub fn poll_append(
        &mut self,
        cx: &mut Context<'_>,
        buffer: &mut Vec<u8>,
    ) -> Poll<io::Result<usize>> {
        let room = buffer.capacity() - buffer.len();
        self.poll_receive(cx, spare_capacity(buffer), room)
    }

    #[inline(always)]
    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        buffer: impl Buffer<u8>,
        room: usize,
    ) -> Poll<io::Result<usize>> {
        std::task::ready!(self.poll_readable(cx));
        self.reads_in_turn += 1;
        let readiness = &self.registration.readiness;
        match recv(&self.stream, buffer, RecvFlags::empty()) {
            Ok((_, count)) => {
                // A short read took all that there was, and saves the call that would say so.
                let may_have_more = count == room || readiness.is_ending.get();
                readiness.can_read.set(may_have_more || count == 0);
                Poll::Ready(Ok(count))
            }
            Err(Errno::AGAIN) => {
                readiness.can_read.set(false);
                readiness.pending()
            }
            Err(error) => Poll::Ready(Err(error.into())),
        }
    }

    #[inline(always)]
    fn poll_send(
        &self,
        send: impl FnOnce(&TcpStream) -> io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        let readiness = &self.registration.readiness;
        if readiness.can_write.get() {
            match send(&self.stream) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    readiness.can_write.set(false)
                }
                result => return Poll::Ready(result),
            }
        }
        readiness.pending()
    }
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.stream.as_fd()
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        self.poll_receive(cx, buffer.initialize_unfilled(), room)
            .map_ok(|count| buffer.advance(count))
    }
}

impl AsyncWrite for Socket {
    #[inline(always)]
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_send(|stream| Ok(send(stream, bytes, SendFlags::empty())?))
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.poll_send(|mut stream| stream.write_vectored(slices))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    #[inline]
    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(self.stream.shutdown(Shutdown::Write))
    }
}
