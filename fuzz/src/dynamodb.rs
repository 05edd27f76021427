//! DynamoDB's JSON, its expressions, and PartiQL.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value as Json, json};
use shapegate_dynamodb::{DynamoDb, Home, Prices, Reader, Session, Upstream, wire};
use shapegate_policy::{Access, Traits};
use shapegate_protocol::Gate;

use crate::witness::{Judged, Witness};
use crate::{Target, cases};

const MAP: &str = "version: 1\nrules: { unmapped: warn }\ntables:\n  \
    shop: { key: [PK, SK], indexes: { GSI1: [GSI1PK, GSI1SK] } }";

/// An operation, a space and a body, which is the reply too. What the gateway can read is JSON,
/// and gets the same verdict however it is laid out.
pub const WIRE: Target = Target {
    name: "dynamodb-wire",
    check: |input| {
        let Some((operation, body)) = str::from_utf8(input)
            .ok()
            .and_then(|text| text.split_once(' '))
        else {
            return;
        };
        if !operation.chars().all(|c| c.is_ascii_graphic()) {
            return;
        }
        let judged = run(operation, body);
        if judged
            .iter()
            .any(|query| query.shape.traits.contains(Traits::UNREADABLE))
        {
            return;
        }
        // A raw control character in a string has only one reading, so the server may decide.
        let escaped = body.replace(|c| c < ' ', " ");
        serde_json::from_str::<&serde_json::value::RawValue>(&escaped)
            .expect("what was read is JSON");
        if let Ok(tree) = serde_json::from_str::<Json>(body) {
            assert_eq!(
                verdicts(run(operation, &format!("{tree:#}"))),
                verdicts(judged)
            );
        }
    },
    seeds: || {
        let seed =
            |case: &Json| Some(format!("{} {}", case["op"].as_str()?, case["body"]).into_bytes());
        all_cases().iter().filter_map(seed).collect()
    },
};

/// A statement. A comment before it changes no verdict, and a read that is taken for keyed
/// names a partition key.
pub const PARTIQL: Target = Target {
    name: "partiql",
    check: |input| {
        let Ok(text) = str::from_utf8(input) else {
            return;
        };
        let execute = |text: &str| {
            let parameters = vec![json!({ "S": "a" }); text.matches('?').count()];
            verdicts(run(
                "ExecuteStatement",
                &json!({ "Statement": text, "Parameters": parameters }).to_string(),
            ))
        };
        let judged = execute(text);
        assert_eq!(execute(&format!("/* it's PK = 'a' */ {text}")), judged);
        let is_keyed_read = |query: &Judged| {
            query.shape.operation == "SELECT" && matches!(query.access, Access::Point | Access::Key)
        };
        assert!(!judged.iter().any(is_keyed_read) || text.contains("PK"));
    },
    seeds: || texts(&["Statement"]),
};

/// An expression, tried in each place that takes one. Spaces around it change no verdict.
pub const EXPRESSION: Target = Target {
    name: "dynamodb-expression",
    check: |input| {
        let Ok(text) = str::from_utf8(input) else {
            return;
        };
        let key = json!({ "PK": { "S": "a" }, "SK": { "S": "b" } });
        for (operation, place) in [
            ("Query", "KeyConditionExpression"),
            ("Scan", "FilterExpression"),
            ("UpdateItem", "UpdateExpression"),
            ("DeleteItem", "ConditionExpression"),
        ] {
            let send = |text: &str| {
                let body = json!({
                    "TableName": "shop", "Key": key, place: text,
                    "ExpressionAttributeNames": { "#p": "PK", "#s": "SK" },
                    "ExpressionAttributeValues": { ":p": { "S": "a" }, ":s": { "S": "b" }, ":n": { "N": "1" }, ":m": { "L": [] } },
                });
                verdicts(run(operation, &body.to_string()))
            };
            assert_eq!(send(&format!("\n {text}\t")), send(&format!(" {text}")));
        }
    },
    seeds: || {
        let more = [
            "NOT (size(a.b[1]) BETWEEN :n AND :n) OR #s IN (:p, :s)",
            "SET a = list_append(a, :m) ADD n :n",
        ];
        let mut seeds = texts(&[
            "KeyConditionExpression",
            "FilterExpression",
            "UpdateExpression",
            "ConditionExpression",
        ]);
        seeds.extend(more.map(Vec::from));
        seeds
    },
};

fn run(operation: &str, body: &str) -> Vec<Judged> {
    let witness = Witness::new(&DynamoDb, Some(MAP));
    let upstream = Arc::new(Upstream::new(Home::default(), Prices::default(), false));
    let mut reader = Reader::new(Arc::clone(&upstream), witness.policy());
    let target = format!("DynamoDB_20120810.{operation}");
    let request = http::Request::post("/")
        .header("content-type", wire::JSON)
        .header(wire::TARGET, target);
    let request = request.body(()).unwrap_or_default();

    let mut session = Session::default();
    if session
        .request(
            &mut reader,
            &witness,
            &request.into_parts().0,
            body.as_bytes(),
        )
        .is_ok()
    {
        let mut reply = http::Response::new(()).into_parts().0;
        session.reply(
            &upstream,
            &witness,
            &mut reply,
            body.as_bytes(),
            Duration::ZERO,
        );
    }
    witness.log()
}

fn verdicts(judged: Vec<Judged>) -> Vec<Judged> {
    judged
        .into_iter()
        .map(|query| Judged {
            cost: None,
            ..query
        })
        .collect()
}

fn all_cases() -> Vec<Json> {
    cases(include_str!("../../tests/cases/dynamodb.json"))
}

fn texts(members: &[&str]) -> Vec<Vec<u8>> {
    let of_case = |case: &Json| {
        Vec::from_iter(
            members
                .iter()
                .filter_map(|member| Some(case["body"][member].as_str()?.into())),
        )
    };
    all_cases().iter().flat_map(of_case).collect()
}
