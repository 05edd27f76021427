//! The size of an item as DynamoDB bills it, in one pass over its JSON.

use crate::error::{Error, Result};
use crate::json::{Cursor, Quoted, quote_or_backslash};

/// A list or a map costs this much, and one byte for each entry.
const CONTAINER_BYTES: usize = 3;

/// Reads the item at the cursor.
pub fn item(cursor: &mut Cursor) -> Result<usize> {
    attributes(cursor, 0)
}

fn attributes(cursor: &mut Cursor, bytes_per_entry: usize) -> Result<usize> {
    let mut size = 0;
    cursor.container(b'{', b'}', |cursor| {
        let mut rest = cursor.rest();
        while let Some((bytes, after)) = plain_attribute(rest) {
            size += bytes_per_entry + bytes;
            let [b',', next @ ..] = after else {
                cursor.resume_at(after);
                return Ok(());
            };
            rest = next;
        }
        cursor.resume_at(rest);
        size += bytes_per_entry + cursor.name()?.len() + value(cursor)?;
        Ok(())
    })?;
    Ok(size)
}

/// The size of the attribute that `text` starts with, and what follows it, if it is as nearly all
/// are: a string, a number or a boolean, with no space and no escape. Large replies spend their time here.
#[inline(always)]
fn plain_attribute(text: &[u8]) -> Option<(usize, &[u8])> {
    let up_to_quote = |text| <[u8]>::split_at_checked(text, quote_or_backslash(text)?);
    let (name, rest) = up_to_quote(text.strip_prefix(b"\"")?)?;
    let (size, rest) = if let Some(rest) = rest.strip_prefix(br#"":{"S":""#) {
        let (text, rest) = up_to_quote(rest)?;
        (text.len(), rest.strip_prefix(b"\"}")?)
    } else if let Some(rest) = rest.strip_prefix(br#"":{"N":""#) {
        let (digits, rest) = up_to_quote(rest)?;
        (number(digits), rest.strip_prefix(b"\"}")?)
    } else {
        let rest = rest.strip_prefix(br#"":{"BOOL":"#)?;
        (
            1,
            rest.strip_prefix(b"true}")
                .or(rest.strip_prefix(b"false}"))?,
        )
    };
    Some((name.len() + size, rest))
}

/// Reads the attribute value at the cursor, such as `{"S": "text"}`.
pub fn value(cursor: &mut Cursor) -> Result<usize> {
    let mut size = 0;
    cursor.object(|cursor, tag| {
        size += match tag.raw {
            // Some clients spell out the types that a value does not have.
            _ if cursor.peek() == Some(b'n') => cursor.skip().map(|()| 0)?,
            b"M" => CONTAINER_BYTES + attributes(cursor, 1)?,
            b"L" => CONTAINER_BYTES + sum(cursor, |cursor| Ok(1 + value(cursor)?))?,
            [scalar @ (b'S' | b'N' | b'B')] => text(*scalar, cursor.string()?),
            [scalar, b'S'] => sum(cursor, |cursor| Ok(text(*scalar, cursor.string()?)))?,
            // No client escapes a letter, except to pass for small.
            _ if tag.escaped => return Err(Error::Member("an attribute value's one type")),
            _ => cursor.skip().map(|()| 1)?,
        };
        Ok(())
    })?;
    Ok(size)
}

fn sum(cursor: &mut Cursor, element: impl Fn(&mut Cursor) -> Result<usize>) -> Result<usize> {
    let mut size = 0;
    cursor.array(|cursor| element(cursor).map(|element| size += element))?;
    Ok(size)
}

fn text(tag: u8, text: Quoted) -> usize {
    match tag {
        b'N' => number(text.raw),
        b'B' => {
            let padding = text
                .raw
                .iter()
                .rev()
                .take_while(|&&byte| byte == b'=')
                .count();
            text.len().saturating_sub(padding) * 3 / 4
        }
        _ => text.len(),
    }
}

/// One byte, one more for a minus, and one for each pair of significant digits. Digits pair up
/// separately on each side of the point.
#[inline]
pub fn number(text: &[u8]) -> usize {
    let (mut digits, mut significant, mut whole) = (0usize, 0usize, None);
    for byte in text {
        match byte {
            b'1'..=b'9' => (digits, significant) = (digits + 1, digits + 1),
            b'0' if digits > 0 => digits += 1,
            b'.' => whole = Some(digits),
            b'e' | b'E' => break,
            _ => {}
        }
    }
    let whole = whole.unwrap_or(digits).min(significant);
    let minus = significant > 0 && text.starts_with(b"-");
    1 + usize::from(minus) + whole.div_ceil(2) + (significant - whole).div_ceil(2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_cost_a_byte_for_two_significant_digits() {
        for (text, size) in [
            ("0", 1),
            ("-0", 1),
            ("42", 2),
            ("-42", 3),
            ("1000", 2),
            ("101", 3),
            ("1.5", 3),
            ("0.0050", 2),
            ("12e9", 2),
        ] {
            assert_eq!(number(text.as_bytes()), size, "{text}");
        }
    }

    #[test]
    fn each_type_has_its_size_with_or_without_spaces() {
        for (json, size) in [
            (r#"{"S":"é\u00e9\ud83d\ude00\n"}"#, 9),
            (r#"{"B":"AAECAw=="}"#, 4),
            (r#"{"BOOL":false}"#, 1),
            (r#"{"S":"ab","L":null}"#, 2),
            (r#"{"NULL":true}"#, 1),
            (r#"{"SS":["a","bc"]}"#, 3),
            (r#"{"NS":["1","123"]}"#, 5),
            (r#"{"L":[{"N":"1"},{"L":[]}]}"#, 10),
            (r#"{"M":{"ab":{"S":"c"}}}"#, 7),
        ] {
            let compact = format!(r#"{{"name":{json}}}"#);
            for text in [compact.replace(':', " : "), compact] {
                assert_eq!(
                    item(&mut Cursor::new(text.as_bytes())),
                    Ok(4 + size),
                    "{text}"
                );
            }
        }
    }

    #[test]
    fn an_escaped_type_cannot_hide_a_size() {
        assert!(value(&mut Cursor::new(br#"{"\u0053":"long"}"#)).is_err());
    }

    #[test]
    fn the_quick_path_agrees_with_the_general_one_wherever_a_string_ends() {
        let size_of = |text: String| item(&mut Cursor::new(text.as_bytes())).unwrap();
        for length in 0..40 {
            let text = "x".repeat(length);
            let attributes = serde_json::json!({
                &text: {"S": text}, "n": {"N": "-12.5"}, "quoted": {"S": format!("{text}\"}}")},
                "\"": {"BOOL": false}, "map": {"M": {"b": {"BOOL": true}, "s": {"S": ""}}},
            });
            assert_eq!(size_of(attributes.to_string()), 3 * length + 26);
            assert_eq!(size_of(format!("{attributes:#}")), 3 * length + 26);
        }
    }
}
