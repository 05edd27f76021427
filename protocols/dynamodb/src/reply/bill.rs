//! The capacity that each query of a request consumes.

use std::ops::Range;

use shapegate_policy::usage::{Direction, Source};

use crate::table::bare_name;

const READ_UNIT_BYTES: usize = 4096;
const WRITE_UNIT_BYTES: usize = 1024;

/// A line for each query, begun from the request and settled by the reply. It is used again.
#[derive(Default)]
pub struct Bill {
    pub(super) lines: Vec<Line>,
    /// The names of the lines' tables, one after another.
    tables: String,
}

pub(super) struct Line {
    table: Range<usize>,
    direction: Direction,
    /// Units for each started block of bytes.
    rate: f64,
    pub bytes: usize,
    /// Whether it changes an item, if it succeeds.
    pub changes: bool,
    /// False once the reply shows that DynamoDB did not do the work.
    pub served: bool,
    measured: Option<f64>,
}

impl Bill {
    pub fn clear(&mut self) {
        self.lines.clear();
        self.tables.clear();
    }

    pub fn read(&mut self, table: &str, rate: f64) {
        self.add(table, Direction::Read, rate, 0, false);
    }

    /// `bytes` is the least that the item's size can be, going by the request.
    pub fn write(&mut self, table: &str, rate: f64, bytes: usize, changes: bool) {
        self.add(table, Direction::Write, rate, bytes, changes);
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// The position of each query that was served, with the units that it consumed.
    pub fn charges(&self) -> impl Iterator<Item = (usize, Direction, Source, f64)> {
        let served = self
            .lines
            .iter()
            .enumerate()
            .filter(|(_, line)| line.served);
        served.map(|(query, line)| match line.measured {
            Some(units) => (query, line.direction, Source::Measured, units),
            None => (query, line.direction, Source::Estimated, line.estimate()),
        })
    }

    /// The lines for a table, as a reply names it, that still count as served.
    pub(super) fn lines_of<'b>(
        &'b mut self,
        table: &'b str,
    ) -> impl DoubleEndedIterator<Item = &'b mut Line> {
        let (tables, table) = (&self.tables, bare_name(table));
        self.lines
            .iter_mut()
            .filter(move |line| line.served && tables[line.table.clone()] == *table)
    }

    /// DynamoDB reports units by table. They are shared among its lines as their estimates are.
    pub(super) fn measure(&mut self, table: &str, units: f64) {
        let estimated: f64 = self.lines_of(table).map(|line| line.estimate()).sum();
        for line in self.lines_of(table) {
            *line.measured.get_or_insert(0.0) += units * line.estimate() / estimated;
        }
    }

    fn add(&mut self, table: &str, direction: Direction, rate: f64, bytes: usize, changes: bool) {
        let start = self.tables.len();
        self.tables.push_str(bare_name(table));
        self.lines.push(Line {
            table: start..self.tables.len(),
            direction,
            rate,
            bytes,
            changes,
            served: true,
            measured: None,
        });
    }
}

impl Line {
    /// Even a miss costs one block.
    fn estimate(&self) -> f64 {
        let block = match self.direction {
            Direction::Read => READ_UNIT_BYTES,
            Direction::Write => WRITE_UNIT_BYTES,
        };
        self.bytes.div_ceil(block).max(1) as f64 * self.rate
    }
}
