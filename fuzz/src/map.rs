//! The access map.

use shapegate_cql::Cql;
use shapegate_dynamodb::DynamoDb;
use shapegate_mongodb::Mongodb;
use shapegate_policy::yaml::Source;
use shapegate_policy::{Policy, Shape};

use crate::Target;

/// A map. An error points into the file, and saving it as Windows does changes nothing.
pub const MAP: Target = Target {
    name: "map",
    check: |input| {
        let Ok(text) = str::from_utf8(input) else {
            return;
        };
        let clean = patterns(text);
        if !text.contains(['\r', '\u{feff}']) {
            assert_eq!(
                patterns(&format!("\u{feff}{}", text.replace('\n', "\r\n"))),
                clean
            );
        }
    },
    seeds: || {
        let examples = [
            include_str!("../../examples/mongodb.yaml"),
            include_str!("../../examples/cql.yaml"),
            include_str!("../../examples/dynamodb.yaml"),
        ];
        // One paragraph at a time, since a short seed is mutated to more effect.
        let paragraphs = examples
            .into_iter()
            .flat_map(|example| example.split("\n\n"));
        let as_map = |paragraph: &str| {
            let section = if paragraph.starts_with(' ') {
                "patterns:\n"
            } else {
                ""
            };
            let lines = paragraph
                .lines()
                .filter(|line| !line.trim_start().starts_with('#'));
            format!(
                "version: 1\n{section}{}\n",
                lines.collect::<Vec<_>>().join("\n")
            )
            .into_bytes()
        };
        paragraphs.map(as_map).collect()
    },
};

fn patterns(text: &str) -> Option<Vec<(usize, Shape)>> {
    let policy = Policy::parse(Source::new("map", text), &[&Mongodb, &Cql, &DynamoDb]);
    let policy = policy.inspect_err(|error| {
        let lines = text.split(['\n', '\r']).count();
        assert!(
            (1..=lines + 1).contains(&error.line) && !error.message.is_empty(),
            "{error:?}"
        );
    });
    Some(
        policy
            .ok()?
            .patterns()
            .iter()
            .map(|pattern| (pattern.line, pattern.shape.clone()))
            .collect(),
    )
}
