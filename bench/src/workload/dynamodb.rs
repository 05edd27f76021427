//! DynamoDB traffic, with the headers of an SDK and a real signature by a dummy key.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    SignableBody, SignableRequest, SigningInstructions, SigningSettings, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use serde_json::{Value, json};

use super::{Engine, Script, Twist, Workload, prose};
use crate::framing::Framing;

pub const KEY_ID: &str = "AKIDBENCHMARK";
pub const SECRET: &str = "only-for-tests";
pub const REGION: &str = "us-east-1";
const CUSTOMERS: usize = 10;

pub(super) fn workloads() -> Vec<Workload> {
    let get = |name| Workload::new(Engine::Dynamodb, name, get_items);
    let write = |name: &str, bytes: usize| {
        let name = format!("{name}BatchWriteItem, 25 items of {bytes} B");
        let draft = move |number| item("DRAFT#1", number, bytes);
        Workload::new(Engine::Dynamodb, name, move || {
            script([batch_write((0..25).map(draft))])
        })
    };
    let partiql = |size| {
        let name = format!("PartiQL, {size} attributes");
        Workload::new(Engine::Dynamodb, name, move || statements(size))
    };
    vec![
        get("GetItem").target(0.95),
        get("GetItem, 32 connections")
            .concurrency(32, 1)
            .target(1.1),
        Workload::new(Engine::Dynamodb, "Query, 100 items", queries).target(1.2),
        write("", 400),
        write("", 4000),
        partiql(5),
        partiql(50),
        get("re-signed GetItem").twist(Twist::ReSigned),
        write("re-signed ", 400).twist(Twist::ReSigned),
        write("re-signed ", 4000).twist(Twist::ReSigned),
    ]
}

pub(super) fn setup() -> Script {
    let definitions =
        ["PK", "SK"].map(|name| json!({ "AttributeName": name, "AttributeType": "S" }));
    let table = json!({
        "TableName": "bench",
        "BillingMode": "PAY_PER_REQUEST",
        "AttributeDefinitions": definitions,
        "KeySchema": [
            { "AttributeName": "PK", "KeyType": "HASH" },
            { "AttributeName": "SK", "KeyType": "RANGE" },
        ],
    });
    let orders = (0..4 * CUSTOMERS).map(|batch| {
        let numbers = (0..25).map(|at| batch % 4 * 25 + at);
        batch_write(numbers.map(|number| item(&customer(batch / 4), number, 200)))
    });
    script([request("CreateTable", &table)].into_iter().chain(orders))
}

fn customer(number: usize) -> String {
    format!("CUS#{}", number % CUSTOMERS)
}

fn order(number: usize) -> String {
    format!("ORD#{number:04}")
}

/// An item of about this many bytes.
pub fn item(partition: &str, number: usize, bytes: usize) -> Value {
    json!({
        "PK": { "S": partition },
        "SK": { "S": order(number) },
        "status": { "S": "shipped" },
        "total": { "N": format!("{number}.95") },
        "note": { "S": prose(number, bytes - 50) },
    })
}

fn get_items() -> Script {
    script((0..100).map(|number| {
        let key = json!({ "PK": { "S": customer(number) }, "SK": { "S": order(number) } });
        request("GetItem", &json!({ "TableName": "bench", "Key": key }))
    }))
}

fn queries() -> Script {
    script((0..CUSTOMERS).map(|number| {
        let query = json!({
            "TableName": "bench",
            "KeyConditionExpression": "PK = :customer AND begins_with(SK, :kind)",
            "ExpressionAttributeValues": { ":customer": { "S": customer(number) }, ":kind": { "S": "ORD#" } },
            "Limit": 100,
        });
        request("Query", &query)
    }))
}

fn statements(attributes: usize) -> Script {
    let others: String = (1..attributes).map(|at| format!(", field{at}")).collect();
    let statement = format!("SELECT note{others} FROM bench WHERE PK = ? AND SK = ?");
    script((0..100).map(|number| {
        let parameters = [customer(number), order(number)].map(|key| json!({ "S": key }));
        request(
            "ExecuteStatement",
            &json!({ "Statement": statement, "Parameters": parameters }),
        )
    }))
}

fn batch_write(items: impl Iterator<Item = Value>) -> Vec<u8> {
    let puts = Vec::from_iter(items.map(|item| json!({ "PutRequest": { "Item": item } })));
    request(
        "BatchWriteItem",
        &json!({ "RequestItems": { "bench": puts } }),
    )
}

fn script(requests: impl IntoIterator<Item = Vec<u8>>) -> Script {
    Script {
        framing: Framing::Http,
        opening: Vec::new(),
        requests: requests.into_iter().collect(),
    }
}

fn request(operation: &str, body: &Value) -> Vec<u8> {
    let (body, target) = (body.to_string(), format!("DynamoDB_20120810.{operation}"));
    let signed = [
        ("Host", "localhost"),
        ("X-Amz-Target", &target),
        ("Content-Type", "application/x-amz-json-1.0"),
    ];
    let unsigned = [
        ("Accept-Encoding", "identity"),
        (
            "User-Agent",
            "Boto3/1.45.11 md/Botocore#1.45.11 ua/2.1 os/linux lang/python#3.11",
        ),
        (
            "amz-sdk-invocation-id",
            "0b9e1c52-6f0d-4b7e-9a41-3d5c7e8f2a10",
        ),
        ("amz-sdk-request", "attempt=1"),
        ("Content-Length", &body.len().to_string()),
    ];
    let line = |(name, value): (&str, &str)| format!("{name}: {value}\r\n");
    let signature = signature(signed, &body).expect("these headers can be signed");
    let lines = signed
        .into_iter()
        .chain(signature.headers())
        .chain(unsigned)
        .map(line);
    format!("POST / HTTP/1.1\r\n{}\r\n{body}", String::from_iter(lines)).into_bytes()
}

fn signature(headers: [(&str, &str); 3], body: &str) -> anyhow::Result<SigningInstructions> {
    let identity = Credentials::new(KEY_ID, SECRET, None, None, "bench").into();
    let parameters = SigningParams::builder()
        .identity(&identity)
        .region(REGION)
        .name("dynamodb")
        .time(SystemTime::now())
        .settings(SigningSettings::default());
    let body = SignableBody::Bytes(body.as_bytes());
    let request = SignableRequest::new("POST", "/", headers.into_iter(), body)?;
    Ok(sign(request, &parameters.build()?.into())?.into_parts().0)
}
