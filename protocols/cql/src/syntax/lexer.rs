//! Splits CQL text into tokens, ending every string and comment exactly where the server does.
//!
//! The server's lexer never backs up, so it refuses a few texts that this one splits, such as
//! `1ALLOW`. That is harmless: the server runs none of them.

use memchr::{memchr, memchr2, memmem};

use super::SyntaxError;
use super::literal::{self, LiteralKind};

/// Far more than a server parses in good time. It bounds the memory that a tree takes.
const MOST_TOKENS: usize = 2_000_000;

/// The tokens of a text, without its white space and comments.
#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
    tokens: usize,
}

/// A token, as a range of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A keyword or an unquoted name.
    Word,
    QuotedName,
    Literal(LiteralKind),
    Symbol,
    End,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            at: 0,
            tokens: 0,
        }
    }

    /// The next token, and [`Kind::End`] for ever after the last.
    #[inline]
    pub fn next_token(&mut self) -> Result<Token, SyntaxError> {
        self.tokens += 1;
        if self.tokens > MOST_TOKENS {
            return Err(SyntaxError::at(self.at, "at most two million tokens"));
        }
        loop {
            let start = self.at;
            let rest = &self.text[start..];
            let unterminated = |expected| SyntaxError::at(start, expected);
            let (kind, length) = match rest {
                [] => (Kind::End, 0),
                [b' ' | b'\t' | b'\n' | b'\r', ..] => {
                    self.at += 1;
                    continue;
                }
                [b'a'..=b'z' | b'A'..=b'Z', ..] => word(rest),
                [b'-', b'-', comment @ ..] | [b'/', b'/', comment @ ..] => {
                    let end = memchr2(b'\n', b'\r', comment);
                    self.at += 3 + end.ok_or(unterminated("a line break after this comment"))?;
                    continue;
                }
                [b'/', b'*', comment @ ..] => {
                    let end = memmem::find(comment, b"*/");
                    self.at += 4 + end.ok_or(unterminated("the end of this comment"))?;
                    continue;
                }
                [b'\'', ..] => {
                    let length = quoted(rest).ok_or(unterminated("the end of this string"))?;
                    (Kind::Literal(LiteralKind::String), length)
                }
                [b'$', b'$', string @ ..] => {
                    let end = memmem::find(string, b"$$");
                    let length = 4 + end.ok_or(unterminated("the end of this string"))?;
                    (Kind::Literal(LiteralKind::String), length)
                }
                [b'"', ..] => {
                    let length = quoted(rest).ok_or(unterminated("the end of this name"))?;
                    (Kind::QuotedName, length)
                }
                [b'<' | b'>' | b'!' | b'+' | b'-', b'=', ..] | [b'.', b'.', ..] => {
                    (Kind::Symbol, 2)
                }
                [b'0'..=b'9' | b'-', ..] => match literal::numeric(rest) {
                    Some((kind, length)) => (Kind::Literal(kind), length),
                    None => (Kind::Symbol, 1),
                },
                [first, ..] if is_symbol(*first) => (Kind::Symbol, 1),
                _ => return Err(SyntaxError::at(start, "a character that CQL knows")),
            };
            self.at += length;
            return Ok(Token {
                kind,
                start,
                end: self.at,
            });
        }
    }
}

fn is_symbol(byte: u8) -> bool {
    matches!(byte, b'('..=b'/' | b':'..=b'?' | b'[' | b']' | b'{' | b'}' | b'%')
}

/// A keyword or a name, unless a literal that starts with a letter is at least as long.
#[inline]
fn word(text: &[u8]) -> (Kind, usize) {
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    let length = text.iter().take_while(is_part).count();
    match literal::wordlike(text, length) {
        Some((kind, length)) => (Kind::Literal(kind), length),
        None => (Kind::Word, length),
    }
}

/// The length of a text in the quotes that it starts with. A doubled quote is the only escape.
fn quoted(text: &[u8]) -> Option<usize> {
    let quote = text[0];
    let mut end = 1;
    loop {
        end += memchr(quote, &text[end..])? + 1;
        if text.get(end) != Some(&quote) {
            return Some(end);
        }
        end += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str) -> Result<Vec<&str>, SyntaxError> {
        let mut lexer = Lexer::new(text.as_bytes());
        let mut tokens = Vec::new();
        loop {
            match lexer.next_token()? {
                Token {
                    kind: Kind::End, ..
                } => return Ok(tokens),
                token => tokens.push(&text[token.start..token.end]),
            }
        }
    }

    #[test]
    fn tokens_end_where_the_server_ends_them() {
        let uuid = "123e4567-e89b-12d3-a456-426614174000";
        let cases: &[(&str, &[&str])] = &[
            ("a -- x\rb // y\nc", &["a", "b", "c"]),
            ("a -- x\u{2028}y\nb", &["a", "b"]),
            ("a/**/b/***/c/*/ */d/* /* */e", &["a", "b", "c", "d", "e"]),
            (r"'a\' 'it''s'x", &[r"'a\'", "'it''s'", "x"]),
            ("$$$a$$$$$$x", &["$$$a$$", "$$$$", "x"]),
            (r#""a""b--'" """#, &[r#""a""b--'""#, r#""""#]),
            (
                "1LIMIT 1.5ALLOW 0xffAND",
                &["1", "LIMIT", "1.5", "ALLOW", "0xffA", "ND"],
            ),
            (&format!("{uuid}ALLOW"), &[uuid, "ALLOW"]),
            ("c-1 c--1\n-=", &["c", "-1", "c", "-="]),
            (
                "1. 1..2 1...2 1e-5",
                &["1.", "1", "..", "2", "1.", "..", "2", "1e-5"],
            ),
            ("1h30m 2mo3µs 1USING", &["1h30m", "2mo3µs", "1US", "ING"]),
            (
                "P1D -PT1H2S P0001-02-03T04:05:06x",
                &["P1D", "-PT1H2S", "P0001-02-03T04:05:06", "x"],
            ),
            ("P1Dx -P1Dx", &["P1Dx", "-P1D", "x"]),
            ("-NaNALLOW -infinity", &["-NaN", "ALLOW", "-infinity"]),
            ("a<=:b!=?", &["a", "<=", ":", "b", "!=", "?"]),
        ];
        for (text, tokens) in cases {
            assert_eq!(split(text).as_deref(), Ok(*tokens), "{text}");
        }
    }

    #[test]
    fn what_the_server_cannot_split_is_an_error() {
        let texts = [
            "a -- x",
            "/*/",
            "'a''",
            "$$a$$$",
            "\"a",
            "a\u{c}b",
            "\u{feff}a",
            "#",
            "_a",
            "!",
        ];
        for text in texts {
            assert!(split(text).is_err(), "{text}");
        }
    }
}
