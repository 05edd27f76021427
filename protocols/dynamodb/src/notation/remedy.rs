//! Why a shape scans, and what would stop it.

use shapegate_policy::{Remedy, Route, Shape};

use crate::operation::Access;
use crate::syntax::Verb;

pub fn of_scan(shape: &Shape, route: Option<&Route>) -> Remedy {
    let whole = if shape.index.is_some() {
        "reads the whole index"
    } else {
        "reads the whole table"
    };
    let key = route.and_then(|route| route.key.first());
    let partition_key = key.map_or("the partition key".to_owned(), |key| {
        format!("the partition key {key}")
    });
    let predicates = shape.predicates();
    let equalities = predicates
        .iter()
        .filter(|test| test.is_equality() && !test.alternative);
    let mut attributes = equalities
        .map(|test| &test.path)
        .filter(|path| !path.is_empty() && !path.contains('.'));
    let tests_key = attributes.clone().any(|path| Some(path) == key);
    let index = attributes
        .next()
        .filter(|_| !tests_key)
        .map(|path| format!("an index whose partition key is {path}"));

    let (problem, fix) = if shape.operation == Verb::Select.name() {
        let problem = format!("{whole}, because it does not pin {partition_key} in every branch");
        let fix = match index {
            Some(index) => format!("Select from {index}"),
            None => "Give the key one = or IN in each branch of the WHERE".to_owned(),
        };
        (problem, fix)
    } else if shape.operation == Access::Scan.name() {
        let waste = if predicates.is_empty() {
            ""
        } else {
            ", and pays for what its filter drops"
        };
        let way = index.unwrap_or_else(|| format!("by {partition_key}"));
        (format!("{whole}{waste}"), format!("Query {way}"))
    } else {
        (whole.to_owned(), "Run it on a direct connection".to_owned())
    };
    Remedy {
        problem,
        fix,
        command: None,
    }
}
