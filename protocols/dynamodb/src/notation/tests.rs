use std::sync::Arc;

use proptest::prelude::*;
use serde_json::json;
use shapegate_policy::model::FieldNames;

use super::*;
use crate::testing::{describe, policy, seeded, verdicts};

fn printed(operation: &str, body: &Json) -> Json {
    let (request, _) = describe(
        &policy("{version: 1, tables: {shop: {key: [PK]}}}"),
        operation,
        body,
    );
    DynamoDb.write(&FieldNames::default().canonical(&request.queries()[0].shape(ENGINE)))
}

/// Whether a request matches the pattern that its shape prints as, in a map with no `tables`.
fn matches_itself(operation: &str, body: &Json) -> bool {
    let rules = json!({"scan": "off", "destructive": "off"});
    let map = json!({"version": 1, "rules": rules, "patterns": {"own": {"dynamodb": printed(operation, body)}}});
    let policy: Arc<_> = policy(&map.to_string());
    verdicts(&policy, operation, body) == "own"
}

#[test]
fn shapes_print_as_a_person_would_write_them() {
    let values = json!({":s": {"S": "secret"}, ":n": {"N": "1"}});
    for (operation, body, pattern) in [
        (
            "Query",
            json!({
                "TableName": "shop", "IndexName": "GSI1", "ScanIndexForward": false, "ExpressionAttributeValues": values,
                "KeyConditionExpression": "PK = :s AND SK BETWEEN :n AND :n", "FilterExpression": "a[3].b > :n OR NOT contains(c, :s)",
            }),
            json!({
                "Query": "shop", "IndexName": "GSI1", "ScanIndexForward": false,
                "key": {"PK": "<string>", "SK": {"between": ["<number>", "<number>"]}},
                "filter": "a.*.b > <number> OR NOT (contains(c, <string>))",
            }),
        ),
        (
            "PutItem",
            json!({"TableName": "shop", "Item": {"PK": {"S": "secret"}, "other": {"N": "1"}}}),
            json!({"PutItem": "shop", "key": {"PK": "<string>"}}),
        ),
        (
            "ExecuteStatement",
            json!({"Statement": r#"SELECT a FROM "my-shop"."GSI1" WHERE PK IN ['a', 'b'] ORDER BY SK DESC"#}),
            json!({"statement": r#"SELECT * FROM "my-shop".GSI1 WHERE PK IN (<string>) ORDER BY SK DESC"#}),
        ),
        (
            "DeleteTable",
            json!({"TableName": "shop"}),
            json!({"DeleteTable": "shop"}),
        ),
    ] {
        assert_eq!(printed(operation, &body), pattern);
        assert!(matches_itself(operation, &body), "{pattern}");
    }
}

#[test]
fn mistakes_say_what_to_write_instead() {
    for (pattern, message) in [
        (json!({"getItem": "shop"}), "did you mean `GetItem`?"),
        (json!({"GetItem": "shop"}), "needs a `key`"),
        (
            json!({"Query": "shop", "key": {}, "Indexname": "a"}),
            "did you mean `IndexName`?",
        ),
        (
            json!({"Query": "shop", "key": {"SK": {"beginswith": "a"}}}),
            "did you mean `begins_with`?",
        ),
        (
            json!({"GetItem": "shop", "key": {"PK": {"S": "<string>"}}}),
            "takes a plain value",
        ),
        (
            json!({"Scan": "shop", "filter": "a = :v"}),
            "`:v` is a request's placeholder",
        ),
        (
            json!({"Scan": "shop", "filter": "#a = <string>"}),
            "`#a` is a request's placeholder",
        ),
        (json!({"BatchGetItem": "shop"}), "member by member"),
        (
            json!({"statement": "SELECT * FORM shop"}),
            "expected FROM at `FORM`",
        ),
        (
            json!({"statement": "INSERT INTO shop VALUE {'PK': 'A#<string>'}"}),
            "in a `key`",
        ),
    ] {
        let mistake = DynamoDb
            .read(&pattern, &mut Request::default())
            .unwrap_err();
        assert!(mistake.message.contains(message), "{mistake}");
    }
}

fn condition() -> impl Strategy<Value = String> {
    let operand = prop::sample::select(vec![
        "a",
        "b.c[1]",
        r#""x y""#,
        r#""not""#,
        r#""a*""#,
        r#""q""r""#,
        "'text'",
        "-1",
        "true",
        "null",
        "[1]",
        "{}",
        "size(a)",
        "a + 1",
    ]);
    let forms = prop::sample::select(vec![
        "X = Y",
        "X <> Y",
        "X <= Y",
        "X BETWEEN Y AND 9",
        "X IN [Y, 2]",
        "X NOT IN (Y)",
        "X IS MISSING",
        "X is not null",
        "begins_with(X, Y)",
        "contains(X, Y) = true",
    ]);
    let test = (forms, operand.clone(), operand)
        .prop_map(|(form, x, y)| form.replace('X', x).replace('Y', y));
    test.prop_recursive(3, 12, 2, |inner| {
        let forms = prop::sample::select(vec![
            "X AND Y",
            "(X OR Y)",
            "(X OR X)",
            "(X AND X) OR Y",
            "NOT (X)",
        ]);
        (forms, inner.clone(), inner)
            .prop_map(|(form, x, y)| form.replace('X', &x).replace('Y', &y))
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_printed_shape_matches_its_request(condition in condition(), form in 0..5) {
        let statement = |start: &str| ("ExecuteStatement", json!({"Statement": format!("{start} WHERE {condition}")}));
        let (operation, body) = match form {
            0 => statement("SELECT * FROM shop"),
            1 => statement("UPDATE shop SET a.b = 1 REMOVE c"),
            2 => statement("DELETE FROM shop"),
            3 => ("Query", json!({"TableName": "shop", "KeyConditionExpression": condition})),
            _ => ("DeleteItem", json!({"TableName": "shop", "Key": {"a.1": {"B": "AA=="}}, "ConditionExpression": condition})),
        };
        prop_assert!(matches_itself(operation, &body), "{}", printed(operation, &body));
    }
}
