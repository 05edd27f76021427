//! The report for a terminal.

use std::io::{self, Write};

use shapegate_policy::learn::printable;

use super::Row;
use crate::words::percent;

/// One long name must not push every other line off the screen.
const WIDEST_COLUMN: usize = 128;

struct Column {
    /// The heading, and then one for each row.
    cells: Vec<String>,
    is_number: bool,
    width: usize,
}

pub(super) fn print(out: &mut impl Write, rows: &[Row]) -> io::Result<()> {
    if rows.is_empty() {
        return writeln!(out, "No request was recorded.");
    }
    let columns = columns(rows);
    for at in 0..=rows.len() {
        let cells = columns.iter().map(
            |Column {
                 cells,
                 is_number,
                 width,
             }| match is_number {
                true => format!("{:>width$}", cells[at]),
                false => format!("{:<width$}", cells[at]),
            },
        );
        writeln!(out, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
    }
    if rows.iter().any(|row| row.dollars.estimated > 0.0) {
        writeln!(out, "\n~ is estimated from sizes.")?;
    }
    rows.iter().try_for_each(|row| advice(out, row))
}

/// Those that have something to say.
fn columns(rows: &[Row]) -> Vec<Column> {
    let all_seconds: f64 = rows.iter().map(|row| row.seconds).sum();
    let has_engines = rows.iter().any(|row| row.engine != rows[0].engine);
    let column = |heading: &str, is_number, cell: &dyn Fn(&Row) -> Option<String>| {
        let cells = rows
            .iter()
            .map(|row| printable(&cell(row).unwrap_or_default()));
        let cells: Vec<_> = [heading.to_owned()].into_iter().chain(cells).collect();
        let widths = cells.iter().map(|cell| cell.chars().count());
        let width = widths.max().unwrap_or_default().min(WIDEST_COLUMN);
        let is_empty = cells[1..].iter().all(String::is_empty);
        (!is_empty).then_some(Column {
            cells,
            is_number,
            width,
        })
    };
    let columns = [
        column("PATTERN", false, &|row| Some(row.pattern.clone())),
        column("ENGINE", false, &|row| {
            has_engines.then(|| row.engine.clone())
        }),
        column("QUERY", false, &|row| row.query.clone()),
        column("REQUESTS", true, &|row| Some(row.requests.to_string())),
        column("TIME", true, &|row| Some(time(row.seconds))),
        column("SHARE", true, &|row| {
            Some(percent(row.seconds / all_seconds))
        }),
        column("P50", true, &|row| row.p50_seconds.map(time)),
        column("P99", true, &|row| row.p99_seconds.map(time)),
        column("ROWS", true, &|row| Some(row.rows.to_string())),
        column("EXAMINED", true, &examined),
        column("COST", true, &cost),
        column("VIOLATIONS", false, &|row| Some(violations(row))),
    ];
    columns.into_iter().flatten().collect()
}

fn advice(out: &mut impl Write, row: &Row) -> io::Result<()> {
    if row.scans.is_empty() && row.over_budget.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n{}", printable(&row.pattern))?;
    let query = row.query.as_deref().unwrap_or("It");
    for scan in &row.scans {
        writeln!(
            out,
            "  {}",
            printable(&format!("{query} {}. {}.", scan.problem, scan.fix))
        )?;
        if let Some(command) = &scan.command {
            writeln!(out, "    {}", printable(command))?;
        }
    }
    (row.over_budget.iter()).try_for_each(|breach| writeln!(out, "  Over budget: {breach}."))
}

fn time(seconds: f64) -> String {
    match seconds {
        ..0.01 => format!("{:.2}ms", seconds * 1e3),
        ..1.0 => format!("{:.1}ms", seconds * 1e3),
        _ => format!("{seconds:.2}s"),
    }
}

/// Documents per sampled request.
fn examined(row: &Row) -> Option<String> {
    let documents = row.examined.documents.checked_div(row.examined.samples);
    documents.map(|documents| documents.to_string())
}

fn cost(row: &Row) -> Option<String> {
    let about = if row.dollars.estimated > 0.0 { "~" } else { "" };
    (row.dollars.total() > 0.0).then(|| format!("{about}${:.8}", row.dollars.total()))
}

fn violations(row: &Row) -> String {
    let counts = (row.violations.iter()).map(|(rule, count)| format!("{rule} {count}"));
    counts.collect::<Vec<_>>().join(", ")
}
