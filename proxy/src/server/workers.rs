//! The threads that connections live on. Each has its own runtime, and no work moves between them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{io, thread};

use tokio::runtime::{Builder, Handle};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::runtime::{self, Runtime};

/// Ample for the deepest nesting that any protocol admits, also in a debug build.
const STACK_BYTES: usize = 16 << 20;

pub(super) struct Workers(Vec<Worker>);

struct Worker {
    jobs: UnboundedSender<Box<dyn FnOnce() + Send>>,
    connections: Tally,
}

impl Workers {
    pub fn start(threads: usize) -> io::Result<Self> {
        let clock = start_clock()?;
        let start = |number| {
            let (jobs, mut inbox) = unbounded_channel::<Box<dyn FnOnce() + Send>>();
            let (clock, (started, start)) = (clock.clone(), mpsc::channel());
            let thread = thread::Builder::new().name(format!("worker-{number}"));
            thread.stack_size(STACK_BYTES).spawn(move || {
                let runtime = match Runtime::new() {
                    Ok(runtime) => runtime,
                    Err(error) => return started.send(Err(error)),
                };
                started.send(Ok(()))?;
                let _for_timers = clock.enter();
                runtime::spawn(async move {
                    while let Some(job) = inbox.recv().await {
                        job();
                    }
                });
                runtime.run()
            })?;
            start.recv().map_err(io::Error::other)??;
            Ok(Worker {
                jobs,
                connections: Tally::default(),
            })
        };
        (0..threads).map(start).collect::<io::Result<_>>().map(Self)
    }

    pub fn connections(&self) -> usize {
        self.0.iter().map(|worker| worker.connections.count()).sum()
    }

    /// Starts a task on the thread that has the fewest connections. Until the task drops what it
    /// is given, it counts as one of them.
    pub fn spawn<F: Future<Output = ()> + 'static>(
        &self,
        task: impl FnOnce(Counted) -> F + Send + 'static,
    ) {
        let Some(worker) = self.0.iter().min_by_key(|it| it.connections.count()) else {
            return;
        };
        let counted = worker.connections.add();
        // A worker outlives its sender.
        let _ = (worker.jobs).send(Box::new(move || runtime::spawn(task(counted))));
    }
}

/// The thread that keeps the workers' timers and looks up their names. A timer of their own would
/// be set and cancelled in the kernel at each wait for a socket.
fn start_clock() -> io::Result<Handle> {
    let clock = Builder::new_current_thread().enable_time().build()?;
    let handle = clock.handle().clone();
    // A new timer wakes the thread only if it is the earliest, which this tick makes rare.
    let ticks = async {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    };
    let thread = thread::Builder::new().name("clock".to_owned());
    thread.spawn(move || clock.block_on(ticks))?;
    Ok(handle)
}

/// A count of things that are alive.
#[derive(Default)]
pub(super) struct Tally(Arc<AtomicUsize>);

/// One of them. Dropping it lowers the count, also after a panic.
pub(super) struct Counted(Arc<AtomicUsize>);

impl Tally {
    pub fn count(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }

    pub fn add(&self) -> Counted {
        self.0.fetch_add(1, Ordering::Relaxed);
        Counted(Arc::clone(&self.0))
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
