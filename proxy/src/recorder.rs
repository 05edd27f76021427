//! Keeps the recording of one upstream in a file.
//!
//! Each save adds what was counted since the last to whatever the file holds by then. So nothing
//! counts twice after a restart, gateways may share a file, and deleting it starts afresh.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::Mutex;
use shapegate_policy::recording::Recording;
use shapegate_policy::usage::Usage;
use shapegate_policy::yaml::Source;

use crate::gate::Post;
use crate::log;
use crate::whole_file::WholeFile;

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// A large recording is saved less often, so that saving takes a twentieth of a core at most.
const PAUSE_PER_WORK: u32 = 20;

pub struct Recorder {
    post: Arc<Post>,
    file: Option<PathBuf>,
    most_shapes: usize,
    /// Of the counts of this process, where no file holds them.
    origin: String,
    saved: Mutex<Totals>,
}

/// Usage by account number.
type Totals = HashMap<u32, Usage>;

impl Recorder {
    /// Fails if the file cannot be read or written. From then on it saves by itself.
    pub fn start(
        post: &Arc<Post>,
        file: Option<PathBuf>,
        most_shapes: usize,
    ) -> anyhow::Result<Arc<Self>> {
        let recorder = Arc::new(Self {
            post: Arc::clone(post),
            file,
            most_shapes,
            origin: new_origin(),
            saved: Mutex::default(),
        });
        if let Some(path) = &recorder.file {
            recorder.add_to_file(path, Recording::default())?;
            tokio::spawn(Arc::clone(&recorder).keep_saving());
        }
        Ok(recorder)
    }

    /// What the file holds, and what has been counted since.
    pub fn recording(&self) -> anyhow::Result<Recording> {
        let saved = self.saved.lock();
        let stored = match &self.file {
            Some(path) => stored(path, &WholeFile::lock(path)?)?,
            None => Recording::from_origin(self.origin.clone()),
        };
        Ok(self.sum(stored, self.since(&saved).0))
    }

    /// A failure is logged, and the counts wait for the next save.
    pub fn save(&self) {
        let Some(path) = &self.file else { return };
        let mut saved = self.saved.lock();
        let (unsaved, totals) = self.since(&saved);
        if unsaved.entries().is_empty() {
            return;
        }
        match self.add_to_file(path, unsaved) {
            Ok(()) => saved.extend(totals),
            Err(error) => {
                if let Some(repeats) = log::sparingly("record", 1) {
                    let (upstream, error) = (&self.post.name, format!("{error:#}"));
                    tracing::error!(upstream, error, repeats, "the recording is left as it is");
                }
            }
        }
    }

    async fn keep_saving(self: Arc<Self>) {
        let mut pause = SHORTEST_PAUSE;
        loop {
            tokio::time::sleep(pause).await;
            let (recorder, start) = (Arc::clone(&self), Instant::now());
            let _ = tokio::task::spawn_blocking(move || recorder.save()).await;
            pause = (start.elapsed() * PAUSE_PER_WORK).clamp(SHORTEST_PAUSE, 30 * SHORTEST_PAUSE);
        }
    }

    fn add_to_file(&self, path: &Path, more: Recording) -> anyhow::Result<()> {
        let file = WholeFile::lock(path)?;
        let recording = self.sum(stored(path, &file)?, more);
        file.replace(|out| recording.write(out))
    }

    fn sum(&self, mut recording: Recording, more: Recording) -> Recording {
        (more.into_entries()).for_each(|entry| recording.add(entry, self.most_shapes));
        recording
    }

    /// What was counted after `saved`, and the totals of the accounts that have changed.
    fn since(&self, saved: &Totals) -> (Recording, Totals) {
        let (mut recent, mut totals) = (Recording::default(), Totals::default());
        let nothing = Usage::default();
        for (account, usage) in self.post.ledger.snapshot() {
            let earlier = saved.get(&account.number).unwrap_or(&nothing);
            if usage == *earlier {
                continue;
            }
            if let Some(entry) = account.recorded(self.post.notation.engine(), usage.since(earlier))
            {
                recent.add(entry, usize::MAX);
                totals.insert(account.number, usage);
            }
        }
        (recent, totals)
    }
}

fn stored(path: &Path, file: &WholeFile) -> anyhow::Result<Recording> {
    let text = file.read()?;
    if text.is_empty() {
        return Ok(Recording::from_origin(new_origin()));
    }
    let name = path.display().to_string();
    Ok(Recording::parse(Source::new(&name, &text))?)
}

fn new_origin() -> String {
    format!("{:016x}", fastrand::u64(..))
}
