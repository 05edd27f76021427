//! `learn` on recordings that are too large or too odd to get from a database.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::{Value as Json, json};
use shapegate_mongodb::Mongodb;
use shapegate_policy::learn::{Learned, Options, learn};
use shapegate_policy::model::FieldNames;
use shapegate_policy::recording::{Recorded, Recording};
use shapegate_policy::usage::Usage;
use shapegate_policy::yaml::Source;
use shapegate_policy::{Access, Mistake, Notation, Policy, Remedy, Request, Route, Shape};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// One accepted scan with each filter, counted under a pattern's name or under none.
fn recording(finds: impl IntoIterator<Item = (Json, Option<String>)>) -> Result<Recording> {
    let (mut recording, mut names) = (Recording::default(), FieldNames::default());
    for (filter, pattern) in finds {
        let mut request = Request::default();
        let find = json!({ "find": "shop.users", "filter": filter });
        Mongodb.read(&find, &mut request)?;
        let mut usage = Usage::default();
        (usage.allowed, usage.accepted, usage.seen.access) = (1, 1, Access::Scan);
        let entry = Recorded {
            engine: "mongodb".to_owned(),
            pattern: pattern.map(Into::into),
            shape: Some(
                names
                    .canonical(&request.queries()[0].shape("mongodb"))
                    .into(),
            ),
            literals: Default::default(),
            usage,
        };
        recording.add(entry, usize::MAX);
    }
    Ok(recording)
}

fn learned(
    filters: impl IntoIterator<Item = Json>,
    notation: &'static dyn Notation,
) -> Result<Learned> {
    let recording = recording(filters.into_iter().map(|filter| (filter, None)))?;
    Ok(learn(
        "map",
        "",
        &recording,
        &[notation],
        Options::default(),
    )?)
}

#[test]
fn each_pattern_is_printed_once_and_read_back_once() -> Result {
    static COUNTING: Counting = Counting {
        reads: AtomicUsize::new(0),
        writes: AtomicUsize::new(0),
    };
    let filter = |number| json!({ "$or": [{ "_id": 1 }, { format!("f{number}"): 1 }] });
    let learned = learned((0..200).map(filter), &COUNTING)?;
    assert_eq!(learned.added.len(), 200);
    assert_eq!(learned.text.matches("    # Breaks scan").count(), 200);
    assert_eq!(COUNTING.writes.load(Relaxed), 200);
    // Once to judge by it, and once from the finished text.
    assert_eq!(COUNTING.reads.load(Relaxed), 2 * 200);
    Ok(())
}

#[test]
fn a_pattern_that_yaml_cannot_hold_spoils_no_other() -> Result {
    // In YAML, a key ends within 1,024 characters.
    let path = vec!["x".repeat(64); 16].join(".");
    let learned = learned([json!({ path: 1 }), json!({ "email": 1 })], &Mongodb)?;
    assert_eq!(learned.added, ["find-users-by-email"]);
    assert_eq!(learned.commented.len(), 1);
    assert!(learned.text.contains("has no pattern that fits"));
    Ok(())
}

#[test]
fn a_shape_is_analysed_once_for_all_the_patterns_that_share_it() -> Result {
    let pattern =
        |n| format!("  p{n}: {{ mongodb: {{ find: shop.users, filter: {{ a: {n} }} }} }}\n");
    let map = format!(
        "version: 1\npatterns:\n{}",
        String::from_iter((0..50).map(pattern))
    );
    let policy = Arc::new(Policy::parse(Source::new("map", &map), &[&Mongodb])?);
    let recording = recording((0..50).map(|n| (json!({ "a": n }), Some(format!("p{n}")))))?;
    let judged: Vec<_> = recording.judge(&policy, &[&Mongodb]).flatten().collect();
    assert_eq!(judged.len(), 50);
    for (n, each) in judged.iter().enumerate() {
        assert_eq!(each.label(), format!("p{n}"));
        assert!(Arc::ptr_eq(&each.analysis, &judged[0].analysis));
    }
    Ok(())
}

struct Counting {
    reads: AtomicUsize,
    writes: AtomicUsize,
}

impl Notation for Counting {
    fn engine(&self) -> &'static str {
        Mongodb.engine()
    }

    fn read(&self, pattern: &Json, request: &mut Request) -> std::result::Result<(), Mistake> {
        self.reads.fetch_add(1, Relaxed);
        Mongodb.read(pattern, request)
    }

    fn write(&self, shape: &Shape) -> Json {
        self.writes.fetch_add(1, Relaxed);
        Mongodb.write(shape)
    }

    fn remedy(&self, shape: &Shape, route: Option<&Route>) -> Remedy {
        Mongodb.remedy(shape, route)
    }

    fn levels(&self) -> &'static [&'static [&'static str]] {
        Mongodb.levels()
    }

    fn item_limit(&self) -> u64 {
        Mongodb.item_limit()
    }
}
