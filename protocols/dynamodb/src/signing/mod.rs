//! Re-signing: the caller's signature is verified, and only then replaced by the gateway's.

mod authorization;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_sigv4::SigningOutput;
use aws_sigv4::http_request::{
    self, SignableBody, SignableRequest, SigningInstructions, SigningSettings,
};
use aws_sigv4::sign::v4;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use ring::digest::{Context, SHA256};
use subtle::ConstantTimeEq;

pub(crate) use authorization::Authorization;

use crate::denial::Refusal;
use crate::operation::Service;
use crate::wire::{RequestHead, TARGET, Writer, is_among};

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

/// All that re-signing one request takes.
pub struct Keys<'a> {
    pub verifier: Arc<Verifier>,
    /// The gateway's own.
    pub credentials: Arc<Credentials>,
    /// The `Host` of each of [`Service::ALL`].
    pub hosts: &'a [String; 3],
    pub now: SystemTime,
}

/// Proof that a request's signature was checked. Signing needs one.
pub(crate) struct Verified<'a> {
    keys: &'a Keys<'a>,
    head: &'a RequestHead<'a>,
    body: HashedBody<'a>,
}

/// A body with the hash of all but its closing brace, which is where the gateway adds to it.
struct HashedBody<'a> {
    bytes: &'a [u8],
    start: &'a [u8],
    of_start: Context,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Unverified {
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
}

impl Keys<'_> {
    /// Checks the signature against the body as it came, whatever hash a header claims for it.
    pub(crate) fn verify<'a>(
        &'a self,
        head: &'a RequestHead<'a>,
        body: &'a [u8],
    ) -> Result<Verified<'a>, Unverified> {
        let Verifier { region, keys } = &*self.verifier;
        let (claim, time) =
            (Authorization::of(head).zip(signing_time(head))).ok_or(Unverified::Unsigned)?;
        let key = keys.get(claim.key_id).ok_or(Unverified::UnknownKey)?;
        if !(claim.signs("host") && claim.signs(TARGET) && head.text("host").is_some()) {
            return Err(Unverified::Uncovered);
        }
        if claim.region != region {
            return Err(Unverified::Region);
        }
        let skew = self.now.duration_since(time);
        if skew.unwrap_or_else(|ahead| ahead.duration()) > CLOCK_WINDOW {
            return Err(Unverified::Expired);
        }
        let hashed = HashedBody::new(body);
        let signed = head.headers().filter(|(name, _)| claim.signs(name));
        let expected = sign(head, signed, hashed.hash_of(body), key, region, time);
        let expected = expected.ok_or(Unverified::Mismatch)?;
        let matches = (expected.signature().as_bytes()).ct_eq(claim.signature.as_bytes());
        if !bool::from(matches) {
            return Err(Unverified::Mismatch);
        }
        Ok(Verified {
            keys: self,
            head,
            body: hashed,
        })
    }
}

impl Verified<'_> {
    /// The request, addressed to `service` and signed as the gateway. A changed body is not
    /// compressed. Gives `None` if the headers or credentials cannot be signed.
    pub fn sign(self, service: Service, changed_body: Option<&[u8]>) -> Option<Vec<u8>> {
        let Self { keys, head, body } = self;
        let bytes = changed_body.unwrap_or(body.bytes);
        let kept = head
            .headers()
            .filter(|(name, _)| is_among(name, &KEPT_HEADERS));
        let headers = kept.chain([("host", keys.hosts[service as usize].as_bytes())]);
        let is_signed = |(name, _): &(&str, _)| is_among(name, &["content-type", "host", TARGET]);
        let (signed, hash) = (headers.clone().filter(is_signed), body.hash_of(bytes));
        let region = &keys.verifier.region;
        let signature = sign(head, signed, hash, &keys.credentials, region, keys.now)?;
        let writer = Writer::request(head).headers(headers);
        Some(writer.headers(signature.output().headers()).finish(bytes))
    }
}

impl<'a> HashedBody<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        let start = &bytes[..bytes.len().saturating_sub(1)];
        let mut of_start = Context::new(&SHA256);
        of_start.update(start);
        Self {
            bytes,
            start,
            of_start,
        }
    }

    /// In hex. It is quick for any body that starts as this one does.
    fn hash_of(&self, body: &[u8]) -> String {
        let (mut hash, rest) = match body.strip_prefix(self.start) {
            Some(rest) => (self.of_start.clone(), rest),
            None => (Context::new(&SHA256), body),
        };
        hash.update(rest);
        hex::encode(hash.finish())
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

fn signing_time(head: &RequestHead<'_>) -> Option<SystemTime> {
    let time = DateTime::strptime("%Y%m%dT%H%M%SZ", head.text("x-amz-date")?).ok()?;
    TimeZone::UTC.to_timestamp(time).ok()?.try_into().ok()
}

fn sign<'a>(
    head: &RequestHead<'_>,
    headers: impl Iterator<Item = (&'a str, &'a [u8])>,
    body_hash: String,
    credentials: &Credentials,
    region: &str,
    time: SystemTime,
) -> Option<SigningOutput<SigningInstructions>> {
    let headers: Vec<_> = headers
        .map(|(name, value)| Some((name, str::from_utf8(value).ok()?)))
        .collect::<Option<_>>()?;
    let request = SignableRequest::new(
        head.line.method,
        head.line.path,
        headers.into_iter(),
        SignableBody::Precomputed(body_hash),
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
