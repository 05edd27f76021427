//! Reads the YAML files that users write, with errors that show the line and a suggestion.

use std::fmt;

use serde::de::DeserializeOwned;
use serde_saphyr::{Error, Location, Options};

use crate::Mistake;

/// The largest file that is read: room for about 200,000 patterns.
const LARGEST_FILE: usize = 64 << 20;

/// A file that a user wrote.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl<'a> Source<'a> {
    pub fn new(name: &'a str, text: &'a str) -> Self {
        Self {
            name,
            text: text.trim_start_matches('\u{feff}'),
        }
    }

    pub fn parse<T: DeserializeOwned>(self) -> Result<T, FileError> {
        if self.text.len() > LARGEST_FILE {
            return Err(self.error(1, Mistake::new("the file is larger than 64 MiB")));
        }
        if self
            .text
            .split(['\n', '\r'])
            .map(str::trim)
            .all(|line| line.is_empty() || line.starts_with('#'))
        {
            return Err(self.error(1, Mistake::new("the file is empty")));
        }
        serde_saphyr::from_str_with_options(self.text, options()).map_err(|error| {
            let mistake = match error.original_error() {
                Error::SerdeUnknownField {
                    field, expected, ..
                } => Mistake::unknown("key", field, expected.iter().copied()),
                Error::SerdeUnknownVariant {
                    variant, expected, ..
                } => Mistake::unknown("value", variant, expected.iter().copied()),
                Error::InvalidScalar { ty, .. } if ty.starts_with(['u', 'i', 'f']) => {
                    let whole = if ty.starts_with('f') { "" } else { "whole " };
                    Mistake::new(format!("expected a {whole}number, 0 or more"))
                }
                other => Mistake::new(plain_message(other)),
            };
            self.error(error.location().as_ref().map_or(1, line_of), mistake)
        })
    }

    /// Places a mistake at the first line from `line` on that holds the text it is near.
    pub fn error(self, line: usize, mistake: Mistake) -> FileError {
        let lines = || self.text.lines().zip(1..).skip(line.saturating_sub(1));
        let near = mistake.near.as_deref().unwrap_or_default();
        let holds =
            |(text, _): &(&str, usize)| text.contains(near) && !text.trim_start().starts_with('#');
        let (text, line) = lines()
            .find(holds)
            .or_else(|| lines().next())
            .unwrap_or(("", line));
        FileError {
            file: self.name.to_owned(),
            line,
            message: mistake.message,
            excerpt: text.chars().take(160).collect(),
        }
    }
}

pub fn line_of(location: &Location) -> usize {
    (location.line() as usize).max(1)
}

/// A mistake at a line of a user's file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct FileError {
    pub file: String,
    pub line: usize,
    pub message: String,
    /// The line itself.
    pub excerpt: String,
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.message)?;
        if !self.excerpt.trim().is_empty() {
            write!(f, "\n{:>5} | {}", self.line, self.excerpt)?;
        }
        Ok(())
    }
}

fn options() -> Options {
    let mut options = Options::default();
    // A literal such as the country NO is text, not false.
    options.strict_booleans = true;
    options.coerce_quoted_scalars = true;
    options.with_snippet = false;
    options.emit_comments = false;
    if let Some(budget) = &mut options.budget {
        budget.max_nodes = LARGEST_FILE;
        budget.max_events = LARGEST_FILE;
        budget.enforce_alias_anchor_ratio = false;
        // A pattern nests as deeply as the request that it was learned from.
        budget.max_depth = 256;
    }
    options
}

/// The library's message for people, without the position that it appends.
fn plain_message(error: &Error) -> String {
    use serde_saphyr::MessageFormatter;
    serde_saphyr::UserMessageFormatter
        .format_message(error)
        .into_owned()
}
