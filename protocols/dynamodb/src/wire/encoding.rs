//! Compressed bodies. DynamoDB takes gzip requests, so a gateway that skipped them could be bypassed.

use std::borrow::Cow;
use std::io::Read;

use flate2::read::MultiGzDecoder;

use super::head::Head;
use crate::error::{Error, Result};

/// The body as JSON text, which may not be longer than `limit`.
pub fn decode<'a, Line>(
    head: &Head<'_, Line>,
    body: &'a [u8],
    limit: usize,
) -> Result<Cow<'a, [u8]>> {
    match head.single("content-encoding") {
        Ok(None) => Ok(Cow::Borrowed(body)),
        Ok(Some(it)) if it.eq_ignore_ascii_case(b"identity") => Ok(Cow::Borrowed(body)),
        Ok(Some(it)) if it.eq_ignore_ascii_case(b"gzip") => inflate(body, limit).map(Cow::Owned),
        _ => Err(Error::ContentEncoding),
    }
}

fn inflate(body: &[u8], limit: usize) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    let mut decoder = MultiGzDecoder::new(body).take(limit as u64 + 1);
    decoder.read_to_end(&mut text).map_err(|_| Error::Gzip)?;
    if text.len() > limit {
        Err(Error::Inflated(limit))
    } else {
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use flate2::{Compression, read::GzEncoder};

    use super::*;
    use crate::testing::with_head;

    fn gzip(text: &[u8]) -> Vec<u8> {
        let mut compressed = Vec::new();
        GzEncoder::new(text, Compression::fast())
            .read_to_end(&mut compressed)
            .unwrap();
        compressed
    }

    fn decoded(encoding: &str, body: &[u8]) -> Result<Vec<u8>> {
        let text = format!("POST / HTTP/1.1\r\nContent-Encoding: {encoding}\r\n\r\n");
        with_head(text, |head| decode(head, body, 100).map(Cow::into_owned))
    }

    #[test]
    fn every_member_of_a_gzip_stream_is_read() {
        assert_eq!(
            decoded("GZIP", &[gzip(b"a"), gzip(b"b")].concat()).unwrap(),
            b"ab"
        );
    }

    #[test]
    fn bombs_damage_and_other_encodings_are_refused() {
        assert_eq!(decoded("gzip", &gzip(&[0; 101])), Err(Error::Inflated(100)));
        assert_eq!(decoded("gzip", b"{}"), Err(Error::Gzip));
        assert_eq!(
            decoded("gzip, gzip", &gzip(b"{}")),
            Err(Error::ContentEncoding)
        );
    }
}
