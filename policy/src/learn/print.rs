//! Patterns and comments as a person would lay them out in YAML. Clients' text stays text.

use std::fmt::Write;

use serde_json::Value as Json;

use crate::{Notation, Shape};

/// Longer values are broken into lines, where YAML lets them be.
const WIDTH: usize = 92;

/// The lines of one entry under `patterns`, without the indent that all of them share.
pub(super) fn pattern(name: &str, notation: &dyn Notation, shape: &Shape) -> Vec<String> {
    let mut lines = body(notation.engine(), &notation.write(shape));
    lines.insert(0, heading(name));
    lines
}

/// The first of them.
pub(super) fn heading(name: &str) -> String {
    format!("{}:", scalar(name, Place::InFlow))
}

/// The others.
pub(super) fn body(engine: &str, query: &Json) -> Vec<String> {
    let mut lines = Vec::new();
    let label = format!("  {engine}:");
    match query {
        Json::Object(members) if members.len() > 1 => broken(&label, query, 4, &mut lines),
        _ => entry(&label, query, 4, &mut lines),
    }
    lines
}

/// A sentence to a line, so that no fix is cut in two.
pub(super) fn comment(text: &str) -> Vec<String> {
    let text = printable(text);
    let line = |sentence: &str| format!("# {}", sentence.trim_end());
    text.split_inclusive(". ").map(line).collect()
}

/// Writes `value` after `label`. What does not fit there goes below it, at `indent`.
fn entry(label: &str, value: &Json, indent: usize, lines: &mut Vec<String>) {
    let line = match value {
        Json::String(text) => format!("{label} {}", scalar(text, Place::Alone)),
        _ => format!("{label} {}", flow(value)),
    };
    let has_parts = value.as_object().is_some_and(|members| !members.is_empty())
        || value.as_array().is_some_and(|items| !items.is_empty());
    if line.len() > WIDTH && has_parts {
        broken(label, value, indent, lines);
    } else {
        lines.push(line);
    }
}

fn broken(label: &str, value: &Json, indent: usize, lines: &mut Vec<String>) {
    let (margin, first) = (" ".repeat(indent), lines.len());
    lines.push(label.to_owned());
    for (key, member) in value.as_object().into_iter().flatten() {
        let label = format!("{margin}{}:", scalar(key, Place::InFlow));
        entry(&label, member, indent + 2, lines);
    }
    for item in value.as_array().into_iter().flatten() {
        entry(&format!("{margin}-"), item, indent + 2, lines);
    }
    // An item of a list starts on the line of its dash.
    if label.ends_with('-') {
        let start = lines.remove(first + 1);
        lines[first] = format!("{label} {}", start.trim_start());
    }
}

fn flow(value: &Json) -> String {
    match value {
        Json::Object(members) if !members.is_empty() => {
            let member = |(key, value): (&String, _)| {
                format!("{}: {}", scalar(key, Place::InFlow), flow(value))
            };
            let members: Vec<_> = members.iter().map(member).collect();
            format!("{{ {} }}", members.join(", "))
        }
        Json::Array(items) => {
            let items: Vec<_> = items.iter().map(flow).collect();
            format!("[{}]", items.join(", "))
        }
        Json::String(text) => scalar(text, Place::InFlow),
        other => other.to_string(),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// As a key, or between brackets.
    InFlow,
    /// As all that follows a key on its line.
    Alone,
}

/// Bare where every YAML reader takes it for the same text, and otherwise in quotes.
fn scalar(text: &str, place: Place) -> String {
    const KEYWORDS: [&str; 13] = [
        "null", "true", "false", "yes", "no", "on", "off", "y", "n", "nan", "inf", "infinity", "<<",
    ];
    let is_bare = |c: char| {
        c.is_alphanumeric()
            || "_$<>|.-*/".contains(c)
            || (place == Place::Alone && " ,()[]?=!\"".contains(c))
    };
    if text.starts_with(|c: char| c.is_alphabetic() || "_$<".contains(c))
        && text.chars().all(is_bare)
        && !text.ends_with(' ')
        && !KEYWORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
    {
        return text.to_owned();
    }
    format!(
        "\"{}\"",
        printable(&text.replace('\\', r"\\").replace('"', "\\\""))
    )
}

/// Escapes what would end a line, drive a terminal, or turn the text round.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
            || matches!(c, '\u{feff}' | '\u{fffe}' | '\u{ffff}')
        {
            let _ = write!(shown, "\\u{:04x}", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    shown
}
