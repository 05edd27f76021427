//! JSON, read in place.
//!
//! `serde_json` does not serve here: it lets repeated keys through in the parts that it skips,
//! refuses the half surrogate pairs that JavaScript sends, and allocates for escapes.

mod cursor;
mod document;
mod edit;
mod quoted;
#[cfg(test)]
mod tests;

pub use cursor::{Cursor, quote_or_backslash};
pub use document::{Document, Json};
pub use edit::{with_member, without_member};
pub use quoted::Quoted;
