//! What a worker thread runs on: tasks, and the sockets that wake them.
//!
//! A request crosses the gateway in two wake-ups, and the database's work between them leaves the
//! core's caches cold. So a wake-up costs by the code that it touches, and tokio's scheduler and
//! drivers are more code than judging a request is. Timers and name lookups are still tokio's, on
//! another thread.

mod poller;
mod socket;

use std::cell::OnceCell;
use std::sync::Arc;
use std::time::Duration;
use std::{io, mem, panic};

use async_task::Runnable;
use parking_lot::Mutex;

pub use socket::Socket;

use poller::Poller;

thread_local! {
    static QUEUE: OnceCell<Arc<Queue>> = const { OnceCell::new() };
}

pub struct Runtime {
    queue: Arc<Queue>,
    poller: Poller,
}

/// The tasks that have been woken, from any thread.
struct Queue {
    state: Mutex<State>,
    alarm: mio::Waker,
}

#[derive(Default)]
struct State {
    woken: Vec<Runnable>,
    is_asleep: bool,
}

/// Starts a task on this thread.
///
/// # Panics
///
/// If the thread has no [`Runtime`].
pub fn spawn(task: impl Future<Output = ()> + 'static) {
    let queue = QUEUE.with(|queue| Arc::clone(queue.get().expect("this is a worker thread")));
    let (runnable, task) = async_task::spawn_local(task, move |woken| queue.push(woken));
    task.detach();
    runnable.schedule();
}

impl Runtime {
    /// The one runtime of this thread.
    pub fn new() -> io::Result<Self> {
        let (poller, alarm) = Poller::new()?;
        let state = Mutex::default();
        let queue =
            QUEUE.with(|it| Arc::clone(it.get_or_init(|| Arc::new(Queue { state, alarm }))));
        Ok(Self { queue, poller })
    }

    /// Gives each woken task a turn, and then looks at the sockets, for ever.
    pub fn run(mut self) -> ! {
        let (state, mut turn) = (&self.queue.state, Vec::new());
        loop {
            mem::swap(&mut turn, &mut state.lock().woken);
            for task in turn.drain(..) {
                // A task that panics is dropped, and the panic hook has logged it.
                let _ = panic::catch_unwind(|| task.run());
            }
            let patience = {
                let mut state = state.lock();
                state.is_asleep = state.woken.is_empty();
                (!state.is_asleep).then_some(Duration::ZERO)
            };
            self.poller.wait(patience);
            state.lock().is_asleep = false;
            self.poller.wake_tasks();
        }
    }
}

impl Queue {
    fn push(&self, task: Runnable) {
        let mut state = self.state.lock();
        state.woken.push(task);
        if mem::take(&mut state.is_asleep) {
            drop(state);
            let _ = self.alarm.wake();
        }
    }
}

#[cfg(test)]
mod tests;
