//! Why a query scans, and the index that would serve it: equality, then sort, then range.

use serde_json::json;
use shapegate_policy::model::Predicate;
use shapegate_policy::{Clause, Kind, Operator, Remedy, Route, Scanned, Shape, Term, Type};

/// Fields, each with whether it descends.
type Index = Vec<(String, bool)>;

pub(super) fn of(shape: &Shape, route: Option<&Route>) -> Remedy {
    let scanned = route.and_then(|route| route.scanned.first());
    let resource = scanned.map_or(&shape.resource, |scanned| &scanned.resource);
    let words = |problem: &str, fix: &str| Remedy {
        problem: problem.to_owned(),
        fix: fix.to_owned(),
        command: None,
    };
    if let Some(Scanned {
        joined_on: Some(field),
        ..
    }) = scanned
    {
        let problem = format!("reads all of {resource} to join it");
        return match field.as_str() {
            "" => words(
                &problem,
                "Start the joined pipeline with a $match that an index serves",
            ),
            field => with_indexes(problem, resource, &[vec![(field.to_owned(), false)]]),
        };
    }
    if shape.kind == Kind::Admin {
        return words("reads whole collections", "Run it on a direct connection");
    }

    let (filter, sort) = leading_parts(shape);
    let tests = filter.predicates();
    if searches_by_distance(shape, &tests) {
        return words(
            "orders every document by distance",
            "Give it a greatest distance or a limit",
        );
    }
    let mut fields: Vec<_> = tests
        .iter()
        .map(|test| &test.path[..])
        .filter(|path| !path.is_empty())
        .collect();
    fields.dedup();
    let (shared, branches): (Vec<_>, Vec<_>) = tests.iter().partition(|test| !test.alternative);
    let indexes = if shared.iter().any(|test| rank(test).is_some()) || tests.is_empty() {
        vec![index(&shared, sort)]
    } else if branches.iter().all(|test| rank(test).is_some()) {
        // An `$or` needs an index for each branch.
        branches.iter().map(|test| index(&[test], &[])).collect()
    } else {
        Vec::new()
    };

    let fields = fields.join(", ");
    match (
        indexes.iter().any(|index| !index.is_empty()),
        tests.is_empty(),
    ) {
        (true, false) => with_indexes(
            format!("filters on {fields}, which no index serves"),
            resource,
            &indexes,
        ),
        (true, true) => {
            let mut remedy = with_indexes(
                "has no filter, and sorts every document".to_owned(),
                resource,
                &indexes,
            );
            remedy.fix += " and keep skip plus limit within 1,000";
            remedy
        }
        (false, true) => words(
            "reads the whole collection",
            "Add a filter that an index serves, or a limit of at most 1,000",
        ),
        (false, false) => words(
            &format!(
                "filters {}by tests that bound no index",
                if fields.is_empty() {
                    String::new()
                } else {
                    format!("on {fields} ")
                }
            ),
            "Add an equality, a range or a case-sensitive ^prefix on an indexed field",
        ),
    }
}

fn searches_by_distance(shape: &Shape, tests: &[Predicate<'_>]) -> bool {
    let is_near = |name: &str| matches!(name, "$near" | "$nearSphere" | "$geoNear");
    let first_stage = shape.terms(Clause::Pipeline).first();
    matches!(first_stage, Some(Term::Call { name, .. }) if is_near(name))
        || (tests.iter())
            .any(|test| matches!(test.operator, Operator::Other(name) if is_near(name)))
}

/// The filter, as a shape of its own, and the sort, that come before any other stage.
fn leading_parts(shape: &Shape) -> (Shape, &[Term]) {
    let (mut filter, mut sort) = (
        shape.terms(Clause::Filter).to_vec(),
        shape.terms(Clause::Sort),
    );
    for stage in shape.terms(Clause::Pipeline) {
        match (stage, stage.children()) {
            (Term::Call { name, .. }, [tests]) if name == "$match" => filter.push(tests.clone()),
            (Term::Call { name, .. }, [keys]) if name == "$sort" => sort = keys.children(),
            _ => break,
        }
    }
    (
        Shape {
            clauses: [(Clause::Filter, Term::All(filter))].into(),
            ..Shape::default()
        },
        sort,
    )
}

/// Where a test's field goes in an index; the sort goes at 2. `None` if it bounds nothing.
fn rank(test: &Predicate<'_>) -> Option<u8> {
    let is_regex = |term: &Term| matches!(term, Term::Value(hole) | Term::List(hole) if hole.types.has(Type::Regex));
    match test.operator {
        _ if test.negated || test.path.is_empty() || test.operands.iter().any(is_regex) => None,
        Operator::Eq => Some(0),
        Operator::In => Some(1),
        Operator::Other(name) if name == "$all" => Some(1),
        Operator::Gt | Operator::Ge | Operator::Lt | Operator::Le => Some(3),
        _ => None,
    }
}

fn index(tests: &[&Predicate<'_>], sort: &[Term]) -> Index {
    let tested = tests
        .iter()
        .filter_map(|test| Some((rank(test)?, &test.path, false)));
    let sorted = sort.iter().filter_map(|key| match key {
        Term::Order { path, descending } if !path.starts_with('$') => Some((2, path, *descending)),
        _ => None,
    });
    let mut keys: Vec<_> = tested.chain(sorted).collect();
    keys.sort_by_key(|(rank, ..)| *rank);
    let mut index = Index::new();
    for (_, path, descending) in keys {
        // Names that are data need a wildcard index.
        let path = path
            .split_once('*')
            .map_or_else(|| path.clone(), |(parent, _)| format!("{parent}$**"));
        if index.iter().all(|(known, _)| *known != path) {
            index.push((path, descending));
        }
    }
    index
}

fn with_indexes(problem: String, resource: &str, indexes: &[Index]) -> Remedy {
    let mut specifications: Vec<_> = indexes.iter().map(specification).collect();
    specifications.dedup();
    let (db, collection) = resource.split_once('.').unwrap_or((resource, ""));
    // The plan of a time series names the collection of its buckets.
    let collection = collection.trim_start_matches("system.buckets.");
    let create = |keys| {
        format!(
            "db.getSiblingDB({}).getCollection({}).createIndex({keys})",
            json!(db),
            json!(collection)
        )
    };
    Remedy {
        problem,
        fix: format!(
            "Create the index {}",
            specifications.join(" and the index ")
        ),
        command: Some(
            specifications
                .iter()
                .map(create)
                .collect::<Vec<_>>()
                .join("; "),
        ),
    }
}

/// As the shell takes it: `{status: 1, "address.city": -1}`.
fn specification(index: &Index) -> String {
    let key = |(path, descending): &(String, bool)| {
        let is_bare = path.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && !path.starts_with(char::is_numeric);
        let name = if is_bare {
            path.clone()
        } else {
            json!(path).to_string()
        };
        format!("{name}: {}", if *descending { -1 } else { 1 })
    };
    format!(
        "{{{}}}",
        index.iter().map(key).collect::<Vec<_>>().join(", ")
    )
}
