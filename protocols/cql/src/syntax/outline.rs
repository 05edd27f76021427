//! A statement's text apart from its literals: what statements that parse alike have in common.

use std::borrow::Cow;

use super::lexer::{Kind, Lexer};
use super::{LiteralKind, SyntaxError};

/// The outline of the last text read. Its buffers are reused, so reading allocates nothing.
#[derive(Debug, Default)]
pub struct Outline {
    /// The text with one byte in place of each literal. Equal keys mean equal tokens.
    pub key: Vec<u8>,
    pub literals: Vec<Literal>,
}

/// A literal, as a range of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Literal {
    pub kind: LiteralKind,
    start: usize,
    end: usize,
}

impl Outline {
    /// Appends the text's outline to `key` and lists its literals.
    pub fn read(&mut self, text: &[u8]) -> Result<(), SyntaxError> {
        self.literals.clear();
        let mut lexer = Lexer::new(text);
        // Neighbouring tokens are copied together, as one run.
        let mut run = 0..0;
        loop {
            let token = lexer.next_token()?;
            // A longer gap may be a comment, which often holds a trace id.
            let adjoins = token.start - run.end <= 1;
            match token.kind {
                Kind::Word | Kind::QuotedName | Kind::Symbol if adjoins => run.end = token.end,
                Kind::Word | Kind::QuotedName | Kind::Symbol => {
                    self.key.extend_from_slice(&text[run]);
                    self.key.push(b' ');
                    run = token.start..token.end;
                }
                Kind::Literal(kind) => {
                    self.key.extend_from_slice(&text[run]);
                    // Outside quotes the lexer accepts no such control character.
                    self.key.push(kind as u8);
                    self.literals.push(Literal {
                        kind,
                        start: token.start,
                        end: token.end,
                    });
                    run = token.end..token.end;
                }
                Kind::End => {
                    self.key.extend_from_slice(&text[run]);
                    return Ok(());
                }
            }
        }
    }
}

impl Literal {
    /// Its text; for a string, its content.
    pub fn content<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        match &text[self.start..self.end] {
            [b'$', b'$', content @ .., b'$', b'$'] => content.into(),
            [b'\'', content @ .., b'\''] if content.contains(&b'\'') => {
                String::from_utf8_lossy(content)
                    .replace("''", "'")
                    .into_bytes()
                    .into()
            }
            [b'\'', content @ .., b'\''] => content.into(),
            plain => plain.into(),
        }
    }
}
