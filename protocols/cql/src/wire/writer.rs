//! Builds the bodies of the few messages that the gateway writes itself.

use super::Value;

#[derive(Debug, Default)]
pub struct Writer(pub Vec<u8>);

impl Writer {
    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn short(&mut self, number: u16) -> &mut Self {
        self.raw(&number.to_be_bytes())
    }

    pub fn int(&mut self, number: i32) -> &mut Self {
        self.raw(&number.to_be_bytes())
    }

    pub fn short_bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.short(bytes.len() as u16).raw(bytes)
    }

    /// A `[string]`, cut to the length that one can have.
    pub fn string(&mut self, text: &str) -> &mut Self {
        self.short_bytes(&text.as_bytes()[..text.floor_char_boundary(u16::MAX.into())])
    }

    pub fn strings(&mut self, texts: &[&str]) -> &mut Self {
        texts
            .iter()
            .fold(self.short(texts.len() as u16), |writer, text| {
                writer.string(text)
            })
    }

    pub fn long_bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.int(bytes.len() as i32).raw(bytes)
    }

    pub fn value(&mut self, value: Value) -> &mut Self {
        match value {
            Value::Bytes(bytes) => self.long_bytes(bytes),
            Value::Null => self.int(-1),
            Value::Unset => self.int(-2),
        }
    }
}
