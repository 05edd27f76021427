//! A recording as text: JSON, with one shape on each line.

use std::collections::BTreeSet;
use std::io::{self, Write};

use foldhash::{HashMap, HashMapExt};
use serde::Deserialize;

use super::{Recorded, Recording};
use crate::yaml::{FileError, Source};
use crate::{Mistake, Shape, Term};

const VERSION: u32 = 1;
/// A term takes up to three levels of JSON, of which the reader follows 128.
const DEEPEST_TERM: usize = 40;

#[derive(Deserialize)]
struct File {
    version: u32,
    #[serde(default)]
    origins: BTreeSet<String>,
    shapes: Vec<Recorded>,
}

/// The part that every version has.
#[derive(Deserialize)]
struct Header {
    version: u32,
}

impl Recording {
    pub fn parse(source: Source<'_>) -> Result<Self, FileError> {
        let other_version = || {
            let message = format!("this shapegate reads recordings of version {VERSION}");
            source.error(1, Mistake::new(message).near("\"version\""))
        };
        let file = match serde_json::from_str::<File>(source.text) {
            Ok(file) if file.version == VERSION => file,
            Ok(_) => return Err(other_version()),
            Err(error) => {
                let header = serde_json::from_str::<Header>(source.text);
                if header.is_ok_and(|header| header.version != VERSION) {
                    return Err(other_version());
                }
                let message = format!("this is not a whole recording: {error}");
                return Err(source.error(error.line().max(1), Mistake::new(message)));
            }
        };
        let mut recording = Self {
            origins: file.origins,
            entries: Vec::with_capacity(file.shapes.len()),
            positions: HashMap::with_capacity(file.shapes.len()),
        };
        for entry in file.shapes {
            recording.add(entry, usize::MAX);
        }
        Ok(recording)
    }

    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        write!(out, "{{\"version\":{VERSION},\"origins\":")?;
        serde_json::to_writer(&mut out, &self.origins)?;
        out.write_all(b",\"shapes\":[")?;
        for (position, entry) in self.entries.iter().enumerate() {
            out.write_all(if position == 0 { b"\n" } else { b",\n" })?;
            serde_json::to_writer(&mut out, entry)?;
        }
        out.write_all(b"\n]}\n")
    }
}

/// Whether a shape can be read back.
pub(super) fn can_hold(shape: &Shape) -> bool {
    fn depth(term: &Term) -> usize {
        1 + term.children().iter().map(depth).max().unwrap_or(0)
    }
    (shape.clauses.values()).all(|term| depth(term) <= DEEPEST_TERM)
}
