//! What the commands' output has in common.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

/// In UTC, so that a laptop and a build agree on when an `allow` ends.
pub fn today() -> Date {
    Offset::UTC.to_datetime(Timestamp::now()).date()
}

/// "1 pattern", "2 patterns".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A part that is not nothing never shows as 0%.
pub fn percent(part: f64, whole: f64) -> String {
    match 100.0 * part / whole {
        _ if part == 0.0 => "0%".to_owned(),
        ..0.1 => "<0.1%".to_owned(),
        share => format!("{share:.1}%"),
    }
}
