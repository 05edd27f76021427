//! Re-signing: the caller's signature is verified, and only then replaced by the gateway's.

mod authorization;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_sigv4::SigningOutput;
use aws_sigv4::http_request::{
    self, SignableBody, SignableRequest, SigningInstructions, SigningSettings,
};
use aws_sigv4::sign::v4;
use http::header::{AUTHORIZATION, HOST};
use http::request;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use subtle::ConstantTimeEq;

pub(crate) use authorization::Authorization;

use crate::denial::Refusal;

/// How far a signature's time may be from the gateway's. It bounds the replay of a request.
const CLOCK_WINDOW: Duration = Duration::from_secs(300);

/// The caller's headers that go on under the gateway's signature. Any other could ask DynamoDB
/// for something that was not judged.
const KEPT_HEADERS: [&str; 7] = [
    "amz-sdk-invocation-id",
    "amz-sdk-request",
    "content-type",
    "user-agent",
    "x-amz-target",
    "x-amz-user-agent",
    "x-amzn-trace-id",
];

/// The keys that applications sign with, which only the gateway knows.
pub struct Verifier {
    region: String,
    keys: HashMap<String, Credentials>,
}

/// Proof that a request's signature was checked. Signing needs one.
pub struct Verified<'a> {
    region: &'a str,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unverified {
    #[error("the request has no Signature Version 4 in its Authorization and X-Amz-Date headers")]
    Unsigned,
    #[error("the access key is not one of the gateway's")]
    UnknownKey,
    #[error("the signature must cover the Host and X-Amz-Target headers")]
    Uncovered,
    #[error("the request is signed for another region than the gateway's")]
    Region,
    #[error("the signature is more than 5 minutes from the gateway's clock")]
    Expired,
    #[error("the signature does not match. Check the secret access key")]
    Mismatch,
}

impl Verifier {
    /// `keys` are pairs of an access key id and its secret.
    pub fn new(region: String, keys: impl IntoIterator<Item = (String, String)>) -> Self {
        let credentials = |(id, secret): (String, String)| {
            (
                id.clone(),
                Credentials::new(id, secret, None, None, "shapegate"),
            )
        };
        Self {
            region,
            keys: keys.into_iter().map(credentials).collect(),
        }
    }

    /// Checks the signature against the body as it came, whatever hash a header claims for it.
    pub fn verify(
        &self,
        head: &request::Parts,
        body: &[u8],
        now: SystemTime,
    ) -> Result<Verified<'_>, Unverified> {
        let claim = head
            .headers
            .get(AUTHORIZATION)
            .and_then(Authorization::parse);
        let (claim, time) = claim.zip(signing_time(head)).ok_or(Unverified::Unsigned)?;
        let key = self.keys.get(claim.key_id).ok_or(Unverified::UnknownKey)?;
        if !(claim.signs("host") && claim.signs("x-amz-target") && head.headers.contains_key(HOST))
        {
            return Err(Unverified::Uncovered);
        }
        if claim.region != self.region {
            return Err(Unverified::Region);
        }
        if now
            .duration_since(time)
            .unwrap_or_else(|ahead| ahead.duration())
            > CLOCK_WINDOW
        {
            return Err(Unverified::Expired);
        }
        let expected = sign(
            head,
            |name| claim.signs(name),
            body,
            key,
            &self.region,
            time,
        );
        expected
            .filter(|expected| {
                expected
                    .signature()
                    .as_bytes()
                    .ct_eq(claim.signature.as_bytes())
                    .into()
            })
            .map(|_| Verified {
                region: &self.region,
            })
            .ok_or(Unverified::Mismatch)
    }
}

impl Verified<'_> {
    /// Addresses the request to `host` and signs it, with an uncompressed `body`, as the gateway.
    /// Gives `None` if the headers or credentials cannot be signed.
    pub fn sign(
        self,
        head: &mut request::Parts,
        host: &str,
        body: &[u8],
        credentials: &Credentials,
        now: SystemTime,
    ) -> Option<()> {
        let kept = head
            .headers
            .iter()
            .filter(|(name, _)| KEPT_HEADERS.contains(&name.as_str()));
        head.headers = kept
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        head.headers.insert(HOST, host.try_into().ok()?);
        let signed = |name: &str| matches!(name, "content-type" | "host" | "x-amz-target");
        let signature = sign(head, signed, body, credentials, self.region, now)?;
        for (name, value) in signature.output().headers() {
            head.headers.insert(
                http::HeaderName::try_from(name).ok()?,
                value.try_into().ok()?,
            );
        }
        Some(())
    }
}

impl Unverified {
    pub fn refusal(&self) -> Refusal {
        match self {
            Self::Unsigned => Refusal::MissingSignature,
            Self::UnknownKey => Refusal::UnknownKey,
            _ => Refusal::WrongSignature,
        }
    }
}

fn signing_time(head: &request::Parts) -> Option<SystemTime> {
    let time =
        DateTime::strptime("%Y%m%dT%H%M%SZ", head.headers.get("x-amz-date")?.as_bytes()).ok()?;
    TimeZone::UTC.to_timestamp(time).ok()?.try_into().ok()
}

fn sign(
    head: &request::Parts,
    is_signed: impl Fn(&str) -> bool,
    body: &[u8],
    credentials: &Credentials,
    region: &str,
    time: SystemTime,
) -> Option<SigningOutput<SigningInstructions>> {
    let signed = head
        .headers
        .iter()
        .filter(|(name, _)| is_signed(name.as_str()));
    let headers: Vec<_> = signed
        .map(|(name, value)| Some((name.as_str(), str::from_utf8(value.as_bytes()).ok()?)))
        .collect::<Option<_>>()?;
    let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
    let request = SignableRequest::new(
        head.method.as_str(),
        path,
        headers.into_iter(),
        SignableBody::Bytes(body),
    );
    let mut settings = SigningSettings::default();
    settings.excluded_headers = None;
    let identity = credentials.clone().into();
    let parameters = v4::SigningParams::builder()
        .identity(&identity)
        .region(region)
        .name("dynamodb")
        .time(time)
        .settings(settings);
    http_request::sign(request.ok()?, &parameters.build().ok()?.into()).ok()
}
