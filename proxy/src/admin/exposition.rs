//! Gathers samples into Prometheus families. The figures themselves live in the ledgers.

use std::collections::BTreeMap;

use prometheus::TextEncoder;
use prometheus::proto::{
    Bucket, Counter, Gauge, Histogram, LabelPair, Metric, MetricFamily, MetricType,
};
use shapegate_policy::usage::Latency;

/// In seconds. Close enough together that `histogram_quantile` gives a usable p99.
const BUCKETS: [f64; 24] = [
    0.0001, 0.0002, 0.0003, 0.0005, 0.00075, 0.001, 0.0015, 0.002, 0.003, 0.005, 0.0075, 0.01,
    0.015, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0,
];

/// The name of a metric, and its help.
pub(super) struct Family(pub &'static str, pub &'static str);

type Labels<'a> = [(&'a str, &'a str)];

#[derive(Default)]
pub(super) struct Exposition {
    families: BTreeMap<&'static str, MetricFamily>,
}

impl Exposition {
    pub fn counter(&mut self, family: &Family, labels: &Labels<'_>, value: f64) {
        let mut counter = Counter::default();
        counter.set_value(value);
        self.add(family, MetricType::COUNTER, labels, |metric| {
            metric.set_counter(counter)
        });
    }

    pub fn gauge(&mut self, family: &Family, labels: &Labels<'_>, value: f64) {
        let mut gauge = Gauge::default();
        gauge.set_value(value);
        self.add(family, MetricType::GAUGE, labels, |metric| {
            metric.set_gauge(gauge)
        });
    }

    pub fn histogram(&mut self, family: &Family, labels: &Labels<'_>, latency: &Latency) {
        let (mut fine, mut count) = (latency.buckets().peekable(), 0);
        let buckets = BUCKETS.map(|bound| {
            while let Some((_, more)) = fine.next_if(|(time, _)| time.as_secs_f64() <= bound) {
                count += more;
            }
            let mut bucket = Bucket::default();
            bucket.set_upper_bound(bound);
            bucket.set_cumulative_count(count);
            bucket
        });
        let mut histogram = Histogram::default();
        histogram.set_bucket(buckets.into());
        histogram.set_sample_count(latency.count());
        histogram.set_sample_sum(latency.total().as_secs_f64());
        self.add(family, MetricType::HISTOGRAM, labels, |metric| {
            metric.set_histogram(histogram)
        });
    }

    /// The text format, with the process's own metrics after these.
    pub fn into_text(self) -> String {
        let families: Vec<_> = self
            .families
            .into_values()
            .chain(prometheus::gather())
            .collect();
        TextEncoder::new()
            .encode_to_string(&families)
            .unwrap_or_default()
    }

    fn add(
        &mut self,
        family: &Family,
        kind: MetricType,
        labels: &Labels<'_>,
        fill: impl FnOnce(&mut Metric),
    ) {
        let pair = |&(name, value): &(&str, &str)| {
            let mut pair = LabelPair::default();
            pair.set_name(name.to_owned());
            pair.set_value(value.to_owned());
            pair
        };
        let mut metric = Metric::from_label(labels.iter().map(pair).collect());
        fill(&mut metric);
        let Family(name, help) = family;
        let family = self.families.entry(name).or_insert_with(|| {
            let mut family = MetricFamily::default();
            family.set_name((*name).to_owned());
            family.set_help((*help).to_owned());
            family.set_field_type(kind);
            family
        });
        family.mut_metric().push(metric);
    }
}
