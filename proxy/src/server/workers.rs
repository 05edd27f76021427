//! The threads that connections live on. Each has its own runtime, and no work moves between them.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};

use tokio::runtime::{self, LocalOptions};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

/// Ample for the deepest nesting that any protocol admits, also in a debug build.
const STACK_BYTES: usize = 16 << 20;

pub(super) struct Workers(Vec<Worker>);

struct Worker {
    jobs: UnboundedSender<Box<dyn FnOnce() + Send>>,
    connections: Tally,
}

impl Workers {
    pub fn start(threads: usize) -> io::Result<Self> {
        let start = |number| {
            let (jobs, mut inbox) = unbounded_channel::<Box<dyn FnOnce() + Send>>();
            let (started, start) = mpsc::channel();
            let thread = std::thread::Builder::new().name(format!("worker-{number}"));
            thread.stack_size(STACK_BYTES).spawn(move || {
                // A `LocalSet` would put a second scheduler behind each wake-up.
                let mut builder = runtime::Builder::new_current_thread();
                match builder.enable_all().build_local(LocalOptions::default()) {
                    Ok(runtime) => runtime.block_on(async {
                        let _ = started.send(Ok(()));
                        while let Some(job) = inbox.recv().await {
                            job();
                        }
                    }),
                    Err(error) => _ = started.send(Err(error)),
                }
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

    /// Runs a connection on the thread that has the fewest.
    pub fn spawn<F: Future<Output = ()> + 'static>(
        &self,
        connection: impl FnOnce() -> F + Send + 'static,
    ) {
        let Some(worker) = self
            .0
            .iter()
            .min_by_key(|worker| worker.connections.count())
        else {
            return;
        };
        let counted = worker.connections.add();
        let job = move || {
            tokio::task::spawn_local(async move {
                connection().await;
                drop(counted);
            });
        };
        // A worker outlives its sender.
        let _ = worker.jobs.send(Box::new(job));
    }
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
