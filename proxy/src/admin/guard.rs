//! Who may read the admin pages.

use std::net::{IpAddr, SocketAddr};

use anyhow::ensure;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{AUTHORIZATION, HOST, HeaderName, HeaderValue, WWW_AUTHENTICATE};
use http::{Request, StatusCode};
use ring::hmac;
use ring::rand::SystemRandom;

use super::{Response, plain};
use crate::config::Address;

pub(super) struct Guard {
    is_on_loopback: bool,
    /// The token as a signature, so that comparing with it takes constant time.
    token: Option<(hmac::Key, hmac::Tag)>,
}

impl Guard {
    pub fn new(address: SocketAddr, token: Option<&str>) -> anyhow::Result<Self> {
        let token = token.map(|token| token.trim_start_matches('\u{feff}').trim());
        ensure!(token != Some(""), "the admin token is empty");
        let key = hmac::Key::generate(hmac::HMAC_SHA256, &SystemRandom::new())
            .map_err(|_| anyhow::anyhow!("this system gives no random numbers"))?;
        let token = token.map(|token| (key.clone(), hmac::sign(&key, token.as_bytes())));
        Ok(Self {
            is_on_loopback: address.ip().is_loopback(),
            token,
        })
    }

    pub fn refusal<B>(&self, request: &Request<B>) -> Option<Response> {
        let header = |name: HeaderName| {
            let value = request.headers().get(name);
            value.map(|value| value.to_str().unwrap_or_default())
        };
        // A web page can reach loopback under a name of its own, by rebinding DNS.
        if self.is_on_loopback && !header(HOST).is_none_or(is_loopback) {
            return Some(plain(
                StatusCode::FORBIDDEN,
                "ask for this page as localhost\n",
            ));
        }
        match &self.token {
            // Metrics hold labels and counts, and Prometheus must reach every replica.
            _ if request.uri().path() == "/metrics" => None,
            None if self.is_on_loopback => None,
            None => Some(plain(
                StatusCode::FORBIDDEN,
                "off loopback this page needs a token: set SHAPEGATE_ADMIN_TOKEN on the gateway\n",
            )),
            Some((key, tag)) => {
                let offered = header(AUTHORIZATION)
                    .and_then(offered_token)
                    .unwrap_or_default();
                hmac::verify(key, &offered, tag.as_ref())
                    .err()
                    .map(|_| challenge())
            }
        }
    }
}

fn is_loopback(host: &str) -> bool {
    Address::parse(host, 0).is_some_and(|Address { host, .. }| {
        host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    })
}

/// A bearer token, or the password that a browser asked for.
fn offered_token(authorization: &str) -> Option<Vec<u8>> {
    let (scheme, credentials) = authorization.split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("basic") {
        return scheme
            .eq_ignore_ascii_case("bearer")
            .then(|| credentials.trim().into());
    }
    let mut pair = BASE64_STANDARD.decode(credentials.trim()).ok()?;
    Some(pair.split_off(pair.iter().position(|&byte| byte == b':')? + 1))
}

fn challenge() -> Response {
    let mut response = plain(
        StatusCode::UNAUTHORIZED,
        "give the admin token, as a bearer token or as the password\n",
    );
    response.headers_mut().insert(
        WWW_AUTHENTICATE,
        HeaderValue::from_static("Basic realm=\"shapegate\""),
    );
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tests listen on loopback alone, so the other case is tried here.
    #[test]
    fn off_loopback_only_metrics_need_no_token() {
        let status = |token, path, authorization| {
            let guard = Guard::new(([0, 0, 0, 0], 9464).into(), token).unwrap();
            let request = Request::get(path)
                .header(HOST, "gateway.example")
                .header(AUTHORIZATION, authorization);
            let refusal = guard.refusal(&request.body(()).unwrap());
            refusal.map_or(200, |response| response.status().as_u16())
        };
        assert_eq!(status(None, "/metrics", ""), 200);
        assert_eq!(status(None, "/", "Bearer "), 403);
        assert_eq!(status(Some("secret"), "/", "Bearer other"), 401);
        assert_eq!(status(Some("secret"), "/", "Bearer secret"), 200);
    }
}
