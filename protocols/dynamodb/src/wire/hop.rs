//! What belongs to one connection and must not travel on.

use http::header::{AUTHORIZATION, CONTENT_LENGTH, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderName, Uri, Version, request};
use smallvec::SmallVec;

use crate::signing::Authorization;

/// Makes a request, whose body has been read whole, fit to send upstream. Whatever the caller
/// signed stays as it came, `Host` included.
pub fn prepare_request(head: &mut request::Parts) {
    head.version = Version::HTTP_11;
    // A client with an HTTP proxy setting sends a whole URL. Its host never picks the upstream.
    if head.uri.authority().is_some() {
        head.uri = head
            .uri
            .path_and_query()
            .cloned()
            .map(Uri::from)
            .unwrap_or_default();
    }
    strip_hop_headers(&mut head.headers);
}

pub fn strip_hop_headers(headers: &mut HeaderMap) {
    let unwanted: SmallVec<[HeaderName; 4]> = headers
        .keys()
        .filter(|name| is_hop_header(name) && !is_signed(headers, name))
        .cloned()
        .collect();
    for name in unwanted {
        // A length that came beside chunks says nothing about the body.
        if name == TRANSFER_ENCODING {
            headers.remove(CONTENT_LENGTH);
        }
        headers.remove(name);
    }
}

fn is_hop_header(name: &HeaderName) -> bool {
    matches!(
        name.as_str(),
        "connection"
            | "expect"
            | "keep-alive"
            | "proxy-authorization"
            | "proxy-connection"
            | "te"
            | "trailer"
            | "transfer-encoding"
            | "upgrade"
    )
}

fn is_signed(headers: &HeaderMap, name: &HeaderName) -> bool {
    let authorization = headers.get(AUTHORIZATION).and_then(Authorization::parse);
    authorization.is_some_and(|authorization| authorization.signs(name.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unsigned_hop_headers_and_the_url_s_host_go() {
        let authorization = "AWS4-HMAC-SHA256 Credential=a/b/c/d/aws4_request, SignedHeaders=expect;host, Signature=0";
        let request = http::Request::post("http://elsewhere.test/")
            .header("authorization", authorization)
            .header("host", "elsewhere.test")
            .header("expect", "100-continue")
            .header("proxy-authorization", "secret")
            .header("transfer-encoding", "chunked")
            .header("content-length", "1");
        let (mut head, ()) = request.body(()).unwrap().into_parts();
        prepare_request(&mut head);
        let mut names: Vec<_> = head.headers.keys().map(HeaderName::as_str).collect();
        names.sort_unstable();
        assert_eq!(names, ["authorization", "expect", "host"]);
        assert_eq!(head.uri.to_string(), "/");
    }
}
