//! The results as a Markdown table, which lines up in a terminal too.

use shapegate_bench::statistics::median;

use crate::figures::Row;

const COLUMNS: [&str; 7] = [
    "CPU, µs",
    "x HAProxy",
    "target",
    "requests/s",
    "peak MiB",
    "p50 +µs",
    "p99 +µs",
];

pub fn print_head() {
    print_line("Workload", "Through", COLUMNS.map(str::to_owned));
    print_line("---", "---", COLUMNS.map(|_| "---:".to_owned()));
}

pub fn print_row(row: &Row) {
    let mut name = row.workload.name.as_str();
    for figures in &row.figures {
        let cell = |value: Option<f64>, digits: usize| {
            value.map_or_else(String::new, |it| format!("{it:.digits$}"))
        };
        let ratio = row.cpu_ratio(figures);
        let cells = [
            cell(ratio.map(|_| median(figures.cpu_micros.clone())), 2),
            cell(ratio, 2),
            cell(
                row.workload
                    .target
                    .filter(|_| figures.contender == "shapegate"),
                2,
            ),
            cell(Some(median(figures.per_second.clone())), 0),
            cell(figures.peak_mib, 1),
            cell(row.added_latency(figures, 0.5), 0),
            cell(row.added_latency(figures, 0.99), 0),
        ];
        print_line(std::mem::take(&mut name), &figures.contender, cells);
    }
}

fn print_line(workload: &str, contender: &str, cells: [String; 7]) {
    let cells = cells.iter().zip(COLUMNS);
    let cells = cells.map(|(cell, title)| format!(" {cell:>0$} |", title.chars().count()));
    println!(
        "| {workload:<52} | {contender:<12} |{}",
        String::from_iter(cells)
    );
}
