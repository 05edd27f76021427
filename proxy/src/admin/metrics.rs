//! `/metrics`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use jiff::tz::Offset;
use shapegate_policy::Pattern;
use shapegate_policy::usage::{BySource, Usage};
use shapegate_protocol::ProbeResult;

use super::exposition::{Exposition, Family};
use crate::config::Mode;
use crate::gate::Post;
use crate::server::{Server, Upstream};

const REQUESTS: Family = Family("shapegate_requests_total", "Requests, by verdict.");
const VIOLATIONS: Family = Family(
    "shapegate_violations_total",
    "Rules broken, whether or not they denied.",
);
const DURATION: Family = Family(
    "shapegate_request_duration_seconds",
    "From a request's arrival to the end of its reply.",
);
const ROWS: Family = Family("shapegate_rows_total", "Rows returned or changed.");
const BYTES: Family = Family("shapegate_bytes_total", "Bytes of requests and of replies.");
const PAGES: Family = Family(
    "shapegate_later_pages_total",
    "Requests for a later page of an earlier read.",
);
const KEYS: Family = Family(
    "shapegate_keys_total",
    "Keys or partitions that requests named.",
);
const UNITS: Family = Family("shapegate_capacity_units_total", "DynamoDB capacity units.");
const DOLLARS: Family = Family(
    "shapegate_cost_dollars_total",
    "The price of the capacity units.",
);
const ERRORS: Family = Family(
    "shapegate_upstream_errors_total",
    "Errors from the database.",
);
const SAMPLES: Family = Family(
    "shapegate_examined_samples_total",
    "Requests whose real cost was sampled.",
);
const EXAMINED: Family = Family(
    "shapegate_examined_total",
    "Keys and documents that the sampled requests examined.",
);
const PATTERN: Family = Family("shapegate_pattern_info", "The patterns of the map.");
const EXPIRES: Family = Family(
    "shapegate_allow_expiry_timestamp_seconds",
    "When a pattern's `allow` runs out.",
);
const BUDGET_P99: Family = Family(
    "shapegate_budget_p99_seconds",
    "A pattern's budget for p99.",
);
const BUDGET_ROWS: Family = Family(
    "shapegate_budget_rows",
    "A pattern's budget for rows per request.",
);
const BUDGET_BYTES: Family = Family(
    "shapegate_budget_bytes",
    "A pattern's budget for bytes per request.",
);
const BUDGET_UNITS: Family = Family(
    "shapegate_budget_capacity_units",
    "A pattern's budget for units per request.",
);
const OVER_BUDGET: Family = Family(
    "shapegate_over_budget",
    "1 while a pattern is past that limit of its budget, over the last minute.",
);
const HOT_KEY: Family = Family(
    "shapegate_hot_key_share",
    "The share of its pattern's requests that a hot key takes. `key` is a keyed hash.",
);
const MODE: Family = Family("shapegate_mode", "1 for the mode that an upstream is in.");
const CONNECTIONS: Family = Family("shapegate_connections", "Open client connections.");
const REFUSED: Family = Family(
    "shapegate_connections_refused_total",
    "Clients turned away at the cap.",
);
const FAILED_DIALS: Family = Family(
    "shapegate_connect_failures_total",
    "Failures to reach the database.",
);
const PROBES: Family = Family(
    "shapegate_probes_total",
    "Probes for plans and key schemas.",
);
const RELOADS: Family = Family(
    "shapegate_reloads_total",
    "Reloads of the configuration and the maps.",
);
const RELOAD_OK: Family = Family(
    "shapegate_last_reload_successful",
    "0 while the files on disk are not in force.",
);
const BUFFERED: Family = Family(
    "shapegate_buffered_bytes",
    "Memory reserved for large messages.",
);
const BUILD: Family = Family("shapegate_build_info", "The version of the gateway.");

pub(super) fn render(server: &Server, upstreams: &[Arc<Upstream>]) -> String {
    let mut out = Exposition::default();
    // Upstreams of one engine share their labels, so they are added up.
    let mut usages = BTreeMap::<_, Usage>::new();
    let mut patterns = BTreeMap::new();
    for upstream in upstreams {
        let engine = upstream.post.notation.engine();
        for (account, usage) in upstream.post.ledger.snapshot() {
            *usages
                .entry((engine, account.label().to_owned()))
                .or_default() += &usage;
        }
        let orders = upstream.post.orders();
        for pattern in orders
            .policy
            .patterns()
            .iter()
            .filter(|pattern| pattern.shape.engine == engine)
        {
            patterns.insert((engine, Arc::clone(&pattern.name)), Arc::clone(pattern));
        }
        of_upstream(&mut out, upstream, orders.mode);
        of_alarms(&mut out, &upstream.post);
    }
    for ((engine, pattern), usage) in &usages {
        of_usage(&mut out, [("engine", engine), ("pattern", pattern)], usage);
    }
    patterns
        .values()
        .for_each(|pattern| of_pattern(&mut out, pattern));
    of_server(&mut out, server);
    out.into_text()
}

fn of_usage(out: &mut Exposition, labels: [(&str, &str); 2], usage: &Usage) {
    let mut count = |family, more: &[(&str, &str)], value: f64| {
        out.counter(family, &[&labels[..], more].concat(), value);
    };
    for (verdict, requests) in [
        ("allowed", usage.allowed),
        ("denied", usage.denied),
        ("would_deny", usage.would_deny),
    ] {
        count(&REQUESTS, &[("verdict", verdict)], requests as f64);
    }
    for (rule, violations) in usage.violations.iter() {
        count(&VIOLATIONS, &[("rule", rule.id())], violations as f64);
    }
    for (class, errors) in usage.errors.iter() {
        count(&ERRORS, &[("class", class.name())], errors as f64);
    }
    count(&ROWS, &[], usage.rows as f64);
    count(&PAGES, &[], usage.later_pages as f64);
    count(&KEYS, &[], usage.keys as f64);
    count(
        &BYTES,
        &[("direction", "request")],
        usage.request_bytes as f64,
    );
    count(&BYTES, &[("direction", "reply")], usage.reply_bytes as f64);
    for (kind, units) in [("read", usage.read_units), ("write", usage.write_units)] {
        for (source, units) in by_source(units) {
            count(&UNITS, &[("kind", kind), ("source", source)], units);
        }
    }
    for (source, dollars) in by_source(usage.dollars) {
        count(&DOLLARS, &[("source", source)], dollars);
    }
    if usage.examined.samples > 0 {
        count(&SAMPLES, &[], usage.examined.samples as f64);
        count(&EXAMINED, &[("kind", "keys")], usage.examined.keys as f64);
        count(
            &EXAMINED,
            &[("kind", "documents")],
            usage.examined.documents as f64,
        );
    }
    out.histogram(&DURATION, &labels, &usage.latency);
}

fn by_source(amount: BySource) -> impl Iterator<Item = (&'static str, f64)> {
    let sources = [
        ("measured", amount.measured),
        ("estimated", amount.estimated),
    ];
    sources.into_iter().filter(|(_, amount)| *amount > 0.0)
}

fn of_pattern(out: &mut Exposition, pattern: &Pattern) {
    let Pattern {
        name,
        shape,
        owner,
        budget,
        expires,
        ..
    } = pattern;
    let labels = [
        ("engine", shape.engine.as_str()),
        ("pattern", name),
        ("operation", &shape.operation),
        ("resource", &shape.resource),
        ("owner", owner.as_deref().unwrap_or_default()),
    ];
    out.gauge(&PATTERN, &labels, 1.0);
    let end_of_last_day =
        expires.and_then(|day| Offset::UTC.to_timestamp(day.tomorrow().ok()?.into()).ok());
    for (family, value) in [
        (&BUDGET_P99, budget.p99.map(|time| time.0.as_secs_f64())),
        (&BUDGET_ROWS, budget.rows),
        (&BUDGET_BYTES, budget.bytes.map(|size| size.0 as f64)),
        (&BUDGET_UNITS, budget.capacity_units),
        (&EXPIRES, end_of_last_day.map(|end| end.as_second() as f64)),
    ] {
        if let Some(value) = value {
            out.gauge(family, &labels[..2], value);
        }
    }
}

fn of_upstream(out: &mut Exposition, upstream: &Upstream, current: Mode) {
    let post = &upstream.post;
    let [engine, name] = [("engine", post.notation.engine()), ("upstream", &post.name)];
    for mode in [Mode::Observe, Mode::Enforce] {
        out.gauge(
            &MODE,
            &[engine, name, ("mode", mode.name())],
            f64::from(mode == current),
        );
    }
    out.gauge(&CONNECTIONS, &[engine, name], upstream.connections() as f64);
    out.counter(&REFUSED, &[engine, name], read(&upstream.refused));
    out.counter(&FAILED_DIALS, &[engine, name], read(&upstream.failed_dials));
    for (result, label) in [
        (ProbeResult::Answered, "answered"),
        (ProbeResult::Failed, "failed"),
        (ProbeResult::TimedOut, "timeout"),
    ] {
        out.counter(
            &PROBES,
            &[engine, name, ("result", label)],
            post.probes(result) as f64,
        );
    }
}

fn of_alarms(out: &mut Exposition, post: &Post) {
    let alarms = post.alarms.load();
    let [engine, name] = [("engine", post.notation.engine()), ("upstream", &post.name)];
    for (pattern, breaches) in &alarms.over_budget {
        for breach in breaches {
            let limit = ("limit", breach.limit.name());
            out.gauge(
                &OVER_BUDGET,
                &[engine, name, ("pattern", pattern), limit],
                1.0,
            );
        }
    }
    for (pattern, keys) in &alarms.hot_keys {
        for key in keys {
            let labels = [engine, name, ("pattern", pattern), ("key", &key.hash)];
            out.gauge(&HOT_KEY, &labels, key.share);
        }
    }
}

fn of_server(out: &mut Exposition, server: &Server) {
    let reloads = &server.reloads;
    out.counter(&RELOADS, &[("result", "ok")], read(&reloads.succeeded));
    out.counter(&RELOADS, &[("result", "failed")], read(&reloads.failed));
    out.gauge(
        &RELOAD_OK,
        &[],
        f64::from(!reloads.last_failed.load(Ordering::Relaxed)),
    );
    out.gauge(
        &BUFFERED,
        &[("direction", "request")],
        server.request_budget.used() as f64,
    );
    out.gauge(
        &BUFFERED,
        &[("direction", "reply")],
        server.reply_budget.used() as f64,
    );
    out.gauge(&BUILD, &[("version", env!("CARGO_PKG_VERSION"))], 1.0);
}

fn read(counter: &AtomicU64) -> f64 {
    counter.load(Ordering::Relaxed) as f64
}
