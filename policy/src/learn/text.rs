//! Inserts lines into a map, with the indents and the line endings that it has.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::Pattern;

const BOM: char = '\u{feff}';

pub(super) struct MapText<'a> {
    /// Each with its ending.
    lines: Vec<&'a str>,
    newline: &'static str,
    /// New text, by the count of the lines that come before it.
    inserted: BTreeMap<usize, String>,
    inserted_lines: usize,
    /// Where `patterns` ends, and the indent of its entries.
    tail: Option<(usize, usize)>,
    /// The line of a `patterns: {}` that has been given entries.
    opened: Option<usize>,
}

/// `text`, or a map without patterns if it has nothing but comments. A blank one gets `heading`.
pub(super) fn started(text: &str, heading: &str) -> String {
    let newline = newline_of(text);
    if text.split(['\n', '\r']).any(is_content) {
        text.to_owned()
    } else if text.trim_start_matches(BOM).trim().is_empty() {
        format!("{heading}version: 1\n")
    } else {
        format!("{}{newline}version: 1{newline}", text.trim_end())
    }
}

impl<'a> MapText<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            lines: text.split_inclusive('\n').collect(),
            newline: newline_of(text),
            inserted: BTreeMap::new(),
            inserted_lines: 0,
            tail: None,
            opened: None,
        }
    }

    /// Adds a paragraph at the end of `patterns`, and returns the number of its last line.
    pub fn append(&mut self, lines: &[String]) -> Result<usize, String> {
        let (at, indent) = self.tail.map_or_else(|| self.find_tail(), Ok)?;
        self.tail = Some((at, indent));
        let last_line = (self.inserted.get(&at).map(String::as_str))
            .or_else(|| self.lines.get(at.checked_sub(1)?).copied());
        if !lines.is_empty()
            && !last_line.is_some_and(|line| line.trim_end().ends_with("patterns:"))
        {
            self.insert(at, 0, &[String::new()]);
        }
        self.insert(at, indent, lines);
        Ok(at + self.inserted_lines)
    }

    /// Adds lines at the end of a pattern. False if it is not written as a block.
    pub fn extend_pattern(&mut self, pattern: &Pattern, lines: &[String]) -> bool {
        let key = pattern.line - 1;
        let block = self.block(key);
        let indent = self.inner_indent(&block);
        let indent = indent.filter(|_| self.lines.get(key).is_some_and(|line| opens_block(line)));
        indent.inspect(|&indent| self.insert(block.end, indent, lines));
        indent.is_some()
    }

    pub fn has_line(&self, pattern: &Pattern, start: &str) -> bool {
        let lines = &self.lines[self.block(pattern.line - 1)];
        lines.iter().any(|line| bare(line).starts_with(start))
    }

    /// The rest of each comment that starts so.
    pub fn comments_after(&self, start: &str) -> impl Iterator<Item = String> {
        let rest = move |line: &&'a str| bare(line).strip_prefix("# ")?.strip_prefix(start);
        self.lines.iter().filter_map(rest).map(str::to_owned)
    }

    pub fn finish(self) -> String {
        let mut text = String::new();
        for (at, line) in self.lines.iter().enumerate() {
            if self.opened == Some(at) {
                text.push_str(&line.replacen(" {}", "", 1));
            } else {
                text.push_str(line);
            }
            if let Some(more) = self.inserted.get(&(at + 1)) {
                text.push_str(if line.ends_with('\n') {
                    ""
                } else {
                    self.newline
                });
                text.push_str(more);
            }
        }
        text
    }

    fn insert(&mut self, at: usize, indent: usize, lines: &[String]) {
        self.inserted_lines += lines.len();
        for line in lines {
            let margin = " ".repeat(if line.is_empty() { 0 } else { indent });
            let text = self.inserted.entry(at).or_default();
            text.extend([&margin, line, self.newline]);
        }
    }

    fn find_tail(&mut self) -> Result<(usize, usize), String> {
        let not_a_block = || {
            "patterns can only be appended where each is on lines of its own, under `patterns:`"
                .to_owned()
        };
        let root = self.lines.iter().find(|line| is_content(line));
        let root = root.filter(|line| !bare(line).starts_with('{'));
        let margin = indent_of(root.ok_or_else(not_a_block)?);
        let is_key = |line: &&str| {
            let key = bare(line).split(':').next().unwrap_or_default();
            indent_of(line) == margin && key.trim_matches(['"', '\'', ' ']) == "patterns"
        };
        let Some(key) = self.lines.iter().position(is_key) else {
            let last = self.lines.iter().rposition(|line| bare(line) == "...");
            let end = last.unwrap_or(self.lines.len());
            self.insert(end, margin, &[String::new(), "patterns:".to_owned()]);
            return Ok((end, margin + 2));
        };
        if without_comment(self.lines[key]).ends_with(": {}") {
            self.opened = Some(key);
        } else if !opens_block(self.lines[key]) {
            return Err(not_a_block());
        }
        let mut block = self.block(key);
        // Comments at the end of the file stay above what is appended.
        let rest = &self.lines[block.end..];
        if rest.iter().all(|line| is_filler(line)) {
            block.end +=
                (rest.iter().rposition(|line| !bare(line).is_empty())).map_or(0, |at| at + 1);
        }
        Ok((block.end, self.inner_indent(&block).unwrap_or(margin + 2)))
    }

    /// The lines that are indented under the line `key`.
    fn block(&self, key: usize) -> Range<usize> {
        let Some((line, below)) = self.lines.get(key..).and_then(<[_]>::split_first) else {
            return 0..0;
        };
        let is_inside = |inner: &str| !bare(inner).is_empty() && indent_of(inner) > indent_of(line);
        let below = (below.iter()).take_while(|line| is_inside(line) || is_filler(line));
        let last = below.zip(1..).filter(|(line, _)| is_inside(line)).last();
        key + 1..key + 1 + last.map_or(0, |(_, count)| count)
    }

    fn inner_indent(&self, block: &Range<usize>) -> Option<usize> {
        let mut lines = self.lines[block.clone()].iter();
        lines
            .find(|line| is_content(line))
            .map(|line| indent_of(line))
    }
}

fn newline_of(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

fn bare(line: &str) -> &str {
    line.trim_start_matches(BOM).trim()
}

fn indent_of(line: &str) -> usize {
    let bytes = line.trim_start_matches(BOM).bytes();
    bytes.take_while(|&byte| byte == b' ').count()
}

fn is_filler(line: &str) -> bool {
    bare(line).is_empty() || bare(line).starts_with('#')
}

fn is_content(line: &str) -> bool {
    !is_filler(line) && !bare(line).starts_with('%') && without_comment(line) != "---"
}

fn without_comment(line: &str) -> &str {
    let line = bare(line);
    let starts_comment = |&(at, _): &(usize, &str)| line[..at].ends_with([' ', '\t']);
    let comment = line.match_indices('#').find(starts_comment);
    comment.map_or(line, |(at, _)| line[..at].trim_end())
}

fn opens_block(line: &str) -> bool {
    without_comment(line).ends_with(':')
}
