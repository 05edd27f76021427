use serde_json::{Value, json};

use crate::testing::{policy, verdicts};

const MAP: &str = r#"
version: 1
patterns:
  profile: { dynamodb: { GetItem: shop, key: { PK: "CUS#<string>", SK: PROFILE } } }
  product: { dynamodb: { GetItem: shop, key: { PK: "PRO#<number>", SK: <string> } } }
  orders:
    dynamodb:
      Query: shop
      key: { PK: "CUS#<string>", SK: { begins_with: "ORD#" } }
      filter: status = <string> OR total > <number> OR note.gift IN (<bool>)
  new-order:
    dynamodb:
      PutItem: shop
      key: { PK: "CUS#<string>", SK: "ORD#<string>" }
      condition: attribute_not_exists(PK)
  ship:
    dynamodb: { UpdateItem: shop, key: { PK: <string>, SK: <string> }, changes: { SET: [status] } }
  count-line:
    dynamodb:
      UpdateItem: carts
      key: { id: <string> }
      condition: lines[*].note = <string | null>
      changes: { SET: ["lines[*].count", "tags[0]"] }
  drop-draft:
    dynamodb: { DeleteItem: posts, key: { id: <string> }, condition: live = false OR views = 0 }
  by-statement: { dynamodb: { statement: "SELECT * FROM shop WHERE PK = ? AND SK = <string>" } }
  insert:
    dynamodb: { statement: "INSERT INTO shop VALUE ?", key: { PK: "LOG#<string>", SK: <number> } }
"#;

fn judged(operation: &str, body: &Value) -> String {
    verdicts(&policy(MAP), operation, body)
}

fn key(partition: &str, sort: &str) -> Value {
    json!({"PK": {"S": partition}, "SK": {"S": sort}})
}

fn statement(text: &str) -> String {
    judged("ExecuteStatement", &json!({"Statement": text}))
}

#[test]
fn templates_tell_the_members_of_a_batch_apart() {
    let keys = [
        key("CUS#1", "PROFILE"),
        key("PRO#7", "x"),
        key("PRO#seven", "x"),
    ];
    let body = json!({"RequestItems": {"shop": {"Keys": keys}}});
    assert_eq!(judged("BatchGetItem", &body), "profile product unmapped");
}

#[test]
fn placeholders_order_and_nesting_make_no_difference() {
    let query = |key: &str, filter: &str| {
        let values = json!({":p": {"S": "CUS#1"}, ":s": {"S": "ORD#"}, ":n": {"N": "1"}, ":b": {"BOOL": true}});
        judged(
            "Query",
            &json!({
                "TableName": "shop", "KeyConditionExpression": key, "FilterExpression": filter,
                "ExpressionAttributeNames": {"#s": "status"}, "ExpressionAttributeValues": values,
            }),
        )
    };
    let key = "(begins_with(SK, :s)) and (:p = PK)";
    assert_eq!(
        query(key, "(:n < total OR #s = :p) OR note.gift IN (:b, :b)"),
        "orders"
    );
    assert_eq!(
        query(key, "#s > :p OR total > :n OR note.gift IN (:b)"),
        "operator-injection"
    );
    assert_eq!(
        query(key, "#s = :n OR total > :n OR note.gift IN (:b)"),
        "operator-injection"
    );
    assert_eq!(query("PK = :p", "#s = :p"), "unmapped");
}

#[test]
fn a_condition_counts_only_where_dynamodb_applies_it() {
    let put = |name: &str, guard: Value| json!({"TableName": "shop", "Item": key("CUS#1", "ORD#1"), name: guard});
    let modern = put("ConditionExpression", json!("attribute_not_exists(PK)"));
    let legacy = put("Expected", json!({"PK": {"Exists": false}}));
    assert_eq!(judged("PutItem", &modern), "new-order");
    assert_eq!(judged("PutItem", &legacy), "new-order");
    let transaction = json!({"TransactItems": [{"Put": modern}, {"Put": legacy}]});
    assert_eq!(
        judged("TransactWriteItems", &transaction),
        "new-order unmapped"
    );
    let batch = json!({"RequestItems": {"shop": [{"PutRequest": modern}]}});
    assert_eq!(judged("BatchWriteItem", &batch), "unmapped");
}

#[test]
fn an_update_changes_only_what_its_pattern_lists() {
    let update = |name: &str, changes: Value| {
        judged(
            "UpdateItem",
            &json!({
                "TableName": "shop", "Key": key("a", "b"), name: changes,
                "ExpressionAttributeValues": {":v": {"S": "x"}},
            }),
        )
    };
    assert_eq!(update("UpdateExpression", json!("set status = :v")), "ship");
    assert_eq!(
        update("UpdateExpression", json!("SET status = :v, price = :v")),
        "unmapped"
    );
    assert_eq!(
        update("AttributeUpdates", json!({"status": {"Value": {"S": "x"}}})),
        "ship"
    );
    assert_eq!(
        update("AttributeUpdates", json!({"status": {"Action": "DELETE"}})),
        "unmapped"
    );
}

#[test]
fn a_pattern_names_the_positions_of_a_list_as_an_expression_does() {
    let update = |changes: &str| {
        let body = json!({
            "TableName": "carts", "Key": {"id": {"S": "a"}},
            "UpdateExpression": changes, "ConditionExpression": "lines[7].note = :v",
            "ExpressionAttributeValues": {":v": {"NULL": true}},
        });
        judged("UpdateItem", &body)
    };
    assert_eq!(
        update("SET lines[7].count = :v, tags[0] = :v"),
        "count-line"
    );
    assert_eq!(update("SET lines[7].price = :v"), "unmapped");
    assert_eq!(update("SET tags[1] = :v"), "unmapped");
}

fn drop_draft(expected: Value) -> String {
    let body = json!({
        "TableName": "posts", "Key": {"id": {"S": "a"}}, "Expected": expected, "ConditionalOperator": "OR",
    });
    judged("DeleteItem", &body)
}

#[test]
fn a_boolean_in_a_string_is_read_as_dynamodb_reads_it() {
    for (live, verdict) in [
        ("false", "drop-draft"),
        ("No", "drop-draft"),
        ("TRUE", "unmapped"),
        ("y", "unmapped"),
        ("1", "unmapped"),
        ("on", "unreadable"),
    ] {
        let expected = json!({"live": {"Value": {"BOOL": live}}, "views": {"Value": {"N": "0"}}});
        assert_eq!(drop_draft(expected), verdict, "{live}");
    }
    let get =
        json!({"TableName": "shop", "Key": key("CUS#1", "PROFILE"), "ConsistentRead": "True"});
    assert_eq!(judged("GetItem", &get), "profile");
}

#[test]
fn legacy_conditions_that_are_all_null_guard_nothing() {
    assert_eq!(drop_draft(json!({"live": null, "views": null})), "unmapped");
}

#[test]
fn a_write_may_ask_whether_its_item_exists_though_its_key_is_a_secret() {
    let verdict = |operation: &str, member: &str, condition: &str| {
        let body = json!({"TableName": "keys", member: {"apiKey": {"S": "a"}}, "ConditionExpression": condition});
        verdicts(&Default::default(), operation, &body)
    };
    let put = |condition| verdict("PutItem", "Item", condition);
    let delete = |condition| verdict("DeleteItem", "Key", condition);
    assert_eq!(put("attribute_not_exists(apiKey)"), "allowed");
    assert_eq!(delete("attribute_exists(apiKey)"), "allowed");
    for denied in [
        put("attribute_exists(password)"),
        put("NOT attribute_not_exists(password)"),
        delete("attribute_not_exists(resetToken)"),
        delete("attribute_exists(apiKey) AND attribute_exists(password)"),
    ] {
        assert_eq!(denied, "operator-injection");
    }
}

#[test]
fn statements_match_whatever_their_literals_and_projections() {
    assert_eq!(
        statement(r#"select a from "shop" where SK = 'b' and "PK" = 1"#),
        "by-statement"
    );
    assert_eq!(
        statement("SELECT * FROM shop WHERE PK = 'a' AND SK = 'b' OR PK = 'c'"),
        "unmapped"
    );
    assert_eq!(
        statement("INSERT INTO shop VALUE {'SK': 1, 'a': [], 'PK': 'LOG#1'}"),
        "insert"
    );
    assert_eq!(
        statement("INSERT INTO shop VALUE {'SK': 1, 'PK': 'CUS#1'}"),
        "unmapped"
    );
    assert_eq!(statement("DELETE FROM shop"), "destructive");
}

#[test]
fn a_key_that_an_insert_repeats_counts_whatever_it_holds() {
    for again in ["'PK': 'CUS#1'", "'PK': admin", "'SK': 1 + 1"] {
        let text = format!("INSERT INTO shop VALUE {{'PK': 'LOG#1', 'SK': 1, {again}}}");
        assert_ne!(statement(&text), "insert", "{again}");
    }
}

#[test]
fn without_keys_only_a_select_that_might_be_pinned_is_unverified() {
    let verdict = |condition: &str| {
        let body = json!({"Statement": format!("SELECT * FROM shop WHERE {condition}")});
        verdicts(&Default::default(), "ExecuteStatement", &body)
    };
    assert_eq!(verdict("a = 1 AND b > 2"), "unverified");
    assert_eq!(verdict("a = 1 OR b > 2"), "scan");
}

#[test]
fn table_changes_are_judged_by_what_they_remove() {
    let update = |name: &str, value: Value| {
        judged("UpdateTable", &json!({"TableName": "shop", name: value}))
    };
    assert_eq!(
        update("GlobalSecondaryIndexUpdates", json!([{"Create": {}}])),
        "allowed"
    );
    assert_eq!(
        update(
            "GlobalSecondaryIndexUpdates",
            json!([{"Create": {}}, {"Delete": {}}])
        ),
        "destructive"
    );
    assert_eq!(
        update("GlobalSecondaryIndexUpdates", json!([[null, null, {}]])),
        "unreadable"
    );
    assert_eq!(
        update("DeletionProtectionEnabled", json!("false")),
        "unmapped"
    );
    let backups = json!({"TableName": "shop", "PointInTimeRecoverySpecification": {"PointInTimeRecoveryEnabled": false}});
    assert_eq!(judged("UpdateContinuousBackups", &backups), "destructive");
}

#[test]
fn what_a_server_could_take_either_way_is_unreadable() {
    let delete = json!({"TableName": "shop", "Key": key("a", "b")});
    for (operation, body) in [
        ("GetItem", json!(["shop", key("CUS#1", "PROFILE")])),
        (
            "GetItem",
            json!({"TableName": "shop", "Key": {"PK": {"S": "CUS#1", "N": "1"}}}),
        ),
        (
            "Query",
            json!({"TableName": "shop", "KeyConditionExpression": "a = b", "KeyConditions": {"a": {}}}),
        ),
        ("Scan", json!({"TableName": "shop", "IndexName": 1})),
        (
            "TransactWriteItems",
            json!({"TransactItems": [{"ConditionCheck": delete, "Delete": delete}]}),
        ),
        (
            "TransactWriteItems",
            json!({"TransactItems": vec![json!({"Delete": delete}); 1001]}),
        ),
        ("BatchGetItem", json!({"RequestItems": {"shop": [[]]}})),
    ] {
        assert_eq!(judged(operation, &body), "unreadable", "{operation}");
    }
}

#[test]
fn a_placeholder_cannot_multiply_a_request() {
    let long = "x".repeat(100_000);
    let scan = |test: &str, value: Value| {
        let body = json!({
            "TableName": "shop", "FilterExpression": vec![test; 400].join(" OR "),
            "ExpressionAttributeNames": {"#n": long, "#t": "string"}, "ExpressionAttributeValues": {":v": value},
        });
        judged("Scan", &body)
    };
    let nulls = (0..100).map(|n| (n.to_string(), Value::Null));
    let verdicts = [
        scan("#n = :v", json!({"S": ""})),
        scan("a IS #t", json!({"S": ""})),
        scan("a = :v", json!({"S": long})),
        scan("a = :v", json!({"S": "", &long: null})),
        scan("a = :v", nulls.chain([("S".into(), json!(""))]).collect()),
    ];
    assert_eq!(verdicts, ["unreadable"; 5]);
}

#[test]
fn tables_with_no_members_count_against_the_limit_of_a_batch() {
    for (operation, nothing) in [
        ("BatchGetItem", json!({"Keys": []})),
        ("BatchWriteItem", json!([])),
    ] {
        let tables = Value::from_iter((0..1001).map(|n| (format!("t{n}"), nothing.clone())));
        let body = json!({"RequestItems": tables});
        assert_eq!(judged(operation, &body), "unreadable", "{operation}");
    }
}
