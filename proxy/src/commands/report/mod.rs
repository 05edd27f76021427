//! `shapegate report`.

mod table;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use serde::Serialize;
use shapegate_policy::report::{self, Summary};
use shapegate_policy::rules::over_budget::{self, Breach};
use shapegate_policy::usage::{BySource, Counts, ErrorClass, Examined};
use shapegate_policy::{Remedy, Rule};

use super::sources::Sources;
use crate::config;
use crate::engines::NOTATIONS;

#[derive(clap::Args)]
#[command(mut_arg("from", |from| from.required(true)))]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// Name the traffic by this map and hold it to its budgets [default: the recorded names].
    #[arg(long, env = "SHAPEGATE_MAP", value_name = "FILE")]
    map: Option<PathBuf>,
    /// What comes first.
    #[arg(long, env = "SHAPEGATE_SORT", value_enum, default_value_t)]
    sort: Order,
    /// Print JSON instead of a table.
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Order {
    #[default]
    Time,
    Cost,
    P99,
    Requests,
    Rows,
    Violations,
}

/// One pattern, as the JSON has it.
#[derive(Serialize)]
struct Row {
    pattern: String,
    engine: String,
    /// "find on shop.orders", where all its shapes agree on that.
    query: Option<String>,
    owner: Option<String>,
    requests: u64,
    denied: u64,
    would_deny: u64,
    seconds: f64,
    p50_seconds: Option<f64>,
    p99_seconds: Option<f64>,
    rows: u64,
    request_bytes: u64,
    reply_bytes: u64,
    read_units: BySource,
    write_units: BySource,
    dollars: BySource,
    examined: Examined,
    errors: Counts<ErrorClass>,
    violations: Counts<Rule>,
    over_budget: Vec<Breach>,
    scans: Vec<Remedy>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let policy = arguments.map.as_deref().map(config::read_map).transpose()?;
    let recording = arguments.sources.read()?;
    let summaries =
        report::by_pattern(&recording, &Arc::new(policy.unwrap_or_default()), NOTATIONS);
    let mut rows: Vec<_> = summaries.into_iter().map(Row::of).collect();
    rows.sort_by(|a, b| {
        b.weight(arguments.sort)
            .total_cmp(&a.weight(arguments.sort))
    });

    let mut out = BufWriter::new(io::stdout().lock());
    if arguments.json {
        #[derive(Serialize)]
        struct Report {
            patterns: Vec<Row>,
        }
        serde_json::to_writer_pretty(&mut out, &Report { patterns: rows })
            .map_err(io::Error::from)?;
        writeln!(out)?;
    } else {
        table::print(&mut out, &rows)?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

impl Row {
    fn of(summary: Summary<'_>) -> Self {
        let Summary { usage, pattern, .. } = summary;
        let shapes = summary
            .entries
            .iter()
            .filter_map(|entry| entry.shape.as_ref());
        let mut queries = shapes.map(ToString::to_string);
        let quantile = |share| usage.latency.quantile(share).map(|time| time.as_secs_f64());
        let budget = pattern.as_ref().map(|pattern| pattern.budget);
        Self {
            pattern: summary.label,
            engine: summary.engine.to_owned(),
            query: (queries.next()).filter(|first| queries.all(|query| query == *first)),
            owner: pattern.and_then(|pattern| pattern.owner.clone()),
            requests: usage.requests(),
            denied: usage.denied,
            would_deny: usage.would_deny,
            seconds: usage.latency.total().as_secs_f64(),
            p50_seconds: quantile(0.5),
            p99_seconds: quantile(0.99),
            rows: usage.rows,
            request_bytes: usage.request_bytes,
            reply_bytes: usage.reply_bytes,
            read_units: usage.read_units,
            write_units: usage.write_units,
            dollars: usage.dollars,
            examined: usage.examined,
            over_budget: over_budget::breaches(&budget.unwrap_or_default(), &usage),
            errors: usage.errors,
            violations: usage.violations,
            scans: summary.remedies,
        }
    }

    fn weight(&self, order: Order) -> f64 {
        match order {
            Order::Time => self.seconds,
            Order::Cost => self.dollars.total(),
            Order::P99 => self.p99_seconds.unwrap_or_default(),
            Order::Requests => self.requests as f64,
            Order::Rows => self.rows as f64,
            Order::Violations => self.violations.iter().map(|(_, count)| count as f64).sum(),
        }
    }
}
