//! Just enough of an SDK for the demo to need none.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

/// dynoxide asks only that a signature is well formed.
const SIGNATURE: &str = "X-Amz-Date: 20270101T000000Z\r\nAuthorization: AWS4-HMAC-SHA256 \
    Credential=demo/20270101/us-east-1/dynamodb/aws4_request, SignedHeaders=host, Signature=0";

pub struct Client<'a>(pub &'a str);

impl Client<'_> {
    /// The reply, or the message of the error.
    pub fn call(&self, operation: &str, request: Value) -> Result<Value, String> {
        let response = self
            .post(operation, &request.to_string())
            .map_err(|error| error.to_string())?;
        let (head, body) = response.split_once("\r\n\r\n").ok_or("no HTTP answer")?;
        let reply: Value = serde_json::from_str(body).map_err(|error| error.to_string())?;
        match head.split(' ').nth(1) {
            Some("200") => Ok(reply),
            _ => Err(reply["Message"].as_str().unwrap_or(body).to_owned()),
        }
    }

    fn post(&self, operation: &str, body: &str) -> std::io::Result<String> {
        let request = format!(
            "POST / HTTP/1.0\r\nHost: {}\r\n{SIGNATURE}\r\nX-Amz-Target: DynamoDB_20120810.{operation}\r\n\
             Content-Type: application/x-amz-json-1.0\r\nContent-Length: {}\r\n\r\n{body}",
            self.0,
            body.len()
        );
        let mut stream = TcpStream::connect(self.0)?;
        stream.write_all(request.as_bytes())?;
        let mut response = String::new();
        stream.read_to_string(&mut response)?;
        Ok(response)
    }
}

/// An object of plain JSON values as DynamoDB's attribute values.
pub fn item(attributes: Value) -> Value {
    typed(&attributes)["M"].take()
}

fn typed(value: &Value) -> Value {
    match value {
        Value::Null => json!({ "NULL": true }),
        Value::Bool(flag) => json!({ "BOOL": flag }),
        Value::Number(number) => json!({ "N": number.to_string() }),
        Value::String(text) => json!({ "S": text }),
        Value::Array(list) => json!({ "L": Value::from_iter(list.iter().map(typed)) }),
        Value::Object(map) => {
            json!({ "M": Value::from_iter(map.iter().map(|(name, value)| (name, typed(value)))) })
        }
    }
}
