//! What capacity costs.

use schemars::JsonSchema;
use serde::Deserialize;
use shapegate_policy::usage::{Capacity, Direction, Source};

/// Dollars for a million of each. The defaults are on-demand prices in us-east-1.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Prices {
    pub read_units: f64,
    pub write_units: f64,
    /// `GetRecords` calls.
    pub stream_reads: f64,
}

impl Default for Prices {
    fn default() -> Self {
        Self {
            read_units: 0.125,
            write_units: 0.625,
            stream_reads: 0.2,
        }
    }
}

const MILLION: f64 = 1e6;

impl Prices {
    pub fn are_valid(&self) -> bool {
        [self.read_units, self.write_units, self.stream_reads]
            .iter()
            .all(|price| price.is_finite() && *price >= 0.0)
    }

    pub(crate) fn capacity(&self, direction: Direction, source: Source, units: f64) -> Capacity {
        let price = match direction {
            Direction::Read => self.read_units,
            Direction::Write => self.write_units,
        };
        Capacity {
            direction,
            source,
            units,
            dollars: units * price / MILLION,
        }
    }

    /// Reading a stream costs money, but none of the table's capacity.
    pub(crate) fn stream_read(&self) -> Capacity {
        Capacity {
            dollars: self.stream_reads / MILLION,
            ..self.capacity(Direction::Read, Source::Estimated, 0.0)
        }
    }
}
