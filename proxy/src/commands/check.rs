//! `shapegate check`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use shapegate_policy::check::{self, Finding, Level, Review};
use shapegate_policy::learn::printable;

use super::sources::Sources;
use crate::config;
use crate::engines::NOTATIONS;
use crate::words::{counted, percent, today};

#[derive(clap::Args)]
pub struct Arguments {
    /// The access map. With no --from, it is checked for mistakes and expired excuses.
    #[arg(long, env = "SHAPEGATE_MAP", value_name = "FILE")]
    map: PathBuf,
    #[command(flatten)]
    sources: Sources,
    #[arg(long, env = "SHAPEGATE_FORMAT", value_enum, default_value_t)]
    format: Format,
    /// Short for --format json.
    #[arg(long)]
    json: bool,
    /// Fail on warnings too.
    #[arg(long)]
    strict: bool,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    /// Annotations for GitHub Actions.
    Github,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let format = if arguments.json {
        Format::Json
    } else {
        arguments.format
    };
    let file = arguments.map.display().to_string();
    let policy = config::read_map(&arguments.map).inspect_err(|error| {
        let mistake = error.downcast_ref::<shapegate_policy::yaml::FileError>();
        if let Some(mistake) = mistake.filter(|_| format == Format::Github) {
            let line = annotation(
                Level::Error,
                &file,
                mistake.line,
                "shapegate",
                &mistake.message,
            );
            let _ = writeln!(io::stdout(), "{line}");
        }
    })?;
    let has_sources = !arguments.sources.is_empty();
    let recording = has_sources.then(|| arguments.sources.read()).transpose()?;
    let review = check::check(&Arc::new(policy), recording.as_ref(), NOTATIONS, today());

    let mildest = if arguments.strict {
        Level::Warning
    } else {
        Level::Error
    };
    let fails = review
        .findings
        .iter()
        .any(|finding| finding.level <= mildest);
    let mut out = BufWriter::new(io::stdout().lock());
    let printed = print(&mut out, format, &file, &review, has_sources).and_then(|()| out.flush());
    // The verdict stands, even if whoever reads the findings has stopped.
    if fails {
        return Ok(ExitCode::FAILURE);
    }
    printed?;
    Ok(ExitCode::SUCCESS)
}

fn print(
    out: &mut impl Write,
    format: Format,
    file: &str,
    review: &Review,
    has_sources: bool,
) -> io::Result<()> {
    if format == Format::Json {
        serde_json::to_writer_pretty(&mut *out, review)?;
        return writeln!(out);
    }
    for finding in &review.findings {
        let Finding {
            level,
            kind,
            line,
            message,
            ..
        } = finding;
        let mut about = printable(&finding.pattern);
        if finding.requests > 0 {
            about += &format!(" ({})", counted(finding.requests, "request"));
        }
        if format == Format::Github {
            let title = format!("shapegate {kind}: {about}");
            writeln!(
                out,
                "{}",
                annotation(*level, file, line.unwrap_or(1), &title, message)
            )?;
        } else {
            let place = line.map_or_else(|| file.to_owned(), |line| format!("{file}:{line}"));
            writeln!(out, "{place}: {}[{kind}] {about}", level.name())?;
            writeln!(out, "    {}\n", printable(message))?;
        }
    }
    if has_sources {
        shares(out, review)?;
    }
    let [errors, warnings, notes] = [Level::Error, Level::Warning, Level::Note].map(|level| {
        let findings = review
            .findings
            .iter()
            .filter(|finding| finding.level == level);
        counted(findings.count() as u64, level.name())
    });
    let patterns = counted(review.patterns as u64, "pattern");
    writeln!(out, "{patterns}: {errors}, {warnings}, {notes}.")
}

fn shares(out: &mut impl Write, review: &Review) -> io::Result<()> {
    if review.requests == 0 {
        return writeln!(out, "No request was recorded, so no traffic was checked.");
    }
    let share = |part: u64| percent(part as f64 / review.requests as f64);
    let (denied, all) = (review.denied, counted(review.requests, "request"));
    writeln!(
        out,
        "Enforce would deny {denied} of {all} ({}).",
        share(denied)
    )?;
    for (rule, denied) in review.denied_by_rule.iter() {
        writeln!(out, "  {rule:<19} {:>6} {denied:>10}", share(denied))?;
    }
    Ok(())
}

/// A workflow command, in which a line break, a comma or a colon would start something else.
fn annotation(level: Level, file: &str, line: usize, title: &str, message: &str) -> String {
    let data = |text: &str| printable(text).replace('%', "%25");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let command = if level == Level::Note {
        "notice"
    } else {
        level.name()
    };
    let (file, title) = (property(file), property(title));
    format!(
        "::{command} file={file},line={line},title={title}::{}",
        data(message)
    )
}
