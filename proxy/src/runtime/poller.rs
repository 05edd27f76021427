//! Learns from the kernel which of this thread's sockets are ready.

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use mio::net::TcpStream;
use mio::{Events, Interest, Registry, Token};
use slab::Slab;

const ALARM: Token = Token(usize::MAX);
const EVENTS_PER_WAIT: usize = 256;

thread_local! {
    static REGISTRY: RefCell<Option<Registry>> = const { RefCell::new(None) };
    /// By token.
    static SOCKETS: RefCell<Slab<Rc<Readiness>>> = const { RefCell::new(Slab::new()) };
}

pub(super) struct Poller {
    poll: mio::Poll,
    events: Events,
}

/// What is known of one socket. The kernel reports only changes, so a flag stays set until the
/// socket's owner finds it untrue.
pub(super) struct Readiness {
    pub can_read: Cell<bool>,
    pub can_write: Cell<bool>,
    /// Whether the end of the stream waits behind the bytes.
    pub is_ending: Cell<bool>,
    /// Reads and writes share it, so a socket belongs to one task at a time.
    waker: RefCell<Waker>,
}

/// A socket's place with this thread's poller. Closing the socket tells the kernel.
pub(super) struct Registration {
    pub readiness: Rc<Readiness>,
    token: usize,
}

impl Poller {
    /// This thread's poller, and the means for others to end its wait.
    pub fn new() -> io::Result<(Self, mio::Waker)> {
        let (poll, events) = (mio::Poll::new()?, Events::with_capacity(EVENTS_PER_WAIT));
        let alarm = mio::Waker::new(poll.registry(), ALARM)?;
        REGISTRY.set(Some(poll.registry().try_clone()?));
        Ok((Self { poll, events }, alarm))
    }

    pub fn wait(&mut self, patience: Option<Duration>) {
        // Only a signal makes it fail, and then there are no events.
        let _ = self.poll.poll(&mut self.events, patience);
    }

    /// Acts on what the last wait found.
    pub fn wake_tasks(&self) {
        SOCKETS.with_borrow(|sockets| {
            for event in &self.events {
                let Some(socket) = sockets.get(event.token().0) else {
                    continue;
                };
                let is_ending = event.is_read_closed() || event.is_error();
                let can_read = event.is_readable() || is_ending;
                let can_write = event.is_writable() || event.is_write_closed();
                socket.is_ending.update(|was| was || is_ending);
                socket.can_read.update(|could| could || can_read);
                socket.can_write.update(|could| could || can_write);
                socket.waker.borrow().wake_by_ref();
            }
        });
    }
}

impl Readiness {
    /// Has the task woken by the socket's next event.
    #[inline]
    pub fn pending<T>(&self, cx: &Context<'_>) -> Poll<T> {
        self.waker.borrow_mut().clone_from(cx.waker());
        Poll::Pending
    }
}

impl Registration {
    pub fn new(stream: &mut TcpStream) -> io::Result<Self> {
        let readiness = Rc::new(Readiness {
            can_read: Cell::new(false),
            can_write: Cell::new(false),
            is_ending: Cell::new(false),
            waker: RefCell::new(Waker::noop().clone()),
        });
        let token = SOCKETS.with_borrow_mut(|sockets| sockets.insert(Rc::clone(&readiness)));
        let registration = Self { readiness, token };
        REGISTRY.with_borrow(|registry| match registry {
            Some(it) => it.register(
                stream,
                Token(token),
                Interest::READABLE | Interest::WRITABLE,
            ),
            None => Err(io::Error::other("this is no worker thread")),
        })?;
        Ok(registration)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        SOCKETS.with_borrow_mut(|sockets| sockets.remove(self.token));
    }
}
