//! Durations, sizes and shares as people write them: `5ms`, `400KB`, `10%`.

use std::borrow::Cow;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserialize, Deserializer};

/// A length of time. The unit is required: nobody knows whether a bare 5 is seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Time(pub Duration);

/// A count of bytes. As in the engines' own limits, a KB is 1,024 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub u64);

/// A part of a whole, from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share(pub f64);

const KIB: f64 = 1024.0;
const TIME_UNITS: &[(&str, f64)] = &[
    ("us", 1e-6),
    ("µs", 1e-6),
    ("ms", 1e-3),
    ("s", 1.0),
    ("m", 60.0),
    ("h", 3600.0),
];
const SIZE_UNITS: &[(&str, f64)] = &[
    ("", 1.0),
    ("b", 1.0),
    ("kb", KIB),
    ("kib", KIB),
    ("mb", KIB * KIB),
    ("mib", KIB * KIB),
    ("gb", KIB * KIB * KIB),
    ("gib", KIB * KIB * KIB),
];

fn read<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    units: &[(&str, f64)],
    expected: &str,
    convert: impl FnOnce(f64) -> Option<T>,
) -> Result<T, D::Error> {
    let text = match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::String(text) => text,
        other => other.to_string(),
    };
    let digits = text
        .find(|c: char| !c.is_ascii_digit() && c != '.')
        .unwrap_or(text.len());
    let (number, unit) = text.split_at(digits);
    let scale = units
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(unit.trim()));
    scale
        .and_then(|(_, scale)| convert(number.parse::<f64>().ok()? * scale))
        .ok_or_else(|| de::Error::custom(format!("`{text}` is not {expected}")))
}

macro_rules! quantity {
    ($name:ident, $units:expr, $expected:literal, $convert:expr) => {
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                read(deserializer, $units, $expected, $convert).map(Self)
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": ["string", "number"], "description": $expected })
            }
        }
    };
}

quantity!(
    Time,
    TIME_UNITS,
    "a time with a unit, such as 5ms or 30s",
    |seconds| {
        const YEAR: f64 = 365.0 * 86_400.0;
        (seconds <= YEAR).then(|| Duration::from_secs_f64(seconds))
    }
);
quantity!(
    Size,
    SIZE_UNITS,
    "a size, such as 4096, 400KB or 16MB",
    |bytes| Some(bytes as u64)
);
quantity!(
    Share,
    &[("", 1.0), ("%", 0.01)],
    "a share, such as 10% or 0.1",
    |share| { (share <= 1.0).then_some(share) }
);
