//! The one checked cursor through which all JSON is read, requests and replies alike.

use super::quoted::Quoted;
use crate::error::{Error, Result};

/// Items nest 32 levels, each of which is two in JSON, and a request adds a few of its own.
pub const MAX_DEPTH: usize = 100;

/// A position in a JSON text.
#[derive(Clone)]
pub struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
    depth: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            at: 0,
            depth: 0,
        }
    }

    pub fn position(&self) -> usize {
        self.at
    }

    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
        self.bytes.get(self.at..).unwrap_or_default()
    }

    /// Moves on to `rest`, which is an end of [`rest`](Self::rest).
    #[inline(always)]
    pub fn resume_at(&mut self, rest: &[u8]) {
        self.at = self.bytes.len() - rest.len();
    }

    /// The first byte of the next token.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.bytes.get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    /// Steps over `text` if it comes next, with no space before it.
    #[inline]
    fn eat<const N: usize>(&mut self, text: &[u8; N]) -> bool {
        let found = self.rest().first_chunk() == Some(text);
        if found {
            self.at += N;
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat_token(byte) {
            Ok(())
        } else {
            Err(self.malformed())
        }
    }

    /// Reads an object. `member` is given each name, and must read the value.
    #[inline]
    pub fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, Quoted<'a>) -> Result<()>,
    ) -> Result<()> {
        self.container(b'{', b'}', |cursor| {
            let name = cursor.name()?;
            member(cursor, name)
        })
    }

    /// Reads an array. `element` must read one value.
    #[inline]
    pub fn array(&mut self, element: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.container(b'[', b']', element)
    }

    /// Reads a member's name and its colon.
    #[inline(always)]
    pub fn name(&mut self) -> Result<Quoted<'a>> {
        let name = self.string()?;
        self.expect(b':').map(|()| name)
    }

    #[inline(always)]
    pub fn string(&mut self) -> Result<Quoted<'a>> {
        self.expect(b'"')?;
        let start = self.at;
        let mut escaped = false;
        loop {
            self.at += quote_or_backslash(self.rest()).ok_or(Error::Json(start))?;
            if self.eat(b"\"") {
                return Ok(Quoted::new(&self.bytes[start..self.at - 1], escaped));
            }
            escaped = true;
            self.at += 2;
        }
    }

    /// Reads a number, `true`, `false` or `null`.
    pub fn scalar(&mut self) -> Result<&'a [u8]> {
        self.peek();
        let start = self.at;
        if !(self.eat(b"true") || self.eat(b"false") || self.eat(b"null")) {
            self.eat(b"-");
            // A leading zero is octal to some parsers, so a digit after it is left to fail.
            if !self.eat(b"0") {
                self.digits()?;
            }
            if self.eat(b".") {
                self.digits()?;
            }
            if self.eat(b"e") || self.eat(b"E") {
                let _signed = self.eat(b"+") || self.eat(b"-");
                self.digits()?;
            }
        }
        Ok(&self.bytes[start..self.at])
    }

    /// Steps over a value of any kind.
    pub fn skip(&mut self) -> Result<()> {
        match self.peek() {
            Some(b'{') => self.object(|cursor, _| cursor.skip()),
            Some(b'[') => self.array(Self::skip),
            Some(b'"') => self.string().map(drop),
            _ => self.scalar().map(drop),
        }
    }

    pub fn finish(&mut self) -> Result<()> {
        self.peek().map_or(Ok(()), |_| Err(self.malformed()))
    }

    /// Reads what stands between two brackets. `entry` must stop before a comma or the last bracket.
    #[inline]
    pub fn container(
        &mut self,
        open: u8,
        close: u8,
        mut entry: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.expect(open)?;
        if self.eat_token(close) {
            return Ok(());
        }
        if self.depth == MAX_DEPTH {
            return Err(Error::TooDeep(MAX_DEPTH));
        }
        self.depth += 1;
        loop {
            entry(self)?;
            if !self.eat_token(b',') {
                self.depth -= 1;
                return self.expect(close);
            }
        }
    }

    #[inline(always)]
    fn eat_token(&mut self, byte: u8) -> bool {
        let found = self.bytes.get(self.at) == Some(&byte) || self.peek() == Some(byte);
        if found {
            self.at += 1;
        }
        found
    }

    fn digits(&mut self) -> Result<()> {
        let count = self
            .rest()
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        self.at += count;
        if count == 0 {
            Err(self.malformed())
        } else {
            Ok(())
        }
    }

    fn malformed(&self) -> Error {
        Error::Json(self.at)
    }
}

/// Most strings end within a few words, sooner than a call to `memchr2` pays for itself.
#[inline(always)]
pub fn quote_or_backslash(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    const INLINE_BYTES: usize = 24;
    // The lowest bit set marks the first byte of `word` that equals `byte`.
    let matches = |word: u64, byte: u8| {
        let zero_where_equal = word ^ (ONES * u64::from(byte));
        zero_where_equal.wrapping_sub(ONES) & !zero_where_equal & (ONES << 7)
    };
    let mut skipped = 0;
    if let Some(head) = bytes.first_chunk::<INLINE_BYTES>() {
        for word in head.as_chunks().0 {
            let word = u64::from_le_bytes(*word);
            let found = matches(word, b'"') | matches(word, b'\\');
            if found != 0 {
                return Some(skipped + found.trailing_zeros() as usize / 8);
            }
            skipped += 8;
        }
    }
    memchr::memchr2(b'"', b'\\', &bytes[skipped..]).map(|at| skipped + at)
}
