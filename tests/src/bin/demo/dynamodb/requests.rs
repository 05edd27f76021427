//! The shop's requests, each as an operation and its parameters.

use serde_json::{Value, json};

use super::client::item;

pub type Request = (&'static str, Value);

pub const CUSTOMERS: usize = 20;
pub const PRODUCTS: usize = 60;

pub fn create_table(name: &str) -> Request {
    let key = |partition, sort| json!([{ "AttributeName": partition, "KeyType": "HASH" }, { "AttributeName": sort, "KeyType": "RANGE" }]);
    let text = |name| json!({ "AttributeName": name, "AttributeType": "S" });
    let index = json!({ "IndexName": "GSI1", "KeySchema": key("GSI1PK", "GSI1SK"), "Projection": { "ProjectionType": "ALL" } });
    (
        "CreateTable",
        json!({
            "TableName": name,
            "BillingMode": "PAY_PER_REQUEST",
            "AttributeDefinitions": (["PK", "SK", "GSI1PK", "GSI1SK"].map(text)),
            "KeySchema": key("PK", "SK"),
            "GlobalSecondaryIndexes": [index],
        }),
    )
}

pub fn sign_up(n: usize) -> Request {
    let profile = json!({
        "PK": customer(n), "SK": "PROFILE", "GSI1PK": email(n), "GSI1SK": "PROFILE", "passwordHash": "hash",
    });
    (
        "PutItem",
        json!({ "TableName": "shop", "Item": item(profile), "ConditionExpression": "attribute_not_exists(PK)" }),
    )
}

/// An honest login compares with `=`.
pub fn login(n: usize, comparison: &str, hash: &str) -> Request {
    (
        "Query",
        json!({
            "TableName": "shop",
            "IndexName": "GSI1",
            "KeyConditionExpression": "GSI1PK = :email",
            "FilterExpression": format!("passwordHash {comparison} :hash"),
            "ExpressionAttributeValues": item(json!({ ":email": email(n), ":hash": hash })),
        }),
    )
}

pub fn profile(n: usize) -> Request {
    (
        "GetItem",
        json!({ "TableName": "shop", "Key": key(&customer(n), "PROFILE") }),
    )
}

pub fn add_product(n: usize, description_bytes: usize) -> Request {
    let details = json!({
        "PK": product(n), "SK": "DETAILS", "stock": 100, "description": "x".repeat(description_bytes),
    });
    (
        "PutItem",
        json!({ "TableName": "shop", "Item": item(details) }),
    )
}

pub fn product_page(n: usize) -> Request {
    (
        "GetItem",
        json!({ "TableName": "shop", "Key": key(&product(n), "DETAILS") }),
    )
}

pub fn open_orders() -> Request {
    (
        "Query",
        json!({
            "TableName": "shop",
            "IndexName": "GSI1",
            "KeyConditionExpression": "GSI1PK = :status",
            "ExpressionAttributeValues": item(json!({ ":status": "STATUS#open" })),
        }),
    )
}

pub fn products(count: usize) -> Request {
    let keys = Value::from_iter((0..count).map(|n| key(&product(n), "DETAILS")));
    (
        "BatchGetItem",
        json!({ "RequestItems": { "shop": { "Keys": keys } } }),
    )
}

pub fn checkout(n: usize) -> Request {
    let order = json!({
        "PK": customer(n), "SK": order(n), "GSI1PK": "STATUS#open", "GSI1SK": "2027-01-01",
        "price": 20 + n % 80, "address": "x".repeat(500), "history": [],
    });
    let take_stock = json!({
        "TableName": "shop",
        "Key": key(&product(n), "DETAILS"),
        "UpdateExpression": "SET stock = stock - :one",
        "ConditionExpression": "stock >= :one",
        "ExpressionAttributeValues": item(json!({ ":one": 1 })),
    });
    let put = json!({ "TableName": "shop", "Item": item(order) });
    (
        "TransactWriteItems",
        json!({ "TransactItems": [{ "Put": put }, { "Update": take_stock }] }),
    )
}

pub fn receipt(n: usize, consistent: bool) -> Request {
    (
        "GetItem",
        json!({ "TableName": "shop", "Key": key(&customer(n), &order(n)), "ConsistentRead": consistent }),
    )
}

pub fn orders(n: usize) -> Request {
    (
        "Query",
        json!({
            "TableName": "shop",
            "KeyConditionExpression": "PK = :customer AND begins_with(SK, :order)",
            "ExpressionAttributeValues": item(json!({ ":customer": customer(n), ":order": "ORD#" })),
        }),
    )
}

pub fn update_order(n: usize, expression: &str, value: Value) -> Request {
    (
        "UpdateItem",
        json!({
            "TableName": "shop",
            "Key": key(&customer(n), &order(n)),
            "UpdateExpression": expression,
            "ExpressionAttributeValues": item(json!({ ":value": value })),
        }),
    )
}

/// Builds its statement from text, as no application should.
pub fn order_for_support(order: &str) -> Request {
    let statement = format!("SELECT * FROM shop WHERE PK = 'CUS#0' AND SK = '{order}'");
    ("ExecuteStatement", json!({ "Statement": statement }))
}

pub fn scan(table: &str, filter: &str, value: &str) -> Request {
    (
        "Scan",
        json!({
            "TableName": table,
            "FilterExpression": filter,
            "ExpressionAttributeValues": item(json!({ ":value": value })),
        }),
    )
}

fn key(partition: &str, sort: &str) -> Value {
    item(json!({ "PK": partition, "SK": sort }))
}

fn customer(n: usize) -> String {
    format!("CUS#{}", n % CUSTOMERS)
}

fn email(n: usize) -> String {
    format!("EMAIL#customer{}@example.com", n % CUSTOMERS)
}

fn product(n: usize) -> String {
    format!("PRO#{}", n % PRODUCTS)
}

fn order(n: usize) -> String {
    format!("ORD#{n}")
}
