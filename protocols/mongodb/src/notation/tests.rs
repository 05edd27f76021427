//! Maps against commands: what tells patterns apart, what is injection, and how mistakes read.

use std::sync::Arc;

use serde_json::{Value as Json, json};
use shapegate_policy::yaml::Source;
use shapegate_policy::{Analysis, Policy};

use super::Mongodb;
use crate::bson::Writer;
use crate::command::Command;
use crate::describe::Description;
use crate::wire::{self, HEADER, Message, OP_MSG, Payload};

const MAP: &str = r#"
version: 1
resources:
  shop.drafts*: { rules: { unmapped: warn } }
  shop.drafts_locked: { rules: { unmapped: deny } }
patterns:
  login: { mongodb: { find: shop.users, filter: { email: <string>, pin: <string> } } }
  any-tag: { mongodb: { find: shop.tags, filter: { name: <any> } } }
  text-or-null-tag: { mongodb: { find: shop.tags, filter: { name: <string|null> } } }
  text-tag: { mongodb: { find: shop.tags, filter: { name: <string> } } }
  user-tag: { mongodb: { find: shop.tags, filter: { name: "U#<string>" } } }
  user-order-tag: { mongodb: { find: shop.tags, filter: { name: "U#<number>#O#<string>" } } }
  root-tag: { mongodb: { find: shop.tags, filter: { name: "U#root" } } }
  norway: { mongodb: { find: shop.tags, filter: { name: NO } } }
  orders:
    mongodb:
      find: tenant_*.orders
      filter: { customer: <number>, status: { $in: [paid, open] }, at: { $gte: <number> } }
      sort: { at: -1 }
    optional: [status, at]
  contact: { mongodb: { find: shop.users, filter: { $or: [{ phone: <string> }, { fax: <string> }] } } }
  preference: { mongodb: { count: shop.users, filter: { prefs.*: <bool> } } }
  line: { mongodb: { find: shop.carts, filter: { lines: { $elemMatch: { sku: <string> } } } } }
  edit:
    mongodb:
      update: shop.users
      filter: { _id: <number> }
      changes: { $set: [address], $rename: [nick, alias], $inc: <any> }
  with-reviews:
    mongodb:
      aggregate: shop.products
      pipeline:
        - $match: { sku: <string> }
        - $lookup: { from: reviews, localField: sku, foreignField: sku, as: reviews }
  visible: { mongodb: { find: shop.posts, filter: { $nor: [{ hidden: true }, { banned: true }] } } }
  changes: { mongodb: { watch: shop.users } }
  tidy: { mongodb: { drop: shop.scratch }, allow: [destructive], reason: Rebuilt each night. }
"#;

fn policy(map: &str) -> Result<Arc<Policy>, String> {
    let policy = Policy::parse(Source::new("map.yaml", map), &[&Mongodb]);
    policy.map(Arc::new).map_err(|error| error.to_string())
}

/// The rule that denies the command, or else the pattern that it matches.
fn verdict(policy: &Arc<Policy>, mut command: Json) -> String {
    command
        .as_object_mut()
        .unwrap()
        .entry("$db")
        .or_insert(json!("shop"));
    let entries = command.as_object().unwrap().iter();
    let frame = wire::request(&Writer::build(|body| {
        entries.for_each(|(key, value)| _ = body.json(key, value))
    }));
    let message = Message::read(Payload {
        opcode: OP_MSG,
        bytes: &frame[HEADER..],
    });
    let mut description = Description::default();
    description
        .describe(&Command::read(message.unwrap()).unwrap())
        .unwrap();

    let query = &description.request.queries()[0];
    let analysis = Analysis::new(policy, &Mongodb, query.shape("mongodb"));
    let verdict = analysis.judge(query);
    let pattern = analysis
        .pattern(verdict)
        .map_or("allowed", |pattern| &pattern.name);
    verdict
        .denied_by
        .map_or(pattern, |rule| rule.id())
        .to_owned()
}

fn assert_verdicts(cases: impl IntoIterator<Item = (Json, &'static str)>) {
    let policy = policy(MAP).unwrap();
    for (command, expected) in cases {
        assert_eq!(verdict(&policy, command.clone()), expected, "{command}");
    }
}

fn find(collection: &str, filter: Json) -> Json {
    json!({ "find": collection, "filter": filter })
}

#[test]
fn the_most_specific_pattern_wins() {
    let tag = |name: Json| find("tags", json!({ "name": name }));
    assert_verdicts([
        (tag(json!("U#root")), "root-tag"),
        (tag(json!("U#7#O#1")), "user-order-tag"),
        (tag(json!("U#7")), "user-tag"),
        (tag(json!("NO")), "norway"),
        (tag(json!("other")), "text-tag"),
        (tag(json!(null)), "text-or-null-tag"),
        (tag(json!(7)), "any-tag"),
        (tag(json!({ "$regex": "." })), "operator-injection"),
    ]);
}

#[test]
fn spelling_tells_no_patterns_apart() {
    assert_verdicts([
        (
            find("users", json!({ "pin": "1", "email": { "$eq": "a" } })),
            "login",
        ),
        (
            find(
                "users",
                json!({ "$and": [{ "email": "a" }, { "$and": [{ "pin": "1" }] }], "$comment": "x" }),
            ),
            "login",
        ),
        (
            find(
                "users",
                json!({ "$or": [{ "fax": "1" }, { "phone": "2" }, { "fax": "3" }] }),
            ),
            "contact",
        ),
        (find("users", json!({ "$or": [{ "fax": "1" }] })), "contact"),
        (
            find("users", json!({ "$or": [{ "fax": "1" }, {}] })),
            "unmapped",
        ),
        (
            json!({ "aggregate": "users", "pipeline": [{ "$changeStream": { "resumeAfter": {} } }] }),
            "changes",
        ),
        (
            json!({ "aggregate": "users", "pipeline": [{ "$match": { "prefs.dark": true } }, { "$group": { "_id": 1, "n": { "$sum": 1 } } }] }),
            "preference",
        ),
    ]);
}

#[test]
fn optional_predicates_literal_lists_and_sorts() {
    let orders = |filter: Json, way: i32| json!({ "find": "orders", "filter": filter, "sort": { "at": way }, "$db": "tenant_7" });
    assert_verdicts([
        (orders(json!({ "customer": 1.5 }), -1), "orders"),
        (
            orders(
                json!({ "customer": 1, "status": { "$in": [] }, "at": { "$gte": 0 } }),
                -1,
            ),
            "orders",
        ),
        (
            orders(
                json!({ "customer": 1, "status": { "$in": ["open", "void"] } }),
                -1,
            ),
            "unmapped",
        ),
        (
            orders(json!({ "customer": 1, "at": { "$lt": 0 } }), -1),
            "unmapped",
        ),
        (orders(json!({ "at": { "$gte": 0 } }), -1), "unmapped"),
        (orders(json!({ "customer": 1 }), 1), "unmapped"),
    ]);
}

#[test]
fn anything_in_place_of_a_plain_value_is_injection() {
    let login = |pin: Json| {
        (
            find("users", json!({ "email": "a", "pin": pin })),
            "operator-injection",
        )
    };
    assert_verdicts(
        [
            json!({ "$ne": 1 }),
            json!({ "$not": { "$eq": "1" } }),
            json!({ "$in": [null] }),
            json!(null),
            json!(1),
            json!(["1"]),
            json!({}),
        ]
        .map(login),
    );
    assert_verdicts([
        (
            find("users", json!({ "email": "a", "pin": { "$in": ["1"] } })),
            "unmapped",
        ),
        (
            find(
                "carts",
                json!({ "lines": { "$elemMatch": { "sku": { "$gt": "" } } } }),
            ),
            "operator-injection",
        ),
        (find("drafts", json!({ "reset_token": "a" })), "allowed"),
        (
            find("drafts", json!({ "reset_token": null })),
            "operator-injection",
        ),
        (
            find("drafts", json!({ "$nor": [{ "apiKey": "a" }] })),
            "operator-injection",
        ),
        (
            find("drafts", json!({ "$expr": { "$eq": ["$password", "a"] } })),
            "allowed",
        ),
        (
            find("drafts", json!({ "$expr": { "$gt": ["$password", "a"] } })),
            "operator-injection",
        ),
    ]);
}

#[test]
fn changes_stages_resources_and_excuses() {
    let edit =
        |update: Json| json!({ "findAndModify": "users", "query": { "_id": 1 }, "update": update });
    let joined = |from: &str| {
        let lookup =
            json!({ "as": "reviews", "from": from, "foreignField": "sku", "localField": "sku" });
        json!({ "aggregate": "products", "pipeline": [{ "$match": { "sku": "a" } }, { "$skip": 5 }, { "$lookup": lookup }, { "$project": { "sku": 1 } }] })
    };
    assert_verdicts([
        (
            edit(
                json!({ "$set": { "address.city": { "$where": "data" } }, "$inc": { "visits": 1 } }),
            ),
            "edit",
        ),
        (edit(json!({ "$set": { "addressBook": 1 } })), "unmapped"),
        (edit(json!({ "$rename": { "nick": "role" } })), "unmapped"),
        (edit(json!({ "address": 1 })), "unmapped"),
        (joined("reviews"), "with-reviews"),
        (joined("users"), "unmapped"),
        (find("drafts_locked", json!({})), "unmapped"),
        (
            find(
                "posts",
                json!({ "$nor": [{ "banned": true }, { "hidden": true }] }),
            ),
            "visible",
        ),
        (
            find("posts", json!({ "$nor": [{ "hidden": true }] })),
            "unmapped",
        ),
        (json!({ "drop": "scratch" }), "tidy"),
        (json!({ "drop": "users" }), "destructive"),
    ]);
}

#[test]
fn each_of_many_literal_patterns_of_one_shape_is_found() {
    let pattern = |n| {
        format!(
            "  p{n}: {{ mongodb: {{ find: shop.t, filter: {{ id: <number>, kind: \"K{n}#<string>\" }} }} }}\n"
        )
    };
    let policy = policy(&format!(
        "version: 1\npatterns:\n{}",
        String::from_iter((0..120).map(pattern))
    ))
    .unwrap();
    for (kind, expected) in [
        ("K1#a", "p1"),
        ("K11#a", "p11"),
        ("K119#", "p119"),
        ("K120#a", "unmapped"),
    ] {
        assert_eq!(
            verdict(&policy, find("t", json!({ "kind": kind, "id": 1 }))),
            expected
        );
    }
}

#[test]
fn a_mistake_is_shown_at_its_line_with_a_suggestion() {
    for (lines, line, hint) in [
        ("mongodb:\n      fnd: shop.users", 5, "did you mean `find`?"),
        ("mongodb:\n      find: users", 5, "such as shop.users"),
        (
            "mongodb:\n      find: a.b\n      filtre: {}",
            6,
            "did you mean `filter`?",
        ),
        (
            "mongodb:\n      find: a.b\n      filter: { a: <strng> }",
            6,
            "did you mean `string`?",
        ),
        (
            "mongodb:\n      find: a.b\n      filter: { a: { $gtee: 1 } }",
            6,
            "did you mean `$gte`?",
        ),
        (
            "mongodb:\n      find: a.b\n      filter: { a: 1, a: 2 }",
            6,
            "duplicate",
        ),
        (
            "mongodb: { find: a.b }\n    ownr: x",
            5,
            "did you mean `owner`?",
        ),
        (
            "mongodb: { find: a.b }\n    allow: [scna]",
            5,
            "did you mean `scan`?",
        ),
        (
            "mongodb: { find: a.b }\n    allow: [scan]",
            5,
            "needs a `reason`",
        ),
        (
            "mongodb: { find: a.b }\n    budget: { p99: 5 }",
            5,
            "such as 5ms",
        ),
        ("mongodb: { find: a.b }\n    expires: soon", 5, ""),
        (
            "mongodb: { find: a.b, filter: { total: 1 } }\n    optional: [totl]",
            5,
            "did you mean `total`?",
        ),
        (
            "mongodb: { find: a.b }\n  p:\n    mongodb: { find: a.c }",
            5,
            "duplicate",
        ),
        (
            "mongodb: { find: a.b }\nrules: { hot-key: deny }",
            5,
            "only reports",
        ),
    ] {
        let error = policy(&format!("version: 1\npatterns:\n  p:\n    {lines}\n")).unwrap_err();
        assert!(
            error.starts_with(&format!("map.yaml:{line}: ")) && error.contains(hint),
            "{error}"
        );
    }
}
