//! A file that is replaced in one step, by one process at a time.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, ensure};

pub struct WholeFile {
    /// With symlinks followed, so that they stay.
    path: PathBuf,
    /// The lock is on the folder, since each new version of the file is another inode.
    _lock: File,
}

impl WholeFile {
    /// Waits until no other process holds it. The file need not exist.
    pub fn lock(path: &Path) -> anyhow::Result<Self> {
        let lock = || {
            let path = path.canonicalize().or_else(|_| path::absolute(path))?;
            // Replacing a device, such as /dev/null, would break the machine.
            ensure!(path.is_file() || !path.exists(), "it is not a regular file");
            let folder = File::open(path.parent().unwrap_or(&path))?;
            folder.lock()?;
            Ok(Self {
                path,
                _lock: folder,
            })
        };
        lock().with_context(|| format!("cannot write {}", path.display()))
    }

    /// Its text, which is empty if it does not exist.
    pub fn read(&self) -> anyhow::Result<String> {
        match fs::read_to_string(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
            text => text.with_context(|| format!("cannot read {}", self.path.display())),
        }
    }

    /// Whoever reads, even after a crash, finds all of the old text or all of the new.
    pub fn replace(
        &self,
        write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        // Always the same name, so that crashes leave one draft behind and no more.
        let draft = self.path.with_added_extension("shapegate-draft");
        let _ = fs::remove_file(&draft);
        let replace = || {
            let file = File::create_new(&draft)?;
            if let Ok(old) = self.path.metadata() {
                ensure!(!old.permissions().readonly(), "it is read-only");
                file.set_permissions(old.permissions())?;
            }
            let mut out = BufWriter::new(file);
            write(&mut out)?;
            out.into_inner()?.sync_all()?;
            Ok(fs::rename(&draft, &self.path)?)
        };
        (replace().inspect_err(|_| _ = fs::remove_file(&draft)))
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}
