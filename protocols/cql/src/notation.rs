//! `cql:` patterns: a statement, with `?` where any value goes.

use serde_json::Value as Json;
use shapegate_policy::{
    Clause, Kind, Mistake, Notation, Operator, Remedy, Request, Route, Shape, Term, Traits,
};

use crate::describe::{NEAREST, describe_pattern};
use crate::statement::{Body, Statement};
use crate::syntax::{Dialect, Outline, SyntaxError, quote_name};

/// The notation of Cassandra and ScyllaDB.
pub struct Cql;

/// In the order of their codes on the wire.
const LEVELS: &[&str] = &[
    "ANY",
    "ONE",
    "TWO",
    "THREE",
    "QUORUM",
    "ALL",
    "LOCAL_QUORUM",
    "EACH_QUORUM",
    "SERIAL",
    "LOCAL_SERIAL",
    "LOCAL_ONE",
];

impl Notation for Cql {
    fn engine(&self) -> &'static str {
        "cql"
    }

    fn read(&self, pattern: &Json, request: &mut Request) -> Result<(), Mistake> {
        let text = pattern
            .as_str()
            .ok_or(Mistake::new("`cql` is one statement, as text").near("cql"))?;
        // A comment may end the pattern, though not a request.
        let text = format!("{text}\n");
        let statement = Statement::new(text.as_bytes(), None, Dialect::Pattern);
        let mistake = |error: SyntaxError| {
            let near = text[error.offset..].split_whitespace().next();
            let hint = if near.is_some_and(|it| it.starts_with('<')) {
                "; write ? for a value"
            } else {
                ""
            };
            Mistake::new(format!("expected {}{hint}", error.expected)).near(near.unwrap_or("cql"))
        };
        if let Body::Unreadable(error) = statement.body {
            return Err(mistake(error));
        }
        if statement.needs_keyspace {
            return Err(
                Mistake::new("name the table with its keyspace, as in blog.posts").near("cql"),
            );
        }
        let mut outline = Outline::default();
        outline.read(text.as_bytes()).map_err(mistake)?;
        *request = describe_pattern(&statement, text.as_bytes(), &outline.literals);
        Ok(())
    }

    fn write(&self, shape: &Shape) -> Json {
        let (verb, table) = (&shape.operation, resource(&shape.resource));
        let (nearest, relations): (Vec<_>, Vec<_>) = shape
            .terms(Clause::Filter)
            .iter()
            .partition(|it| is_nearest(it));
        let restriction = clause(" WHERE ", " AND ", relations.into_iter().map(relation));
        let orders = nearest.into_iter().chain(shape.terms(Clause::Sort));
        let order = clause(" ORDER BY ", ", ", orders.map(relation));
        let filters = shape.traits.contains(Traits::ALLOW_FILTERING);
        let filtering = if filters { " ALLOW FILTERING" } else { "" };
        Json::String(match shape.kind {
            Kind::Read => format!("SELECT * FROM {table}{restriction}{order}{filtering}"),
            Kind::Insert => format!("INSERT INTO {table}"),
            Kind::Update => format!("UPDATE {table} SET *{restriction}"),
            Kind::Delete => format!("DELETE FROM {table}{restriction}"),
            Kind::Upkeep | Kind::Admin => format!("{verb} {table}").trim_end().to_owned(),
        })
    }

    fn remedy(&self, shape: &Shape, route: Option<&Route>) -> Remedy {
        let key = route
            .map(|route| route.key.join(", "))
            .filter(|key| !key.is_empty());
        let key = key.map_or_else(String::new, |key| format!(" ({key})"));
        let terms = shape.terms(Clause::Filter);
        let by_token = |term: &Term| matches!(term.children(), [Term::Call { .. }, ..]);
        let manner = if terms.iter().any(by_token) {
            "reads a token range"
        } else if terms.iter().any(is_nearest) {
            "searches vectors in every partition"
        } else if route.is_some_and(|route| !route.indexes.is_empty()) {
            "asks the index of every node"
        } else {
            "reads every partition"
        };
        Remedy {
            problem: format!("{manner}, because it does not fix the whole partition key{key}"),
            fix:
                "Fix each column of the key with = or IN, read from a table that is keyed by what \
                  the query knows"
                    .to_owned(),
            command: None,
        }
    }

    fn levels(&self) -> &'static [&'static [&'static str]] {
        &[LEVELS]
    }

    /// The default `max_mutation_size`.
    fn item_limit(&self) -> u64 {
        16 << 20
    }
}

fn resource(resource: &str) -> String {
    let parts = resource.splitn(2, '.').filter(|part| !part.is_empty());
    parts.map(quote_name).collect::<Vec<_>>().join(".")
}

fn clause(keyword: &str, separator: &str, parts: impl Iterator<Item = String>) -> String {
    let parts: Vec<_> = parts.collect();
    if parts.is_empty() {
        String::new()
    } else {
        format!("{keyword}{}", parts.join(separator))
    }
}

fn is_nearest(term: &Term) -> bool {
    matches!(term, Term::Test { operator: Operator::Other(name), .. } if name == NEAREST)
}

/// One part of a `WHERE` or an `ORDER BY`.
fn relation(term: &Term) -> String {
    let list = |fields: &[Term]| clause("", ", ", fields.iter().map(relation));
    match term {
        Term::Field(path) => quote_name(path).into_owned(),
        Term::Order { path, descending } => {
            format!(
                "{}{}",
                quote_name(path),
                if *descending { " DESC" } else { "" }
            )
        }
        Term::Test {
            path,
            operator,
            operands,
        } => match operands.as_slice() {
            [Term::Name(index), ..] => format!("expr({}, ?)", quote_name(index)),
            [Term::Call { arguments, .. }, ..] => {
                format!("token({}) {} ?", list(arguments), symbol(operator))
            }
            [Term::Sequence(fields), ..] => format!("({}) {} ?", list(fields), symbol(operator)),
            [Term::Test { operator, .. }] => {
                format!("{}[?] {} ?", quote_name(path), symbol(operator))
            }
            _ => format!("{} {} ?", quote_name(path), symbol(operator)),
        },
        _ => "?".to_owned(),
    }
}

fn symbol(operator: &Operator) -> &str {
    match operator {
        Operator::Ne => "!=",
        Operator::Lt => "<",
        Operator::Le => "<=",
        Operator::Gt => ">",
        Operator::Ge => ">=",
        Operator::In => "IN",
        Operator::NotIn => "NOT IN",
        Operator::Contains => "CONTAINS",
        Operator::Other(name) => name,
        _ => "=",
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use shapegate_policy::model::FieldNames;
    use shapegate_policy::yaml::Source;
    use shapegate_policy::{Analysis, Policy};

    use super::*;

    fn map(pattern: &str) -> Result<Policy, String> {
        let text =
            serde_json::json!({"version": 1, "patterns": {"it": {"cql": pattern}}}).to_string();
        Policy::parse(Source::new("map", &text), &[&Cql]).map_err(|error| error.to_string())
    }

    fn described(text: &str) -> Request {
        let mut request = Request::default();
        Cql.read(&text.into(), &mut request).unwrap();
        request
    }

    fn matches(pattern: &str, text: &str) -> bool {
        let request = described(text);
        let query = &request.queries()[0];
        let analysis = Analysis::new(&Arc::new(map(pattern).unwrap()), &Cql, query.shape("cql"));
        analysis.judge(query).candidate.is_some()
    }

    #[test]
    fn a_shape_prints_as_a_pattern_that_matches_it() {
        let texts = [
            "SELECT a FROM k.\"T\" WHERE \"a \"\"b\" = 1 AND \"from\" IN (1) AND c > 1 AND c <= 2 ORDER BY c DESC, d",
            "SELECT * FROM k.t WHERE token(a, b) >= 1 AND (c, d) IN ((1, 2)) AND m['k'] = 1 AND expr(i, '')",
            "SELECT * FROM k.t WHERE a LIKE '' AND b CONTAINS 1 AND c CONTAINS KEY 1 AND d != 1 AND \"12\" = 1",
            "SELECT * FROM k.t WHERE a = 1 ORDER BY v ANN OF [1] LIMIT 1 ALLOW FILTERING",
            "INSERT INTO k.t JSON '{}'",
            "UPDATE k.t SET a = a + 1 WHERE b = 1 IF EXISTS",
            "DELETE a FROM k.t WHERE b = 1",
            "ALTER TABLE k.t DROP a",
            "DROP KEYSPACE k",
            "CREATE USER bob WITH PASSWORD 'secret'",
        ];
        for text in texts {
            let shape = FieldNames::default().canonical(&described(text).queries()[0].shape("cql"));
            let pattern = Cql.write(&shape);
            assert!(
                matches(pattern.as_str().unwrap(), text),
                "{pattern} for {text}"
            );
        }
    }

    #[test]
    fn what_identifies_a_pattern() {
        let cases = [
            (
                "SELECT * FROM k.t WHERE a = ? AND b IN ?",
                "select x from K.T where b in (1, 2) and a = 'x' limit 5",
                true,
            ),
            (
                "SELECT * FROM k.t WHERE a = ?",
                "SELECT * FROM k.t WHERE a IN (1)",
                false,
            ),
            (
                "SELECT * FROM k.t WHERE a = ?",
                "SELECT * FROM k.t WHERE a = 1 AND b = 1",
                false,
            ),
            (
                "SELECT * FROM k.t WHERE a = ?",
                "SELECT * FROM k.t WHERE a = 1 ORDER BY b DESC",
                true,
            ),
            (
                "SELECT * FROM k.t WHERE a = ? ORDER BY b",
                "SELECT * FROM k.t WHERE a = 1 ORDER BY b DESC",
                false,
            ),
            (
                "SELECT * FROM k.t WHERE a = 'it''s'",
                "SELECT * FROM k.t WHERE a = $$it's$$",
                true,
            ),
            (
                "SELECT * FROM k.t WHERE a = 'x'",
                "SELECT * FROM k.t WHERE a = 'y'",
                false,
            ),
            (
                "SELECT * FROM k.t WHERE a = 'user#<string>'",
                "SELECT * FROM k.t WHERE a = 'user#7'",
                true,
            ),
            (
                "SELECT * FROM tenant_*.t -- any tenant",
                "SELECT * FROM tenant_7.t",
                true,
            ),
            (
                "UPDATE k.t SET a = ?, b = ? WHERE k = ?",
                "UPDATE k.t SET b = 1 WHERE k = 1",
                true,
            ),
            (
                "UPDATE k.t SET a = ? WHERE k = ?",
                "UPDATE k.t SET admin = true WHERE k = 1",
                false,
            ),
            (
                "DELETE a FROM k.t WHERE k = ?",
                "DELETE FROM k.t WHERE k = 1",
                false,
            ),
            (
                "INSERT INTO k.t (a) VALUES (?)",
                "INSERT INTO k.t (a, b) VALUES (1, 2)",
                true,
            ),
        ];
        for (pattern, text, expected) in cases {
            assert_eq!(matches(pattern, text), expected, "{pattern} for {text}");
        }
    }

    #[test]
    fn what_a_pattern_computes_stands_for_any_value() {
        let cases = [
            ("(a, b) > (?, ?)", "(a, b) > 1"),
            ("token(a) > token(?)", "token(a) > 1"),
            ("a > maxTimeuuid(?)", "a > 1"),
            ("a = {?}", "a = 1"),
        ];
        for (pattern, relation) in cases {
            let read = |relation| format!("SELECT * FROM k.t WHERE {relation}");
            assert!(matches(&read(pattern), &read(relation)), "{pattern}");
        }
    }

    #[test]
    fn digits_in_a_glob_are_not_taken_for_a_value() {
        for glob in ["t*2024", "2024*", "t*2024*1d"] {
            let pattern = format!("SELECT * FROM k.{glob} WHERE a = 'x'");
            let table = glob.replace('*', "_");
            let read = |value| format!("SELECT * FROM k.\"{table}\" WHERE a = '{value}'");
            assert!(matches(&pattern, &read("x")), "{glob}");
            assert!(!matches(&pattern, &read("2024")), "{glob}");
        }
    }

    #[test]
    fn mistakes_say_what_to_write() {
        let cases = [
            ("SELECT * FROM t WHERE a = ?", "with its keyspace"),
            (
                "SELECT * FROM k.t WHERE a = <string>",
                "write ? for a value",
            ),
            ("SELECT * FORM k.t", "expected FROM"),
            ("SELECT * FROM tenant_*_eu.t", "double quotes"),
            ("SELECT * FROM tenant_*1.t", "double quotes"),
        ];
        for (pattern, advice) in cases {
            let error = map(pattern).unwrap_err();
            assert!(error.contains(advice), "{error}");
        }
    }
}
