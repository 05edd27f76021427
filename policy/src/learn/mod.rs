//! Writes patterns for recorded shapes into a map, and leaves the text that it has as it is.
//!
//! The first pass appends patterns. The second judges the recording under the result, and adds
//! what only that can tell: fixes, excuses, budgets, and comments for what was not learned.

mod amend;
mod budget;
mod draft;
mod general;
mod name;
mod print;
mod suspect;
mod text;

use std::sync::Arc;

use jiff::civil::Date;

pub use print::printable;

use crate::recording::{Judged, Recording};
use crate::yaml::{FileError, Source};
use crate::{Mistake, Notation, Policy, Shape};
use name::Names;
use suspect::Refusals;
use text::MapText;

const NEW_MAP: &str = "\
# An access map, learned from traffic. Review it: rename patterns, give them owners, and narrow
# what is too wide. `shapegate learn` keeps your text and appends what is new.
";

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Excuse learned patterns from the rules that they break, up to this day.
    pub accept_until: Option<Date>,
    /// Propose a budget for each pattern that has none.
    pub budgets: bool,
}

/// A map after learning, and what happened to it.
#[derive(Debug, Default)]
pub struct Learned {
    pub text: String,
    /// The names of the new patterns.
    pub added: Vec<String>,
    /// Patterns that got an `allow`.
    pub excused: Vec<String>,
    /// Patterns that got a `budget`.
    pub budgeted: Vec<String>,
    /// Patterns that break a rule that denies.
    pub denied: Vec<String>,
    /// Shapes that stand in the map only as comments.
    pub commented: Vec<String>,
    /// Shapes that were left out, because the database never accepted them.
    pub unaccepted: Vec<String>,
}

/// Learns into the map `text`, which is empty for a new one. `file` is its name in errors.
pub fn learn(
    file: &str,
    text: &str,
    recording: &Recording,
    notations: &[&'static dyn Notation],
    options: Options,
) -> Result<Learned, FileError> {
    let parse = |text: &str| Policy::parse(Source::new(file, text), notations).map(Arc::new);
    let refuse = |cause: String| {
        let message = format!("nothing was learned: {cause}");
        Source::new(file, text).error(1, Mistake::new(message))
    };
    let reparse = |text: &str| {
        parse(text).map_err(|error| refuse(format!("the result would not load: {}", error.message)))
    };

    let old_text = text::started(text, NEW_MAP);
    let old = parse(&old_text)?;
    let before: Vec<_> = recording.judge(&old, notations).collect();
    let mut refusals = Refusals::among(&before);
    let drafts = draft::drafts(&before, &mut refusals);
    let mut map = MapText::new(&old_text);
    let added = draft::write(&drafts, Names::of(&old), &mut map).map_err(refuse)?;

    let longer_text = map.finish();
    let longer = reparse(&longer_text)?;
    let after: Vec<_> = recording.judge(&longer, notations).collect();
    let mut learned = Learned {
        added,
        ..Learned::default()
    };
    let mut map = MapText::new(&longer_text);
    amend::patterns(&after, options, &mut map, &mut learned);
    amend::leftovers(
        &after,
        &refusals,
        Names::of(&longer),
        &mut map,
        &mut learned,
    )
    .map_err(refuse)?;
    learned.text = map.finish();

    let new = reparse(&learned.text)?;
    let kept = old.patterns().iter().zip(new.patterns());
    let keeps_patterns = kept
        .filter(|(old, new)| (&old.name, old.fingerprint) == (&new.name, new.fingerprint))
        .count()
        == old.patterns().len();
    let is_mapped = |member: &&Judged<'_>| {
        Judged::new(member.entry, &new, notations).is_some_and(|judged| judged.pattern().is_some())
    };
    if !keeps_patterns
        || !drafts
            .iter()
            .flat_map(|draft| &draft.members)
            .all(is_mapped)
    {
        return Err(refuse("the result would not read as it was meant".into()));
    }
    Ok(learned)
}

/// The entry under `patterns` that would map a canonical shape, ready to paste.
pub fn pattern_yaml(notation: &dyn Notation, shape: &Shape) -> String {
    let shape = general::generalise(shape);
    indented(&print::pattern(&name::particular(&shape), notation, &shape))
}

fn indented(lines: &[String]) -> String {
    lines.iter().map(|line| format!("  {line}\n")).collect()
}
