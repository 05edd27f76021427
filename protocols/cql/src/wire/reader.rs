//! The one checked cursor through which a message's body is read.

use super::WireError;

#[derive(Clone, Copy, Debug, Default)]
pub struct Reader<'a> {
    rest: &'a [u8],
}

/// A bound value or a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    Bytes(&'a [u8]),
    Null,
    Unset,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes }
    }

    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// What was read since `earlier`, a copy of this reader.
    pub fn since(&self, earlier: Self) -> &'a [u8] {
        &earlier.rest[..earlier.rest.len() - self.rest.len()]
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], WireError> {
        self.rest.split_off(..length).ok_or(WireError::Truncated)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N], WireError> {
        let (array, rest) = self.rest.split_first_chunk().ok_or(WireError::Truncated)?;
        self.rest = rest;
        Ok(*array)
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8, WireError> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline]
    pub fn short(&mut self) -> Result<u16, WireError> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    pub fn int(&mut self) -> Result<i32, WireError> {
        self.array().map(i32::from_be_bytes)
    }

    /// An `[int]` that counts something.
    #[inline]
    pub fn count(&mut self) -> Result<usize, WireError> {
        usize::try_from(self.int()?).map_err(|_| WireError::Malformed("a negative length"))
    }

    #[inline]
    pub fn short_bytes(&mut self) -> Result<&'a [u8], WireError> {
        let length = self.short()?;
        self.take(length.into())
    }

    /// A `[long string]`, not yet known to be UTF-8.
    #[inline]
    pub fn long_bytes(&mut self) -> Result<&'a [u8], WireError> {
        let length = self.count()?;
        self.take(length)
    }

    pub fn string(&mut self) -> Result<&'a str, WireError> {
        str::from_utf8(self.short_bytes()?).map_err(|_| WireError::Malformed("invalid UTF-8"))
    }

    pub fn strings(&mut self) -> Result<Vec<&'a str>, WireError> {
        (0..self.short()?).map(|_| self.string()).collect()
    }

    #[inline]
    pub fn value(&mut self) -> Result<Value<'a>, WireError> {
        match self.int()? {
            -2 => Ok(Value::Unset),
            ..0 => Ok(Value::Null),
            length => self.take(length as usize).map(Value::Bytes),
        }
    }

    /// Passes over a `[bytes map]`, as a custom payload is.
    pub fn skip_bytes_map(&mut self) -> Result<(), WireError> {
        (0..self.short()?).try_for_each(|_| self.short_bytes().and(self.value()).map(drop))
    }
}

impl<'a> Value<'a> {
    pub fn bytes(self) -> Option<&'a [u8]> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            Self::Null | Self::Unset => None,
        }
    }
}
