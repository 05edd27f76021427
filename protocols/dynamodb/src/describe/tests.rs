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
    let body = json!({
        "TableName": "shop", "FilterExpression": format!("a IN ({}:v)", ":v,".repeat(400)),
        "ExpressionAttributeValues": {":v": {"S": "x".repeat(100_000)}},
    });
    assert_eq!(judged("Scan", &body), "unreadable");
}
