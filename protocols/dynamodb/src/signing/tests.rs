use http::HeaderValue;

use super::*;

/// 2027-01-02 16:28:04 UTC, when botocore signed [`request`].
fn then() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_798_907_284)
}

fn request() -> request::Parts {
    let authorization = "AWS4-HMAC-SHA256 Credential=app/20270102/us-east-1/dynamodb/aws4_request, \
        SignedHeaders=content-type;host;x-amz-date;x-amz-target, \
        Signature=715a2f177270039cc0ea917e7fca45a01e286327773e106f21de4d61e2b1cec6";
    let request = http::Request::post("/")
        .header("host", "127.0.0.1:8000")
        .header("content-type", "application/x-amz-json-1.0")
        .header("x-amz-target", "DynamoDB_20120810.ListTables")
        .header("x-amz-date", "20270102T162804Z")
        .header("x-amz-security-token", "unsigned")
        .header("authorization", authorization);
    request.body(()).unwrap().into_parts().0
}

fn verifier(region: &str, id: &str, secret: &str) -> Verifier {
    Verifier::new(region.into(), [(id.into(), secret.into())])
}

#[test]
fn botocore_s_signature_holds_for_its_own_key_region_body_and_time() {
    let error = |verifier: Verifier, body: &[u8], now| verifier.verify(&request(), body, now).err();
    let right = || verifier("us-east-1", "app", "secret");
    let (within, beyond) = (CLOCK_WINDOW, CLOCK_WINDOW + Duration::from_secs(1));
    assert_eq!(error(right(), b"{}", then() + within), None);
    assert_eq!(
        error(right(), b"{}", then() + beyond),
        Some(Unverified::Expired)
    );
    assert_eq!(
        error(right(), b"{}", then() - beyond),
        Some(Unverified::Expired)
    );
    assert_eq!(error(right(), b"{ }", then()), Some(Unverified::Mismatch));
    assert_eq!(
        error(verifier("us-east-1", "app", "other"), b"{}", then()),
        Some(Unverified::Mismatch)
    );
    assert_eq!(
        error(verifier("us-east-1", "other", "secret"), b"{}", then()),
        Some(Unverified::UnknownKey)
    );
    assert_eq!(
        error(verifier("eu-west-2", "app", "secret"), b"{}", then()),
        Some(Unverified::Region)
    );
}

#[test]
fn a_second_target_breaks_the_signature() {
    let mut head = request();
    head.headers.append(
        "x-amz-target",
        HeaderValue::from_static("DynamoDB_20120810.Scan"),
    );
    let verifier = verifier("us-east-1", "app", "secret");
    assert_eq!(
        verifier.verify(&head, b"{}", then()).err(),
        Some(Unverified::Mismatch)
    );
}

#[test]
fn a_re_signed_request_verifies_with_the_gateway_s_key_and_drops_the_caller_s_token() {
    let mut head = request();
    let callers = verifier("us-east-1", "app", "secret");
    let verified = callers.verify(&head, b"{}", then()).unwrap();
    let credentials = Credentials::new("gateway", "its own", None, None, "test");
    verified
        .sign(&mut head, "upstream.test", b"[]", &credentials, then())
        .unwrap();
    assert!(
        verifier("us-east-1", "gateway", "its own")
            .verify(&head, b"[]", then())
            .is_ok()
    );
    assert_eq!(head.headers[HOST], "upstream.test");
    assert!(!head.headers.contains_key("x-amz-security-token"));
}
