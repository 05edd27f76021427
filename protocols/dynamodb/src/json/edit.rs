//! Changes to one member of an object that leave every other byte as it was.

use super::cursor::Cursor;
use crate::error::Result;

/// The object without its member called `name`.
pub fn without_member(object: &[u8], name: &str) -> Result<Vec<u8>> {
    Ok(around_member(object, name)?.concat())
}

/// The object with its member called `name` set to the string `value`. Neither is escaped.
pub fn with_member(object: &[u8], name: &str, value: &str) -> Result<Vec<u8>> {
    let [before, after] = around_member(object, name)?;
    // It goes last, so that the hash of all that is before it can be used again.
    let (after, end) = after.split_at(after.trim_ascii_end().len().saturating_sub(1));
    let is_empty = before.trim_ascii().len() + after.trim_ascii().len() == "{".len();
    let comma = if is_empty { "" } else { "," };
    let member = format!(r#"{comma}"{name}":"{value}""#);
    Ok([before, after, member.as_bytes(), end].concat())
}

/// What stands before a member, and after it. If there is none, all is after.
fn around_member<'a>(object: &'a [u8], name: &str) -> Result<[&'a [u8]; 2]> {
    let mut cursor = Cursor::new(object);
    cursor.peek();
    let mut end_of_last = cursor.position() + 1;
    let mut is_first = true;
    let mut cut = 0..0;
    cursor.object(|cursor, member| {
        cursor.skip()?;
        let end = cursor.position();
        if member.is(name) {
            // Any other member goes with the comma before it; the first, with the one after.
            let comma_after = is_first && cursor.peek() == Some(b',');
            cut = end_of_last..if comma_after {
                cursor.position() + 1
            } else {
                end
            };
        }
        (end_of_last, is_first) = (end, false);
        Ok(())
    })?;
    Ok([&object[..cut.start], &object[cut.end..]])
}
