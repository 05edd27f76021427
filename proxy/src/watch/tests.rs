//! The gate and the watch together, on a pretend clock.

use clap::Parser;
use shapegate_dynamodb::DynamoDb;
use shapegate_policy::usage::{Capacity, Direction, Outcome, Source};
use shapegate_policy::{Access, Clause, Kind, Operator, Policy, Request, Route, Value, yaml};
use shapegate_protocol::{Caller, Gate};

use super::hot_keys::MOST_SKETCHES;
use super::*;
use crate::config::Mode;
use crate::gate::{Orders, ThreadGate};

struct Bench {
    post: Arc<Post>,
    gate: ThreadGate,
    beat: Beat,
    now: Instant,
    hasher: KeyHasher,
    request: Request,
    route: Arc<Route>,
    /// What each reply brings.
    rows: u64,
    write_units: f64,
}

impl Bench {
    fn new(extras: &str) -> Self {
        #[derive(Parser)]
        struct Flags {
            #[command(flatten)]
            secret: KeySecret,
        }

        let post = Arc::new(Post::new("test".into(), &DynamoDb, orders(extras), 10_000));
        let flags = Flags::parse_from(["", "--key-secret", "only-for-these-tests"]);
        let (now, key) = (Instant::now(), vec!["PK".into()]);
        Self {
            gate: ThreadGate::new(Arc::clone(&post)),
            beat: Beat::new(&post, now),
            hasher: flags.secret.hasher().unwrap(),
            request: Request::default(),
            route: Arc::new(Route {
                key,
                ..Route::default()
            }),
            rows: 1,
            write_units: 0.0,
            post,
            now,
        }
    }

    fn send(&mut self, table: &str, key: i64) {
        self.request.clear();
        let query = self
            .request
            .begin(Kind::Read, "GetItem", &[table.as_bytes()]);
        query
            .open_clause(Clause::Filter)
            .open_test(b"PK", Operator::Eq);
        query.value(Value::Integer(key)).close().close();
        (query.access, query.route) = (Access::Point, Some(Arc::clone(&self.route)));
        let permit = self.gate.judge(&self.request, Caller::Accepted).unwrap();
        self.gate.meter(
            &permit,
            &Outcome {
                rows: self.rows,
                ..Outcome::default()
            },
        );
        let capacity = Capacity {
            direction: Direction::Write,
            source: Source::Measured,
            units: self.write_units,
            dollars: 0.0,
        };
        self.gate.charge(&permit, 0, capacity);
    }

    /// Sends `keys` in each of so many seconds, and gives the rules that the pattern then breaks.
    fn run(&mut self, seconds: u32, keys: impl Iterator<Item = i64> + Clone) -> Vec<Rule> {
        for _ in 0..seconds {
            keys.clone().for_each(|key| self.send("shop", key));
            self.now += PERIOD;
            self.beat.look(self.now, &self.hasher);
        }
        let alarms = self.post.alarms.load();
        alarms.findings().map(|(_, rule, _)| rule).collect()
    }

    fn violations(&self, rule: Rule) -> u64 {
        let accounts = self.post.ledger.snapshot();
        accounts
            .iter()
            .map(|(_, usage)| usage.violations.get(rule))
            .sum()
    }
}

fn orders(extras: &str) -> Orders {
    let pattern = "dynamodb: {GetItem: '*', key: {PK: <number>}}";
    let map = format!("{{version: 1, patterns: {{get: {{{pattern}, {extras}}}}}}}");
    let policy = Policy::parse(yaml::Source::new("map", &map), &[&DynamoDb]).unwrap();
    Orders {
        mode: Mode::Observe,
        policy: Arc::new(policy),
    }
}

#[test]
fn a_breach_shows_at_once_however_long_the_past_and_leaves_with_the_window() {
    let mut bench = Bench::new("budget: {rows: 2}");
    assert_eq!(bench.run(3600, 0..2), []);
    bench.rows = 100;
    assert_eq!(bench.run(1, 0..2), [Rule::OverBudget]);
    assert_eq!(bench.violations(Rule::OverBudget), 2);
    assert_eq!(bench.run(58, 0..0), [Rule::OverBudget]);
    assert_eq!(bench.run(13, 0..0), []);
    assert_eq!(bench.violations(Rule::OverBudget), 2);
}

#[test]
fn a_new_budget_is_not_held_against_the_past_and_an_excuse_ends_the_alarm() {
    let mut bench = Bench::new("");
    bench.rows = 100;
    bench.run(30, 0..2);
    bench.run(30, 0..0);
    bench.post.set_orders(orders("budget: {rows: 2}"));
    assert_eq!(bench.run(1, 0..0), []);
    assert_eq!(bench.run(1, 0..3), [Rule::OverBudget]);
    assert_eq!(bench.violations(Rule::OverBudget), 3);
    bench.post.set_orders(orders(
        "budget: {rows: 2}, allow: [over-budget], reason: known",
    ));
    assert_eq!(bench.run(1, 0..3), []);
}

#[test]
fn a_fifth_of_the_traffic_among_a_million_keys_is_found_and_then_forgotten() {
    let mut bench = Bench::new("");
    for second in 0..5 {
        let keys = (second * 250_000..).take(250_000);
        let skewed = keys.map(|key| if key % 5 == 0 { 0 } else { key });
        assert_eq!(bench.run(1, skewed), [Rule::HotKey]);
    }
    let alarms = bench.post.alarms.load_full();
    assert!(
        (0.17..0.23).contains(&alarms.hot_keys["get"][0].share),
        "{alarms:?}"
    );
    assert!((200_000..300_000).contains(&bench.violations(Rule::HotKey)));
    assert_eq!(bench.run(600, 0..0), []);
}

#[test]
fn even_traffic_is_quiet_until_its_partitions_near_their_limit() {
    let mut bench = Bench::new("");
    bench.write_units = 4.0;
    assert_eq!(bench.run(30, (0..200).map(|n| n % 2)), []);
    bench.write_units = 8.0;
    assert_eq!(bench.run(30, (0..200).map(|n| n % 2)), [Rule::HotKey; 2]);
    let load = bench.post.alarms.load().hot_keys["get"][0].load;
    assert!((0.78..0.82).contains(&load), "{load}");
}

#[test]
fn a_busy_table_gets_a_sketch_among_more_tables_than_there_are_sketches() {
    let mut bench = Bench::new("");
    for table in 0..3 * MOST_SKETCHES {
        bench.send(&format!("tenant{table}"), 7);
        if table % 500 == 0 {
            assert_eq!(bench.run(1, 0..0), []);
        }
        assert!(bench.beat.hot_keys.streams.len() <= MOST_SKETCHES);
    }
    assert_eq!(bench.run(2, std::iter::repeat_n(7, 900)), [Rule::HotKey]);
}
