//! The `Authorization` header of Signature Version 4.

use crate::wire::RequestHead;

pub struct Authorization<'a> {
    pub key_id: &'a str,
    pub region: &'a str,
    pub signature: &'a str,
    signed_headers: &'a str,
}

impl<'a> Authorization<'a> {
    pub fn of(head: &RequestHead<'a>) -> Option<Self> {
        let fields = head
            .text("authorization")?
            .strip_prefix("AWS4-HMAC-SHA256 ")?;
        let field = |name| {
            fields
                .split(',')
                .find_map(|field| field.trim().strip_prefix(name))
        };
        // The scope's date and service need no reading: the signature covers them.
        let mut credential = field("Credential=")?.split('/');
        Some(Self {
            key_id: credential.next()?,
            region: credential.nth(1)?,
            signature: field("Signature=")?,
            signed_headers: field("SignedHeaders=")?,
        })
    }

    pub fn signs(&self, header: &str) -> bool {
        self.signed_headers
            .split(';')
            .any(|signed| signed.eq_ignore_ascii_case(header))
    }
}
