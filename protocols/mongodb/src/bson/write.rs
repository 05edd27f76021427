//! Builds the few documents that the gateway sends itself.

use serde_json::Value as Json;

use super::{ARRAY, BOOL, DOCUMENT, DOUBLE, Element, INT32, INT64, NULL, STRING};

/// Appends elements to one document.
pub(crate) struct Writer {
    bytes: Vec<u8>,
}

impl Writer {
    pub fn build(fill: impl FnOnce(&mut Self)) -> Vec<u8> {
        let mut writer = Self { bytes: Vec::new() };
        writer.enclose(fill);
        writer.bytes
    }

    pub fn copy(&mut self, element: Element<'_>) -> &mut Self {
        self.copy_as(element.key, element)
    }

    pub fn copy_all<'a>(&mut self, elements: impl IntoIterator<Item = Element<'a>>) -> &mut Self {
        elements.into_iter().fold(self, Self::copy)
    }

    pub fn copy_as(&mut self, key: impl AsRef<[u8]>, element: Element<'_>) -> &mut Self {
        self.raw(element.kind, key, element.bytes)
    }

    pub fn text(&mut self, key: impl AsRef<[u8]>, text: impl AsRef<[u8]>) -> &mut Self {
        let text = text.as_ref();
        self.raw(STRING, key, &(text.len() as i32 + 1).to_le_bytes());
        self.bytes.extend_from_slice(text);
        self.bytes.push(0);
        self
    }

    pub fn int(&mut self, key: impl AsRef<[u8]>, value: i32) -> &mut Self {
        self.raw(INT32, key, &value.to_le_bytes())
    }

    pub fn double(&mut self, key: impl AsRef<[u8]>, value: f64) -> &mut Self {
        self.raw(DOUBLE, key, &value.to_le_bytes())
    }

    pub fn bool(&mut self, key: impl AsRef<[u8]>, value: bool) -> &mut Self {
        self.raw(BOOL, key, &[value.into()])
    }

    pub fn document(&mut self, key: impl AsRef<[u8]>, fill: impl FnOnce(&mut Self)) -> &mut Self {
        self.raw(DOCUMENT, key, &[]).enclose(fill)
    }

    /// `item` is given the key to write each one under.
    pub fn array<T>(
        &mut self,
        key: impl AsRef<[u8]>,
        items: impl IntoIterator<Item = T>,
        mut item: impl FnMut(&mut Self, String, T),
    ) -> &mut Self {
        self.raw(ARRAY, key, &[]).enclose(|array| {
            items
                .into_iter()
                .enumerate()
                .for_each(|(at, each)| item(array, at.to_string(), each));
        })
    }

    pub fn json(&mut self, key: impl AsRef<[u8]>, value: &Json) -> &mut Self {
        match value {
            Json::Null => self.raw(NULL, key, &[]),
            Json::Bool(value) => self.bool(key, *value),
            Json::Number(number) => match number.as_i64() {
                Some(whole) => self.raw(INT64, key, &whole.to_le_bytes()),
                None => self.double(key, number.as_f64().unwrap_or_default()),
            },
            Json::String(text) => self.text(key, text),
            Json::Array(items) => {
                self.array(key, items, |array, key, item| _ = array.json(key, item))
            }
            Json::Object(entries) => self.document(key, |document| {
                entries
                    .iter()
                    .for_each(|(key, value)| _ = document.json(key, value));
            }),
        }
    }

    pub fn raw(&mut self, kind: u8, key: impl AsRef<[u8]>, value: &[u8]) -> &mut Self {
        self.bytes.push(kind);
        // A zero would end the key early, and make its rest a value.
        self.bytes
            .extend(key.as_ref().iter().filter(|&&byte| byte != 0));
        self.bytes.push(0);
        self.bytes.extend_from_slice(value);
        self
    }

    fn enclose(&mut self, fill: impl FnOnce(&mut Self)) -> &mut Self {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(&[0; 4]);
        fill(self);
        self.bytes.push(0);
        let length = (self.bytes.len() - start) as i32;
        self.bytes[start..start + 4].copy_from_slice(&length.to_le_bytes());
        self
    }
}
