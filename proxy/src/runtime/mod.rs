//! What a worker thread runs on: tasks, and the sockets that wake them.
//!
//! A request crosses the gateway in two wake-ups, and the database's work between them leaves the
//! core's caches cold. So a wake-up costs by the code that it touches, and tokio's scheduler and
//! drivers are more code than judging a request is. Here a socket's event leads straight to its
//! task. Timers and name lookups are still tokio's, on another thread, and come by the [`Inbox`].

mod events;
mod inbox;
mod readiness;
mod socket;

use std::cell::{Cell, RefCell};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Waker};

use slab::Slab;

pub use socket::Socket;

use events::Events;
use inbox::Inbox;

/// The token of the inbox, which no socket has.
const INBOX: usize = usize::MAX;

type Work = Pin<Box<dyn Future<Output = ()>>>;

thread_local! {
    static SPAWNED: RefCell<Vec<Work>> = const { RefCell::new(Vec::new()) };
    /// The number of the task that is having its turn.
    static RUNNING: Cell<usize> = const { Cell::new(0) };
}

pub struct Runtime {
    poll: mio::Poll,
    inbox: Arc<Inbox>,
    /// By number. One that has ended passes its number on, which costs the next a needless turn.
    tasks: Slab<(Work, Waker)>,
}

/// Starts a task on this thread's runtime.
pub fn spawn(task: impl Future<Output = ()> + 'static) {
    SPAWNED.with_borrow_mut(|spawned| spawned.push(Box::pin(task)));
}

impl Runtime {
    /// The one runtime of this thread.
    pub fn new() -> io::Result<Self> {
        let poll = mio::Poll::new()?;
        readiness::report_to(poll.registry().try_clone()?);
        Ok(Self {
            inbox: Inbox::new(mio::Waker::new(poll.registry(), mio::Token(INBOX))?),
            tasks: Slab::new(),
            poll,
        })
    }

    /// Gives each woken task a turn, and then waits for more, for ever.
    pub fn run(mut self) -> ! {
        let (mut events, mut due) = (Events::new(), Vec::new());
        loop {
            while let Some(task) = due.pop().or_else(|| self.admit_spawned()) {
                self.give_turn(task);
            }
            // Every event is noted before any task runs, so that a task sees all that is known.
            for event in events.wait(&mut self.poll) {
                match event.token {
                    INBOX => self.inbox.empty_into(&mut due),
                    _ => due.extend(readiness::note(&event)),
                }
            }
            due.reverse();
        }
    }

    #[inline]
    fn admit_spawned(&mut self) -> Option<usize> {
        let work = SPAWNED.with_borrow_mut(Vec::pop)?;
        let waker = self.inbox.waker(self.tasks.vacant_key());
        Some(self.tasks.insert((work, waker)))
    }

    #[inline]
    fn give_turn(&mut self, task: usize) {
        let Some((work, waker)) = self.tasks.get_mut(task) else {
            return;
        };
        RUNNING.set(task);
        let turn = || work.as_mut().poll(&mut Context::from_waker(waker));
        // A panic ends only its own task. The panic hook has logged it.
        if !catch_unwind(AssertUnwindSafe(turn)).is_ok_and(|poll| poll.is_pending()) {
            drop(self.tasks.remove(task));
        }
    }
}

#[cfg(test)]
mod tests;
