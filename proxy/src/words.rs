//! What the commands' output and the status page have in common.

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

/// Never rounds to all or nothing, since "100% mapped" is what a roll-out waits for.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        100.0.. => "100%".into(),
        percent @ 0.1.. => format!("{}%", (percent.min(99.9) * 10.0).round() / 10.0),
        percent if percent > 0.0 => "<0.1%".into(),
        _ => "0%".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_all_and_nothing_are_shown_as_such() {
        let shown = [f64::NAN, 0.0, 0.0001, 0.3, 0.9996, 1.0].map(percent);
        assert_eq!(shown, ["0%", "0%", "<0.1%", "30%", "99.9%", "100%"]);
    }
}
