//! Tokens of expressions and of PartiQL.

use std::borrow::Cow;

use super::Dialect;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    /// A keyword or a bare name.
    Word(&'a str),
    /// `"name"`, with its quotes.
    QuotedName(&'a str),
    /// `'text'`, with its quotes.
    Text(&'a str),
    Number(&'a str),
    /// `#name`
    NamePlaceholder(&'a str),
    /// `:value`
    ValuePlaceholder(&'a str),
    /// `<type>`, in a pattern.
    Hole(&'a str),
    Symbol(&'a str),
    End,
}

pub struct Lexer<'a> {
    rest: &'a str,
    length: usize,
    dialect: Dialect,
    token_start: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str, dialect: Dialect) -> Self {
        Self {
            rest: source,
            length: source.len(),
            dialect,
            token_start: 0,
        }
    }

    pub fn next(&mut self) -> Result<Token<'a>> {
        self.skip_blanks()?;
        let bytes = self.rest.as_bytes();
        let word_end = |from: usize| {
            from + run(&bytes[from..], |byte| {
                byte.is_ascii_alphanumeric() || byte == b'_'
            })
        };
        let placeholders = self.dialect == Dialect::Expression;
        Ok(match bytes {
            [] => Token::End,
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => Token::Word(self.take(word_end(0))),
            [b'#', ..] if placeholders => Token::NamePlaceholder(self.take(word_end(1))),
            [b':', ..] if placeholders => Token::ValuePlaceholder(self.take(word_end(1))),
            [b'"', ..] => Token::QuotedName(self.quoted(b'"')?),
            [b'\'', ..] => Token::Text(self.quoted(b'\'')?),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                Token::Number(self.take(number_length(bytes)))
            }
            [b'<', ..] if let Some(length) = self.hole_length() => Token::Hole(self.take(length)),
            [b'<', b'>' | b'=', ..] | [b'>' | b'!', b'=', ..] => Token::Symbol(self.take(2)),
            [byte, ..] if b"()[]{},.:;*?+-=<>".contains(byte) => Token::Symbol(self.take(1)),
            _ => return Err(self.expected("a name, a value or an operator")),
        })
    }

    /// An error at the start of the last token.
    pub fn expected(&self, expected: &'static str) -> Error {
        Error::Syntax {
            expected,
            at: self.token_start,
        }
    }

    /// Comments that lexers end in different places are refused: they could hide an `OR`.
    fn skip_blanks(&mut self) -> Result<()> {
        loop {
            self.rest = self.rest.trim_ascii_start();
            self.token_start = self.length - self.rest.len();
            if let Some(comment) = self.rest.strip_prefix("--") {
                let (line, rest) = comment.split_once('\n').unwrap_or((comment, ""));
                if line
                    .trim_end_matches('\r')
                    .contains(['\r', '\u{85}', '\u{2028}', '\u{2029}'])
                {
                    return Err(self.expected("a comment that ends with a line feed"));
                }
                self.rest = rest;
            } else if let Some(comment) = self.rest.strip_prefix("/*") {
                let end = comment
                    .find("*/")
                    .filter(|&end| !comment[..=end].contains("/*"));
                self.rest = &comment
                    [end.ok_or(self.expected("a closed comment with none inside it"))? + 2..];
            } else {
                return Ok(());
            }
        }
    }

    /// A quote is escaped by doubling it. A backslash is an ordinary character.
    fn quoted(&mut self, quote: u8) -> Result<&'a str> {
        let bytes = self.rest.as_bytes();
        let mut end = 0;
        while bytes.get(end) == Some(&quote) {
            end += 2 + memchr::memchr(quote, &bytes[end + 1..])
                .ok_or(self.expected("a closing quote"))?;
        }
        Ok(self.take(end))
    }

    fn hole_length(&self) -> Option<usize> {
        if self.dialect != Dialect::Pattern {
            return None;
        }
        let (union, _) = self.rest[1..].split_once('>')?;
        let is_word = |name: &str| !name.is_empty() && name.chars().all(char::is_alphabetic);
        let mut names = union.split('|').map(str::trim);
        names.all(is_word).then_some(union.len() + 2)
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (token, rest) = self.rest.split_at(length);
        self.rest = rest;
        token
    }
}

/// The text of a [`Token::QuotedName`] or a [`Token::Text`].
pub fn unquote(token: &str) -> Cow<'_, str> {
    let (quote, inside) = token[..token.len() - 1].split_at(1);
    if inside.contains(quote) {
        inside.replace(&quote.repeat(2), quote).into()
    } else {
        inside.into()
    }
}

fn run(bytes: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    bytes.iter().take_while(|&&byte| belongs(byte)).count()
}

fn number_length(bytes: &[u8]) -> usize {
    let digits_end = |from: usize| from + run(&bytes[from..], |byte| byte.is_ascii_digit());
    let mut end = digits_end(0);
    if bytes.get(end) == Some(&b'.') {
        end = digits_end(end + 1);
    }
    match bytes[end..] {
        [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => {
            digits_end(end + 2)
        }
        _ => end,
    }
}
