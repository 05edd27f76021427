//! Reads the configuration, the maps and the certificates again: on SIGHUP, and when they change.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use anyhow::anyhow;
use tokio::signal::unix::Signal;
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

pub struct Reloader {
    source: ConfigSource,
    /// As it was at the start.
    running: Config,
    /// What the files looked like just before they were last read.
    loaded: Stamps,
}

/// For each file: its inode, its size, and when it last changed.
type Stamps = BTreeMap<PathBuf, Option<(u64, u64, i64, i64)>>;

impl Reloader {
    /// Reads the configuration. Call it before the files that it names are read, so that no
    /// change is missed.
    pub fn new(source: ConfigSource) -> anyhow::Result<Self> {
        let mut loaded = Stamps::new();
        Ok(Self {
            running: read_config(&source, &mut loaded)?,
            source,
            loaded,
        })
    }

    pub fn config(&self) -> &Config {
        &self.running
    }

    pub(super) async fn run(
        mut self,
        mut hangup: Signal,
        server: Arc<Server>,
        upstreams: Arc<[Arc<Upstream>]>,
    ) {
        loop {
            tokio::select! {
                _ = hangup.recv() => {}
                () = self.changed() => {}
            }
            let upstreams = Arc::clone(&upstreams);
            // A large map takes a while, and this thread also accepts connections.
            let reloading = tokio::task::spawn_blocking(move || (self.reload(&upstreams), self));
            let Ok((errors, reloader)) = reloading.await else {
                return;
            };
            self = reloader;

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

    /// Completes when the files have changed, and then settled.
    async fn changed(&self) {
        let (mut last, mut quiet_polls) = (self.loaded.clone(), 0);
        while last == self.loaded || quiet_polls < POLLS_TO_SETTLE {
            sleep(POLL).await;
            let now = stamps(self.loaded.keys());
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
        let config = match read_config(&self.source, &mut self.loaded) {
            Ok(config) => config,
            Err(error) => return vec![error],
        };
        let reload = |upstream: &Arc<Upstream>| {
            let name = &upstream.post.name;
            let new = config.upstreams.iter().find(|new| new.name() == *name)?;
            let new = reloadable_of(new, &upstream.config);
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
        let mut errors: Vec<_> = upstreams.iter().filter_map(reload).collect();
        if needs_restart(&config, &self.running) {
            errors.push(anyhow!(
                "only modes, maps, TLS and keys are reloaded; the other changes need a restart"
            ));
        }
        errors
    }
}

/// Each file is stamped before it is read, so that a change in between is not missed.
fn read_config(source: &ConfigSource, loaded: &mut Stamps) -> anyhow::Result<Config> {
    let own = match source {
        ConfigSource::File(path) => stamps([path]),
        ConfigSource::Flags(_) => Stamps::new(),
    };
    *loaded = stamps(loaded.keys());
    let mut config = source.load()?;
    let named = (config.upstreams.iter_mut()).flat_map(UpstreamConfig::files_mut);
    *loaded = stamps(named.map(|path| &*path));
    loaded.extend(own);
    Ok(config)
}

fn stamps<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Stamps {
    let stamp = |file: Metadata| (file.ino(), file.len(), file.ctime(), file.ctime_nsec());
    let entry = |path: &PathBuf| (path.clone(), path.metadata().ok().map(stamp));
    paths.into_iter().map(entry).collect()
}

/// `running`, with what can change of it while connections are open taken from `new`.
fn reloadable_of(new: &UpstreamConfig, running: &UpstreamConfig) -> UpstreamConfig {
    // Whether clients speak TLS is not among that: it decides the addresses that they were told.
    let keeps_tls = new.tls.is_some() == running.tls.is_some();
    UpstreamConfig {
        mode: new.mode,
        map: new.map.clone(),
        tls: if keeps_tls { new } else { running }.tls.clone(),
        upstream_tls: new.upstream_tls.clone(),
        ..running.clone()
    }
}

fn needs_restart(new: &Config, running: &Config) -> bool {
    let mut reloaded = running.clone();
    for upstream in &mut reloaded.upstreams {
        match new
            .upstreams
            .iter()
            .find(|new| new.name() == upstream.name())
        {
            Some(new) => *upstream = reloadable_of(new, upstream),
            None => return true,
        }
    }
    reloaded != *new
}
