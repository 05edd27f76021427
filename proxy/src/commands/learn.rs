//! `shapegate learn`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use jiff::ToSpan;
use shapegate_policy::learn::{self, Learned, Options, printable};
use shapegate_policy::recording::{Recorded, Recording};

use super::sources::Sources;
use crate::engines::NOTATIONS;
use crate::whole_file::WholeFile;
use crate::words::{counted, today};

const DAYS_OF_GRACE: i64 = 90;
const MOST_LISTED: usize = 20;

#[derive(clap::Args)]
#[command(mut_arg("from", |from| from.required(true)))]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// The access map to create, or to append to.
    #[arg(long, env = "SHAPEGATE_MAP", value_name = "FILE")]
    map: PathBuf,
    /// Give each learned pattern that would be denied an `allow`, which expires in 90 days.
    #[arg(long)]
    accept_existing: bool,
    /// Give each pattern that has no `budget` one of about twice what was seen.
    #[arg(long)]
    budgets: bool,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let recording = arguments.sources.read()?;
    let last_day = today().saturating_add(DAYS_OF_GRACE.days());
    let options = Options {
        accept_until: arguments.accept_existing.then_some(last_day),
        budgets: arguments.budgets,
    };
    let name = arguments.map.display().to_string();
    let file = WholeFile::lock(&arguments.map)?;
    let old = file.read()?;
    let learned = learn::learn(&name, &old, &recording, NOTATIONS, options)?;
    let is_changed = learned.text != old;
    if is_changed {
        file.replace(|out| out.write_all(learned.text.as_bytes()))?;
    }
    drop(file);

    let out = &mut io::stdout().lock();
    summarise(out, &learned, &recording)?;
    if is_changed {
        writeln!(out, "Wrote {name}.")?;
    } else {
        writeln!(out, "{name} is unchanged.")?;
    }
    Ok(ExitCode::SUCCESS)
}

fn summarise(out: &mut impl Write, learned: &Learned, recording: &Recording) -> io::Result<()> {
    for (items, noun, what) in [
        (&learned.added, "pattern", "added"),
        (
            &learned.excused,
            "pattern",
            "excused by an `allow` that expires",
        ),
        (&learned.budgeted, "pattern", "given a budget"),
        (
            &learned.denied,
            "pattern",
            "that enforce would deny; `shapegate check` gives the fix",
        ),
        (
            &learned.commented,
            "shape",
            "left as a comment that says why",
        ),
        (
            &learned.unaccepted,
            "shape",
            "left out, since the database never accepted it",
        ),
    ] {
        if items.is_empty() {
            continue;
        }
        writeln!(out, "{} {what}:", counted(items.len() as u64, noun))?;
        for item in items.iter().take(MOST_LISTED) {
            writeln!(out, "  {}", printable(item))?;
        }
        if items.len() > MOST_LISTED {
            writeln!(out, "  and {} more", items.len() - MOST_LISTED)?;
        }
    }
    let is_lost = |entry: &Recorded| entry.shape.is_none() && entry.pattern.is_none();
    if recording.entries().iter().any(is_lost) {
        writeln!(
            out,
            "Some shapes were too many or too large to be recorded. Raise `limits.shapes`."
        )?;
    }
    Ok(())
}
