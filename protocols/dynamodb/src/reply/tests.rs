use serde_json::{Value, json};
use shapegate_policy::usage::Source;

use super::*;
use crate::testing::describe;

/// The units of each query that was served, the rows, and the failure.
fn settle(
    operation: &str,
    request: Value,
    status: u16,
    reply: Value,
) -> (Vec<f64>, u64, Option<Failure>) {
    let (_, mut bill) = describe(&Default::default(), operation, &request);
    let body = reply.to_string();
    let Reply { rows, failure, .. } = Reply::read(status, body.as_bytes(), &mut bill);
    let expected = if reply.get("ConsumedCapacity").is_some() {
        Source::Measured
    } else {
        Source::Estimated
    };
    assert!(bill.charges().all(|(_, _, source, _)| source == expected));
    (
        bill.charges().map(|(.., units)| units).collect(),
        rows,
        failure,
    )
}

fn item(bytes: usize) -> Value {
    json!({"k": {"S": "x".repeat(bytes - 1)}})
}

#[test]
fn a_get_rounds_up_by_the_item_and_a_query_by_the_page() {
    let get = json!({"TableName": "t", "Key": item(2), "ConsistentRead": true});
    assert_eq!(
        settle("GetItem", get.clone(), 200, json!({"Item": item(4096)})),
        (vec![1.0], 1, None)
    );
    assert_eq!(
        settle("GetItem", get.clone(), 200, json!({"Item": item(4097)})),
        (vec![2.0], 1, None)
    );
    assert_eq!(settle("GetItem", get, 200, json!({})), (vec![1.0], 0, None));
    let page = |read: u32| json!({"Count": 4, "Items": vec![item(2048); 4], "ScannedCount": read});
    let scan = json!({"TableName": "t"});
    assert_eq!(
        settle("Scan", scan.clone(), 200, page(4)),
        (vec![1.0], 4, None)
    );
    assert_eq!(
        settle("Scan", scan.clone(), 200, page(40)),
        (vec![10.0], 4, None)
    );
    assert_eq!(
        settle("Scan", scan, 200, page(4_000_000)),
        (vec![128.0], 4, None)
    );
}

#[test]
fn what_a_batch_leaves_undone_is_a_throttle_and_costs_nothing() {
    let request =
        json!({"RequestItems": {"a": {"Keys": vec![item(2); 3]}, "b": {"Keys": [item(2)]}}});
    let reply = json!({"UnprocessedKeys": {"a": {"Keys": [item(2)]}}, "Responses": {"b": [item(9000)], "a": [item(5000)]}});
    assert_eq!(
        settle("BatchGetItem", request, 200, reply),
        (vec![1.0, 0.5, 1.5], 2, Some(Failure::Throttled))
    );
}

#[test]
fn measured_units_are_shared_among_the_members_of_their_table() {
    let put = |table: &str, bytes| json!({"Put": {"TableName": table, "Item": item(bytes)}});
    let request = json!({"TransactItems": [put("a", 10), put("arn:aws:dynamodb:r:1:table/b", 10), put("a", 3000)]});
    let reply = json!({"ConsumedCapacity": [
        {"TableName": "arn:aws:dynamodb:r:1:table/b", "CapacityUnits": 5.0, "Table": {"CapacityUnits": 2.0}},
        {"TableName": "a", "CapacityUnits": 16.0},
    ]});
    assert_eq!(
        settle("TransactWriteItems", request, 200, reply),
        (vec![4.0, 5.0, 12.0], 3, None)
    );
}

#[test]
fn of_all_errors_only_a_failed_condition_is_charged() {
    let fail = |status, reply| {
        settle(
            "PutItem",
            json!({"TableName": "t", "Item": item(1500)}),
            status,
            reply,
        )
    };
    let named =
        |name: &str| json!({"__type": format!("com.amazonaws.dynamodb.v20120810#{name}Exception")});
    assert_eq!(
        fail(400, named("ConditionalCheckFailed")),
        (vec![2.0], 0, Some(Failure::Condition))
    );
    assert_eq!(
        fail(400, named("ProvisionedThroughputExceeded")),
        (vec![], 0, Some(Failure::Throttled))
    );
    assert_eq!(
        fail(400, named("Validation")),
        (vec![], 0, Some(Failure::Other))
    );
    assert_eq!(
        fail(500, json!("not an object")),
        (vec![], 0, Some(Failure::Unavailable))
    );
    let mut cancelled = named("TransactionCanceled");
    cancelled["CancellationReasons"] = json!([{"Code": "None"}, {"Code": "ThrottlingError"}]);
    assert_eq!(fail(400, cancelled), (vec![], 0, Some(Failure::Throttled)));
}
