//! The canonical form of a shape: in one order, and with no data left in its field names.

use foldhash::{HashMap, HashSet};

use super::{Shape, Term};
use crate::glob;

/// Past these counts, the names under one parent are taken for data.
const NAMES_AT_TOP: usize = 256;
const NAMES_PER_PARENT: usize = 32;
const NAMES_IN_ALL: usize = 100_000;
const LONGEST_NAME: usize = 64;
/// No engine takes a longer name for a resource or an index.
const LONGEST_RESOURCE: usize = 1024;

/// The field names seen so far under each parent, which tells a schema from keys that are data.
#[derive(Debug, Default)]
pub struct FieldNames {
    children: HashMap<String, HashSet<String>>,
    count: usize,
}

impl FieldNames {
    /// The form in which a shape is shown, stored and counted. Its names are globs that match
    /// the real ones, so it prints as a pattern that admits the request.
    pub fn canonical(&mut self, shape: &Shape) -> Shape {
        let mut shape = shape.clone();
        shape.operation = mask_path(&shape.operation);
        shape.resource = mask_resource(&shape.resource);
        shape.index = shape.index.as_deref().map(mask_resource);
        for term in shape.clauses.values_mut() {
            self.mask(term, &shape.resource);
        }
        shape
    }

    fn mask(&mut self, term: &mut Term, resource: &str) {
        for child in term.children_mut() {
            self.mask(child, resource);
        }
        match term {
            Term::Test { path, .. }
            | Term::Order { path, .. }
            | Term::Call { name: path, .. }
            | Term::Field(path) => *path = self.admit(resource, &mask_path(path)),
            Term::Name(name) => *name = mask_resource(name),
            Term::Value(hole) | Term::List(hole) => hole.slot = 0,
            Term::All(terms) | Term::Any(terms) => {
                terms.sort_unstable();
                terms.dedup();
            }
            Term::Not(_) | Term::Sequence(_) => {}
        }
    }

    /// Replaces each segment of `path` that is past the cap of its parent.
    fn admit(&mut self, resource: &str, path: &str) -> String {
        // Operators come from the engine's vocabulary, and must not give way to field names.
        if path.starts_with('$') && !path.contains('.') {
            return path.to_owned();
        }
        let mut full = format!("{resource}/");
        let start = full.len();
        for (depth, segment) in path.split('.').enumerate() {
            let cap = if depth == 0 {
                NAMES_AT_TOP
            } else {
                NAMES_PER_PARENT
            };
            let kept = segment.is_empty() || self.remember(&full, segment, cap);
            full.push_str(if depth == 0 { "" } else { "." });
            full.push_str(if kept { segment } else { "*" });
        }
        full.split_off(start)
    }

    fn remember(&mut self, parent: &str, name: &str, cap: usize) -> bool {
        let siblings = self.children.get(parent);
        if siblings.is_some_and(|names| names.contains(name)) {
            return true;
        }
        if self.count >= NAMES_IN_ALL || siblings.is_some_and(|names| names.len() >= cap) {
            return false;
        }
        self.count += 1;
        self.children
            .entry(parent.to_owned())
            .or_default()
            .insert(name.to_owned())
    }
}

/// Replaces the segments of a field path that are data on their face: positions, ids, addresses.
pub fn mask_path(path: &str) -> String {
    const DEEPEST: usize = 16;
    let segments: Vec<&str> = path.splitn(DEEPEST + 1, '.').collect();
    // An address or a password's hash has dots of its own, so nothing after the first segment can be trusted.
    if let Some(at) = segments
        .iter()
        .position(|segment| segment.trim_start_matches('$').rfind(['@', '$']) > Some(0))
    {
        return if at == 0 {
            "*".to_owned()
        } else {
            format!("{}.*", mask_path(segments[0]))
        };
    }
    let masked = segments.iter().enumerate().map(|(depth, segment)| {
        let is_prose = depth > 0 && segment.contains([' ', ':', '/']);
        if depth == DEEPEST || is_prose || is_data(segment) {
            "*".to_owned()
        } else {
            glob::escape(segment)
        }
    });
    masked.collect::<Vec<_>>().join(".")
}

fn is_data(segment: &str) -> bool {
    let is_hex_id = |run: &str| run.len() >= 16 && run.contains(|c: char| c.is_ascii_digit());
    let is_number = !segment.is_empty() && segment.chars().all(|c| c.is_ascii_digit() || c == '-');
    segment.len() > LONGEST_NAME
        || is_number
        || segment.contains(char::REPLACEMENT_CHARACTER)
        || segment
            .split(|c: char| !c.is_ascii_hexdigit() && c != '-')
            .any(is_hex_id)
}

fn mask_resource(name: &str) -> String {
    if name.len() > LONGEST_RESOURCE {
        "*".to_owned()
    } else {
        glob::escape(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_in_a_path_becomes_a_star() {
        for (path, masked) in [
            ("address.city", "address.city"),
            ("items.3.sku", "items.*.sku"),
            ("prefs.bob.smith@example.com", "prefs.*"),
            ("acl.64b7f0c2a1d3e4f5a6b7c8d9.read", "acl.*.read"),
            ("seen.123e4567-e89b-12d3-a456-426614174000", "seen.*"),
            ("days.2026-01-31", "days.*"),
            ("2b$10$abc.def", "*"),
            ("@type", "@type"),
            ("2fa", "2fa"),
            ("a*", r"a\*"),
        ] {
            assert_eq!(mask_path(path), masked);
            assert!(
                glob::matches(masked, path.as_bytes()),
                "{masked} misses {path}"
            );
        }
    }

    #[test]
    fn names_past_the_cap_of_their_parent_become_a_star() {
        let mut names = FieldNames::default();
        let paths: HashSet<_> = (0..1000)
            .map(|n| names.admit("shop.users", &format!("prefs.user{n}")))
            .collect();
        assert_eq!(paths.len(), NAMES_PER_PARENT + 1);
        assert_eq!(names.admit("shop.users", "prefs.user0"), "prefs.user0");
        assert_eq!(names.admit("shop.users", "address.city"), "address.city");
    }
}
