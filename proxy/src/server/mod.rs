//! The running gateway: start-up, the control thread, and stopping.
//!
//! The control thread accepts connections, serves the admin port and reloads. Each connection then
//! lives on one worker thread.

mod reload;
mod summary;
mod upstream;
mod workers;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Context;
use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::runtime::{self, Handle};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

pub use reload::{Reloader, Reloads};
pub use upstream::{Client, Upstream};

use crate::config::{self, Config, Limits};
use crate::net::Budget;
use crate::watch::{KeySecret, Watch};
use crate::{admin, engines, log};
use summary::Summary;
use workers::Workers;

const MOST_DEFAULT_THREADS: usize = 4;
/// For this long into a drain, a connection that is still busy may send more requests.
const LAST_CALL: Duration = Duration::from_secs(1);

/// What every upstream of the process shares.
pub struct Server {
    pub limits: Limits,
    /// Kept apart, so that requests that wait for memory never hold up the replies that free it.
    pub request_budget: Arc<Budget>,
    pub reply_budget: Arc<Budget>,
    pub reloads: Reloads,
    /// The control thread.
    control: Handle,
    workers: Workers,
    is_ready: AtomicBool,
    is_draining: AtomicBool,
    takes_no_more: AtomicBool,
    drain: CancellationToken,
}

impl Server {
    pub fn is_ready(&self) -> bool {
        self.is_ready.load(Ordering::Relaxed)
    }

    /// Whether connections should close as soon as they are between requests.
    #[inline]
    pub fn is_draining(&self) -> bool {
        self.is_draining.load(Ordering::Acquire)
    }

    /// Whether no further request should be read. A client that always has some in flight would
    /// otherwise never be between requests.
    #[inline]
    pub fn takes_no_more(&self) -> bool {
        self.takes_no_more.load(Ordering::Relaxed)
    }

    /// Completes when [`is_draining`](Self::is_draining) becomes true. Each poll takes a lock that
    /// all threads share, so a busy task polls it once and then reads the flag.
    pub async fn draining(&self) {
        self.drain.cancelled().await;
    }

    /// Runs work that dials, and belongs to no client, on a worker thread.
    pub fn spawn<F: Future<Output = ()> + 'static>(
        &self,
        work: impl FnOnce() -> F + Send + 'static,
    ) {
        self.workers.spawn(|_| work());
    }

    async fn stop(&self) {
        self.is_ready.store(false, Ordering::Relaxed);
        tracing::info!(connections = self.workers.connections(), "draining");
        sleep(self.limits.drain_delay.0).await;
        self.is_draining.store(true, Ordering::Release);
        self.drain.cancel();
        let began = Instant::now();
        let drained = async {
            while self.workers.connections() > 0 {
                self.takes_no_more
                    .store(began.elapsed() > LAST_CALL, Ordering::Relaxed);
                sleep(Duration::from_millis(10)).await;
            }
        };
        let _ = timeout(self.limits.drain_timeout.0, drained).await;
    }
}

/// Serves until SIGTERM or SIGINT.
pub fn run(
    reloader: Reloader,
    config: &Config,
    admin_token: Option<String>,
    key_secret: KeySecret,
) -> anyhow::Result<()> {
    log::start();
    raise_descriptor_limit();
    let runtime = runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(4)
        .build()?;
    let result = runtime.block_on(serve(reloader, config, admin_token, key_secret));
    runtime.shutdown_background();
    result
}

async fn serve(
    reloader: Reloader,
    config: &Config,
    admin_token: Option<String>,
    key_secret: KeySecret,
) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    let hangup = signal(SignalKind::hangup())?;
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let threads = config
        .threads
        .map_or(cores.min(MOST_DEFAULT_THREADS), NonZeroUsize::get);
    let half_budget = config.limits.buffered_bytes.0 as usize / 2;
    let server = Arc::new(Server {
        limits: config.limits,
        request_budget: Budget::new(half_budget),
        reply_budget: Budget::new(half_budget),
        reloads: Reloads::default(),
        control: Handle::current(),
        workers: Workers::start(threads).context("cannot start the worker threads")?,
        is_ready: AtomicBool::new(false),
        is_draining: AtomicBool::new(false),
        takes_no_more: AtomicBool::new(false),
        drain: CancellationToken::new(),
    });
    let upstreams = config
        .upstreams
        .iter()
        .map(|upstream| Upstream::new(&server, upstream));
    let upstreams = upstreams.collect::<anyhow::Result<Arc<[_]>>>()?;

    let posts = upstreams.iter().map(|upstream| &upstream.post);
    let watch = Watch::start(posts, key_secret.hasher()?);

    let token_in_file = config
        .admin_token_file
        .as_deref()
        .map(config::read_text)
        .transpose()?;
    let admin = admin::start(
        config.admin_address(),
        admin_token.or(token_in_file),
        &server,
        &upstreams,
    )?;
    let mut banner = String::new();
    for upstream in upstreams.iter() {
        let (name, mode) = (&upstream.post.name, upstream.config.mode.name());
        let connect = engines::start(upstream).await?;
        tracing::info!(upstream = name, mode, connect, "listening");
        banner += &format!("{name} in {mode} mode. Connect with:\n\n    {connect}\n\n");
    }
    // Nobody may be reading, and that is no reason not to serve.
    let _ = writeln!(io::stdout(), "{banner}Status and metrics: http://{admin}/");
    server.is_ready.store(true, Ordering::Relaxed);

    let summary = Summary::start(&upstreams);
    tokio::spawn(reloader.run(hangup, Arc::clone(&server), Arc::clone(&upstreams)));
    let mut stop_signal = async || {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    stop_signal().await;
    // A second signal says not to wait.
    tokio::select! {
        () = server.stop() => {}
        () = stop_signal() => {}
    }
    watch.look();
    summary.log();
    upstreams
        .iter()
        .for_each(|upstream| upstream.recorder.save());
    tracing::info!(connections_cut = server.workers.connections(), "stopped");
    Ok(())
}

/// Each client takes two descriptors, and the usual soft limit is 1,024.
fn raise_descriptor_limit() {
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    if let Err(error) = setrlimit(Resource::Nofile, limit) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}
