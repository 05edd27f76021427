//! What the policy needs to know of an engine: how its patterns are written, and its words.

use serde_json::{Map, Value as Json};

use crate::{Query, Request, Route, Shape};

/// One engine's way of writing patterns.
pub trait Notation: Sync {
    /// The key of its patterns in a map, and the `engine` label of its metrics.
    fn engine(&self) -> &'static str;

    /// Describes a pattern as one query, by the code that describes traffic.
    ///
    /// Placeholders go in as text values (`<string>`, `CUS#<string>`, and `<any>` for a `?`).
    fn read(&self, pattern: &Json, request: &mut Request) -> Result<(), Mistake>;

    /// Prints a canonical shape as a pattern that matches it.
    fn write(&self, shape: &Shape) -> Json;

    /// Says why a canonical shape scans, and what would stop it.
    fn remedy(&self, shape: &Shape, route: Option<&Route>) -> Remedy;

    /// The names of its consistency levels, grouped by the setting that they are values of.
    ///
    /// Counted across the groups, a name's position is its bit in [`crate::Facts::levels`].
    /// A pattern constrains only the groups that it names a level of.
    fn levels(&self) -> &'static [&'static [&'static str]];

    /// The size of the largest item that the engine stores.
    fn item_limit(&self) -> u64;

    /// The read and write units that one partition serves each second, if the engine has a cap.
    fn partition_limits(&self) -> Option<(f64, f64)> {
        None
    }
}

/// The explanation of a scan, in an engine's own terms.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Remedy {
    /// Follows "find on shop.orders": "filters on tracking, which no index serves".
    pub problem: String,
    /// An imperative with no full stop: "Create the index {tracking: 1}".
    pub fix: String,
    /// A command that applies the fix, ready to paste.
    pub command: Option<String>,
}

/// Something wrong in a pattern.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Mistake {
    pub message: String,
    /// The text in the pattern to point at.
    pub near: Option<String>,
}

impl Mistake {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            near: None,
        }
    }

    pub fn near(self, text: &str) -> Self {
        Self {
            near: Some(text.to_owned()),
            ..self
        }
    }

    /// "unknown operation `fnd`; did you mean `find`?"
    pub fn unknown<'a>(what: &str, word: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        const LISTED: usize = 24;
        let known: Vec<&str> = known.into_iter().collect();
        let lower = word.to_lowercase();
        let closest = known
            .iter()
            .map(|name| (strsim::jaro_winkler(&lower, &name.to_lowercase()), name))
            .max_by(|a, b| a.0.total_cmp(&b.0));
        let hint = match closest {
            None => String::new(),
            Some((likeness, name)) if likeness > 0.8 || known.len() > LISTED => {
                format!("; did you mean `{name}`?")
            }
            Some(_) => format!("; expected one of: {}", known.join(", ")),
        };
        Self::new(format!("unknown {what} `{word}`{hint}")).near(word)
    }
}

/// Refuses a key of a pattern that is neither its `operation` nor `known` to go with that.
pub fn check_keys(
    pattern: &Map<String, Json>,
    operation: &str,
    known: &[&str],
) -> Result<(), Mistake> {
    let is_unknown = |key: &&String| *key != operation && !known.contains(&key.as_str());
    pattern.keys().find(is_unknown).map_or(Ok(()), |key| {
        let what = format!("key of `{operation}`:");
        Err(Mistake::unknown(&what, key, known.iter().copied()))
    })
}

/// Reads a pattern's `changes`: each of the engine's `operators` with a list of paths, or `<any>`.
pub fn read_changes(
    changes: &Json,
    operators: &[&'static str],
    query: &mut Query,
) -> Result<(), Mistake> {
    let malformed =
        || Mistake::new("`changes` gives each operator a list of fields, or <any>").near("changes");
    let changes = changes
        .as_object()
        .filter(|changes| !changes.is_empty())
        .ok_or_else(malformed)?;
    for (name, paths) in changes {
        let operator = operators
            .iter()
            .find(|operator| operator.eq_ignore_ascii_case(name))
            .ok_or_else(|| Mistake::unknown("change", name, operators.iter().copied()))?;
        let paths = paths
            .as_array()
            .map_or(std::slice::from_ref(paths), Vec::as_slice);
        if paths.is_empty() {
            return Err(malformed());
        }
        for path in paths {
            let path = path.as_str().ok_or_else(malformed)?;
            query.change(
                operator,
                if path == "<any>" {
                    b"*"
                } else {
                    path.as_bytes()
                },
            );
        }
    }
    Ok(())
}
