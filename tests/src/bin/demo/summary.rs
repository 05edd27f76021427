//! Requests, p99, rows, cost and warnings per pattern, read from `/metrics` as Prometheus would.

use std::collections::BTreeMap;

#[derive(Default)]
struct Usage<'a> {
    requests: f64,
    denied: f64,
    rows: f64,
    dollars: f64,
    broken_rules: Vec<&'a str>,
    /// Upper bounds in seconds, ascending, each with the requests that were at least that quick.
    buckets: Vec<(f64, f64)>,
}

impl Usage<'_> {
    /// The bound of the bucket that holds the 99th percentile.
    fn p99(&self) -> Option<f64> {
        let (_, all) = self.buckets.last().filter(|(_, all)| *all > 0.0)?;
        let (bound, _) = self.buckets.iter().find(|(_, n)| *n >= all * 0.99)?;
        Some(*bound)
    }
}

pub fn print(metrics: &str) {
    let mut patterns = BTreeMap::<_, Usage>::new();
    for sample in metrics.lines().filter_map(Sample::parse) {
        let Some(key) = sample.label("engine").zip(sample.label("pattern")) else {
            continue;
        };
        let usage = patterns.entry(key).or_default();
        match sample.name {
            "shapegate_requests_total" => {
                usage.requests += sample.value;
                if sample.label("verdict") == Some("denied") {
                    usage.denied += sample.value;
                }
            }
            "shapegate_rows_total" => usage.rows += sample.value,
            "shapegate_cost_dollars_total" => usage.dollars += sample.value,
            "shapegate_violations_total" if sample.value > 0.0 => {
                usage.broken_rules.extend(sample.label("rule"));
            }
            "shapegate_request_duration_seconds_bucket" => {
                let bound = sample.label("le").and_then(|bound| bound.parse().ok());
                usage.buckets.extend(bound.zip(Some(sample.value)));
            }
            _ => {}
        }
    }
    patterns.retain(|(_, pattern), usage| usage.requests > 0.0 && *pattern != "system");

    println!(
        "\n  engine    pattern            requests  denied   rows  p99 under  est. $/million  broke"
    );
    for ((engine, pattern), usage) in patterns {
        let Usage {
            requests,
            denied,
            rows,
            dollars,
            ..
        } = usage;
        let p99 = usage.p99();
        let p99 = p99.map_or("-".to_owned(), |p99| format!("{:.2} ms", p99 * 1e3));
        let price = (dollars > 0.0).then(|| format!("{:.2}", dollars * 1e6 / (requests - denied)));
        let (price, broke) = (
            price.as_deref().unwrap_or("-"),
            usage.broken_rules.join(", "),
        );
        let row = format!(
            "  {engine:9} {pattern:20} {requests:6} {denied:7} {rows:6} {p99:>10} {price:>15}  {broke}"
        );
        println!("{}", row.trim_end());
    }
}

/// One line of the form `name{label="text",...} value`.
struct Sample<'a> {
    name: &'a str,
    labels: &'a str,
    value: f64,
}

impl<'a> Sample<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (name, rest) = line.split_once('{')?;
        let (labels, value) = rest.rsplit_once("} ")?;
        let value = value.parse().ok()?;
        Some(Self {
            name,
            labels,
            value,
        })
    }

    fn label(&self, name: &str) -> Option<&'a str> {
        let mut labels = self.labels.split(',');
        labels.find_map(|label| {
            label
                .strip_prefix(name)?
                .strip_prefix("=\"")?
                .strip_suffix('"')
        })
    }
}
