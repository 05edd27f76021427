//! JSON strings, unescaped only when someone needs their text.

use std::ops::Range;

/// What stands between the quotes of a JSON string.
#[derive(Clone, Copy)]
pub struct Quoted<'a> {
    pub raw: &'a [u8],
    pub escaped: bool,
}

/// A part of a string's text.
pub enum Piece {
    /// These bytes of [`Quoted::raw`], as they are.
    Plain(Range<usize>),
    Escape(char),
}

impl<'a> Quoted<'a> {
    pub fn new(raw: &'a [u8], escaped: bool) -> Self {
        Self { raw, escaped }
    }

    /// The length of the text in UTF-8.
    #[inline]
    pub fn len(self) -> usize {
        if self.escaped {
            self.unescaped_len()
        } else {
            self.raw.len()
        }
    }

    pub fn is(self, text: &str) -> bool {
        if !self.escaped {
            return self.raw == text.as_bytes();
        }
        let mut rest = Some(text.as_bytes());
        let valid = self.unescape(|piece| {
            rest = rest.and_then(|rest| match piece {
                Piece::Plain(range) => rest.strip_prefix(&self.raw[range]),
                Piece::Escape(char) => rest.strip_prefix(char.encode_utf8(&mut [0; 4]).as_bytes()),
            });
        });
        valid.is_some() && rest.is_some_and(<[u8]>::is_empty)
    }

    /// Hands the text to `piece`, part by part. Gives `None` for an escape that JSON lacks.
    pub fn unescape(self, mut piece: impl FnMut(Piece)) -> Option<()> {
        let mut at = 0;
        while let Some(plain) = memchr::memchr(b'\\', &self.raw[at..]) {
            piece(Piece::Plain(at..at + plain));
            let (char, length) = escape(&self.raw[at + plain..])?;
            piece(Piece::Escape(char));
            at += plain + length;
        }
        piece(Piece::Plain(at..self.raw.len()));
        Some(())
    }

    #[cold]
    fn unescaped_len(self) -> usize {
        let mut length = 0;
        self.unescape(|piece| match piece {
            Piece::Plain(range) => length += range.len(),
            Piece::Escape(char) => length += char.len_utf8(),
        });
        length
    }
}

/// The character that the escape at the start of `bytes` stands for, and the escape's length.
fn escape(bytes: &[u8]) -> Option<(char, usize)> {
    let char = match *bytes.get(1)? {
        byte @ (b'"' | b'\\' | b'/') => char::from(byte),
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        _ => {
            let next = std::iter::once_with(|| code_unit(bytes.get(6..)?)).flatten();
            let units = std::iter::once(code_unit(bytes)?).chain(next);
            // JavaScript sends half a surrogate pair for a string that was cut in an emoji.
            let char = char::decode_utf16(units)
                .next()?
                .unwrap_or(char::REPLACEMENT_CHARACTER);
            return Some((char, 6 * char.len_utf16()));
        }
    };
    Some((char, 2))
}

fn code_unit(bytes: &[u8]) -> Option<u16> {
    let digits = bytes.strip_prefix(b"\\u")?.first_chunk::<4>()?;
    digits.iter().try_fold(0, |unit, &digit| {
        Some(unit << 4 | char::from(digit).to_digit(16)? as u16)
    })
}
