//! A lookup against trying every pattern, and how many patterns it leaves to try.

use std::sync::Arc;

use fastrand::Rng;

use crate::pattern::Placeholder;
use crate::rules::Injection;
use crate::{Clause, Hole, Operator, Pattern, Policy, Shape, Term, Type, Types, Value};

const NAMES: [&str; 6] = ["a", "b", "a.b", "a*", "*.b", r"a\*"];

fn test(path: &str, operator: Operator) -> Term {
    let types = Types::of(Type::Number);
    Term::Test {
        path: path.to_owned(),
        operator,
        operands: vec![Term::Value(Hole { types, slot: 0 })],
    }
}

fn find(filter: Vec<Term>) -> Shape {
    Shape {
        resource: "a".to_owned(),
        clauses: [(Clause::Filter, Term::All(filter))].into(),
        ..Shape::default()
    }
}

fn policy(patterns: impl Iterator<Item = (Shape, Option<&'static str>)>) -> Policy {
    let mut policy = Policy::default();
    for (line, (shape, optional)) in patterns.enumerate() {
        policy.add(Arc::new(Pattern {
            name: line.to_string().into(),
            shape,
            optional: optional.into_iter().map(str::to_owned).collect(),
            placeholders: vec![Placeholder::parse([Value::Text(b"<number>")].into_iter()).unwrap()],
            ..Pattern::default()
        }));
    }
    policy
}

fn random_name(random: &mut Rng) -> &'static str {
    let among = if random.bool() { 2 } else { NAMES.len() };
    NAMES[random.usize(..among)]
}

fn random_terms(random: &mut Rng, depth: u8) -> Vec<Term> {
    let term = |random: &mut Rng| {
        let branches = |random: &mut Rng| {
            let branch = |_| Term::All(random_terms(random, depth - 1));
            Term::Any((0..2).map(branch).collect())
        };
        match random.u8(..if depth == 0 { 4 } else { 7 }) {
            0..3 => test(random_name(random), Operator::Eq),
            3 => test(random_name(random), Operator::Gt),
            4 => branches(random),
            5 => Term::Not(Box::new(branches(random))),
            _ => Term::Test {
                path: random_name(random).to_owned(),
                operator: Operator::Element,
                operands: vec![Term::All(random_terms(random, depth - 1))],
            },
        }
    };
    (0..random.usize(1..3)).map(|_| term(random)).collect()
}

fn random_shape(random: &mut Rng) -> Shape {
    let mut shape = find(random_terms(random, 1));
    shape.resource = random_name(random).to_owned();
    shape.index = (random.u8(..8) == 0).then(|| random_name(random).to_owned());
    if random.u8(..4) == 0 {
        let (path, descending) = (random_name(random).to_owned(), random.bool());
        let sort = Term::Sequence(vec![Term::Order { path, descending }]);
        shape.clauses.insert(Clause::Sort, sort);
    }
    if random.u8(..4) == 0 {
        let condition = Term::All(random_terms(random, 0));
        shape.clauses.insert(Clause::Condition, condition);
    }
    shape
}

fn names<'a>(patterns: impl IntoIterator<Item = &'a Arc<Pattern>>) -> Vec<&'a str> {
    (patterns.into_iter().map(|pattern| &*pattern.name)).collect()
}

#[test]
fn every_pattern_that_fits_is_found() {
    let random = &mut Rng::with_seed(1);
    let pattern = |_| {
        (
            random_shape(random),
            random.bool().then(|| random_name(random)),
        )
    };
    let policy = policy((0..700).map(pattern));
    let mut fitting = 0;
    for _ in 0..700 {
        let shape = random_shape(random);
        let (all, fits) = (
            || policy.patterns().iter(),
            |own: &&Arc<Pattern>| own.fits(&shape),
        );
        let expected = names(all().filter(fits));
        let found = policy.patterns_for(&shape).into_iter().filter(fits);
        assert_eq!(names(found), expected, "{shape:?}");
        let about = all().filter(|own| own.is_about(&shape));
        assert_eq!(names(policy.patterns_about(&shape)), names(about));
        fitting += expected.len();
    }
    assert!(fitting > 700, "{fitting}");
}

#[test]
fn no_loose_pattern_that_bears_on_an_injection_is_missed() {
    let random = &mut Rng::with_seed(2);
    let mut injections = 0;
    for _ in 0..100 {
        let policy = policy((0..20).map(|_| (random_shape(random), Some(random_name(random)))));
        for _ in 0..20 {
            let shape = random_shape(random);
            let [found, expected] = [Policy::patterns_on_fields_of, Policy::patterns_about]
                .map(|patterns| Injection::find(&shape, &patterns(&policy, &shape)));
            assert_eq!(format!("{found:?}"), format!("{expected:?}"), "{shape:?}");
            injections += usize::from(expected.is_some());
        }
    }
    assert!(injections > 100, "{injections}");
}

/// A test of each of the fields that the bits of `number` stand for, and `more`.
fn fields(number: usize, more: Option<&str>) -> Vec<Term> {
    let bits = (0..16).filter(|bit| number >> bit & 1 == 1);
    let paths = bits
        .map(|bit| format!("f{bit}"))
        .chain(more.map(str::to_owned));
    paths.map(|path| test(&path, Operator::Eq)).collect()
}

#[test]
fn few_of_a_thousand_patterns_are_left_to_try() {
    type Family = fn(usize) -> Shape;
    let in_a_branch: Family = |number| {
        let branches = [fields(0, Some("id")), fields(number, None)];
        find(vec![Term::Any(branches.map(Term::All).into())])
    };
    let by_operator: Family = |number| {
        let operator = |bit: usize| [Operator::Eq, Operator::Gt][number >> bit & 1].clone();
        find(Vec::from_iter(
            (0..10).map(|bit| test(&format!("f{bit}"), operator(bit))),
        ))
    };
    let by_resource: Family = |number| Shape {
        resource: format!("tenant_*.c{number}"),
        ..find(fields(1, None))
    };
    let families: [(_, Family, _); 7] = [
        ("or", in_a_branch, None),
        ("operators", by_operator, None),
        ("resources", by_resource, None),
        ("optional", |n| find(fields(n, Some("z"))), Some("z")),
        ("star", |n| find(fields(n, Some("z.*"))), None),
        ("lone star", |n| find(fields(n, Some("*"))), None),
        ("globs", |n| find(fields(1, Some(&format!("g{n}.*")))), None),
    ];
    for (name, family, optional) in families {
        let policy = policy((1..=1000).map(|number| (family(number), optional)));
        let found = (1..=1000).map(|number| policy.patterns_for(&family(number)).len());
        let found: usize = found.sum();
        // A lone star takes any further field, so each pattern with fewer fields does fit.
        let most = if name == "lone star" { 60_000 } else { 3000 };
        assert!((1000..most).contains(&found), "{name}: {found}");
    }
}
