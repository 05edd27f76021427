//! Reads the configuration, the maps and the certificates again: on SIGHUP, and when they change.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::sleep;

use super::{Server, Upstream};
use crate::config::{Config, ConfigSource, UpstreamConfig};

/// Files are polled, which sees through a swapped symlink and works on every file system.
const POLL: Duration = Duration::from_millis(250);
/// A file that is still being written may be valid and yet lack half its patterns.
const POLLS_TO_SETTLE: u32 = 2;

#[derive(Default)]
pub struct Reloads {
    pub succeeded: AtomicU64,
    pub failed: AtomicU64,
    pub last_failed: AtomicBool,
}

pub(super) struct Reloader {
    hangup: Signal,
    files: Files,
}

struct Files {
    source: ConfigSource,
    /// As it was at the start.
    running: Config,
    paths: Vec<PathBuf>,
    /// What the files looked like just before they were last read.
    loaded: Stamps,
}

/// For each file: its inode, its size, and when it last changed.
type Stamps = Vec<Option<(u64, u64, i64, i64)>>;

impl Reloader {
    /// Call it before the files are first read, so that no change is missed.
    pub fn new(source: ConfigSource) -> anyhow::Result<Self> {
        let running = source.load()?;
        let mut files = Files {
            source,
            running: running.clone(),
            paths: Vec::new(),
            loaded: Vec::new(),
        };
        files.watch(running);
        Ok(Self {
            hangup: signal(SignalKind::hangup())?,
            files,
        })
    }

    pub async fn run(mut self, server: Arc<Server>, upstreams: Arc<[Arc<Upstream>]>) {
        loop {
            tokio::select! {
                _ = self.hangup.recv() => {}
                () = self.files.changed() => {}
            }
            let (mut files, upstreams) = (self.files, Arc::clone(&upstreams));
            // A large map takes a while, and this thread also accepts connections.
            let reloading = tokio::task::spawn_blocking(move || (files.reload(&upstreams), files));
            let Ok((errors, files)) = reloading.await else {
                return;
            };
            self.files = files;

            for error in &errors {
                tracing::error!(
                    error = format!("{error:#}"),
                    "reload failed; what was in force stays in force"
                );
            }
            let Reloads {
                succeeded,
                failed,
                last_failed,
            } = &server.reloads;
            last_failed.store(!errors.is_empty(), Ordering::Relaxed);
            if errors.is_empty() { succeeded } else { failed }.fetch_add(1, Ordering::Relaxed);
        }
    }
}

impl Files {
    fn watch(&mut self, mut config: Config) {
        let files = config
            .upstreams
            .iter_mut()
            .flat_map(UpstreamConfig::files_mut);
        self.paths = files.map(std::mem::take).collect();
        if let ConfigSource::File(path) = &self.source {
            self.paths.push(path.clone());
        }
        self.loaded = self.stamps();
    }

    fn stamps(&self) -> Stamps {
        let metadata = self.paths.iter().map(|path| path.metadata().ok());
        metadata
            .map(|file| file.map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec())))
            .collect()
    }

    /// Completes when the files have changed, and then settled.
    async fn changed(&self) {
        let (mut last, mut quiet_polls) = (self.loaded.clone(), 0);
        while last == self.loaded || quiet_polls < POLLS_TO_SETTLE {
            sleep(POLL).await;
            let now = self.stamps();
            quiet_polls = if now == last {
                POLLS_TO_SETTLE.min(quiet_polls + 1)
            } else {
                0
            };
            last = now;
        }
    }

    /// One upstream's bad file does not hold the others back.
    fn reload(&mut self, upstreams: &[Arc<Upstream>]) -> Vec<anyhow::Error> {
        self.loaded = self.stamps();
        let config = match self.source.load() {
            Ok(config) => config,
            Err(error) => return vec![error],
        };
        self.watch(config.clone());
        if without_reloadable(&config) != without_reloadable(&self.running) {
            tracing::warn!(
                "only modes, maps and TLS are reloaded; the other changes need a restart"
            );
        }
        let reload = |upstream: &Arc<Upstream>| {
            let name = &upstream.post.name;
            let new = config.upstreams.iter().find(|new| new.name() == *name)?;
            let new = UpstreamConfig {
                upstream: upstream.config.upstream.clone(),
                ..new.clone()
            };
            let reloaded = upstream.reload(&new).inspect(|()| {
                let patterns = upstream.post.orders().policy.patterns().len();
                tracing::info!(
                    upstream = name,
                    mode = new.mode.name(),
                    patterns,
                    "reloaded"
                );
            });
            reloaded.err()
        };
        upstreams.iter().filter_map(reload).collect()
    }
}

fn without_reloadable(config: &Config) -> Config {
    let mut config = config.clone();
    for upstream in &mut config.upstreams {
        (upstream.map, upstream.tls, upstream.upstream_tls) = (None, None, None);
        upstream.mode = crate::config::Mode::Observe;
    }
    config
}
