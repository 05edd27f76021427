//! What the kernel has said of this thread's sockets.

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;
use std::task::Poll;

use mio::net::TcpStream;
use mio::{Interest, Registry, Token};
use slab::Slab;

use super::RUNNING;
use super::events::Event;

thread_local! {
    static REGISTRY: RefCell<Option<Registry>> = const { RefCell::new(None) };
    /// By token.
    static SOCKETS: RefCell<Slab<Rc<Readiness>>> = const { RefCell::new(Slab::new()) };
}

/// What is known of one socket. The kernel reports only changes, so a flag stays set until the
/// socket's owner finds it untrue.
#[derive(Default)]
pub(super) struct Readiness {
    pub can_read: Cell<bool>,
    pub can_write: Cell<bool>,
    /// Whether the end of the stream waits behind the bytes.
    pub is_ending: Cell<bool>,
    /// The task that last had to wait for it.
    task: Cell<Option<usize>>,
}

/// A socket's place among those of this thread. Closing the socket tells the kernel.
pub(super) struct Registration {
    pub readiness: Rc<Readiness>,
    token: usize,
}

/// Has the events of this thread's sockets sent to `registry`.
pub(super) fn report_to(registry: Registry) {
    REGISTRY.set(Some(registry));
}

/// Takes in an event, and gives the task to wake for it.
#[inline]
pub(super) fn note(event: &Event) -> Option<usize> {
    SOCKETS.with_borrow(|sockets| {
        let socket = sockets.get(event.token)?;
        socket.is_ending.update(|was| was | event.is_ending);
        (socket.can_read).update(|could| could | event.can_read | event.is_ending);
        (socket.can_write).update(|could| could | event.can_write | event.is_ending);
        socket.task.get()
    })
}

impl Readiness {
    /// Has the running task woken by the socket's next event.
    #[inline]
    pub fn pending<T>(&self) -> Poll<T> {
        self.task.set(Some(RUNNING.get()));
        Poll::Pending
    }
}

impl Registration {
    pub fn new(stream: &mut TcpStream) -> io::Result<Self> {
        let readiness = Rc::default();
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
