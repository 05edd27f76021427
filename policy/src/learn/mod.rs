//! Writes patterns for recorded shapes into a map, and leaves the text that it has as it is.
//!
//! The first pass appends patterns. The second judges the recording under the result, and adds
//! what only that can tell: fixes, excuses, budgets, and comments for what was not learned.
//! The text is then read back, and must have the very patterns that were judged.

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

use crate::recording::{Fingerprint, Recording};
use crate::yaml::{FileError, Source};
use crate::{Mistake, Notation, Policy, Shape};
use draft::{Draft, Reading};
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
    let parse = |text: &str| Policy::parse(Source::new(file, text), notations);
    let old_text = text::started(text, NEW_MAP);
    let old = Arc::new(parse(&old_text)?);
    let before: Vec<_> = recording.judge(&old, notations).flatten().collect();

    let attempt = |reading| {
        let mut refusals = Refusals::among(&before);
        let drafts = draft::drafts(&before, reading, &mut refusals);
        let members: Vec<_> = drafts.iter().flat_map(Draft::members).collect();
        let (mut map, mut longer) = (MapText::new(&old_text), Policy::clone(&old));
        let mut names = Names::of(&old);
        let mut learned = Learned {
            added: draft::write(drafts, &mut names, &mut map, &mut longer)?,
            ..Learned::default()
        };

        let (longer_text, longer) = (map.finish(), Arc::new(longer));
        // The same entries as `before`, in the same order.
        let after: Vec<_> = recording.judge(&longer, notations).flatten().collect();
        let mut map = MapText::new(&longer_text);
        amend::patterns(&after, options, &mut map, &mut learned);
        amend::leftovers(&after, &refusals, names, &mut map, &mut learned)?;
        learned.text = map.finish();

        let written = parse(&learned.text)
            .map_err(|error| format!("the result would not load: {}", error.message))?;
        if !queries(&written).eq(queries(&longer))
            || members.iter().any(|&at| after[at].pattern().is_none())
        {
            return Err("the result would not read as it was meant".to_owned());
        }
        Ok(learned)
    };
    let learned = attempt(Reading::Together).or_else(|_| attempt(Reading::EachAlone));
    learned.map_err(|cause| {
        let message = format!("nothing was learned: {cause}");
        Source::new(file, text).error(1, Mistake::new(message))
    })
}

fn queries(policy: &Policy) -> impl Iterator<Item = (&str, Fingerprint)> {
    (policy.patterns().iter()).map(|pattern| (&*pattern.name, pattern.fingerprint))
}

/// The entry under `patterns` that would map a canonical shape, ready to paste.
pub fn pattern_yaml(notation: &dyn Notation, shape: &Shape) -> String {
    let shape = general::generalise(shape);
    let lines = print::pattern(&name::particular(&shape), notation, &shape);
    lines.iter().map(|line| format!("  {line}\n")).collect()
}
