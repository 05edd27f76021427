use super::*;
use crate::testing::{head_of, with_head};

/// 2027-01-02 16:28:04 UTC, when botocore signed [`request`].
fn then() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_798_907_284)
}

fn request(more: &str) -> String {
    let authorization = "AWS4-HMAC-SHA256 Credential=app/20270102/us-east-1/dynamodb/aws4_request, \
        SignedHeaders=content-type;host;x-amz-date;x-amz-target, \
        Signature=715a2f177270039cc0ea917e7fca45a01e286327773e106f21de4d61e2b1cec6";
    let headers = format!(
        "Host: 127.0.0.1:8000\r\nX-Amz-Date: 20270102T162804Z\r\n\
        X-Amz-Security-Token: unsigned\r\nAuthorization: {authorization}\r\n{more}"
    );
    head_of("ListTables", &headers)
}

fn keys(region: &str, id: &str, secret: &str) -> Keys<'static> {
    Keys {
        verifier: Arc::new(Verifier::new(region.into(), [(id.into(), secret.into())])),
        credentials: Arc::new(Credentials::new("gateway", "its own", None, None, "test")),
        hosts: Box::leak(Box::new(
            ["tables.test", "streams.test", "search.test"].map(String::from),
        )),
        now: then(),
    }
}

fn right() -> Keys<'static> {
    keys("us-east-1", "app", "secret")
}

fn error(keys: Keys, request: impl AsRef<[u8]>, body: &[u8]) -> Option<Unverified> {
    with_head(request, |head| keys.verify(head, body).err())
}

#[test]
fn botocore_s_signature_holds_for_its_own_key_region_body_and_time() {
    let (within, beyond) = (CLOCK_WINDOW, CLOCK_WINDOW + Duration::from_secs(1));
    let at = |now| Keys { now, ..right() };
    for (keys, body, expected) in [
        (at(then() + within), "{}", None),
        (at(then() + beyond), "{}", Some(Unverified::Expired)),
        (at(then() - beyond), "{}", Some(Unverified::Expired)),
        (right(), "{ }", Some(Unverified::Mismatch)),
        (right(), "{]", Some(Unverified::Mismatch)),
        (
            keys("us-east-1", "app", "other"),
            "{}",
            Some(Unverified::Mismatch),
        ),
        (
            keys("us-east-1", "other", "secret"),
            "{}",
            Some(Unverified::UnknownKey),
        ),
        (
            keys("eu-west-2", "app", "secret"),
            "{}",
            Some(Unverified::Region),
        ),
    ] {
        assert_eq!(error(keys, request(""), body.as_bytes()), expected);
    }
}

#[test]
fn a_second_target_breaks_the_signature() {
    let twice = request("x-amz-target: DynamoDB_20120810.Scan\r\n");
    assert_eq!(error(right(), twice, b"{}"), Some(Unverified::Mismatch));
}

#[test]
fn a_re_signed_request_verifies_with_the_gateway_s_key_and_drops_the_caller_s_token() {
    for changed in [None, Some(r#"{"a":1}"#), Some("[]")] {
        let signed = with_head(request(""), |head| {
            let keys = right();
            let verified = keys.verify(head, b"{}").unwrap();
            verified.sign(Service::Streams, changed.map(str::as_bytes))
        });
        let signed = String::from_utf8(signed.unwrap()).unwrap();
        let (head, body) = signed.split_once("\r\n\r\n").unwrap();
        assert_eq!(body, changed.unwrap_or("{}"));
        assert_eq!(
            error(
                keys("us-east-1", "gateway", "its own"),
                &signed,
                body.as_bytes()
            ),
            None
        );
        assert!(head.contains("\r\nhost: streams.test\r\n"));
        assert!(!head.contains("127.0.0.1") && !head.contains("unsigned"));
    }
}
