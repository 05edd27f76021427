use std::sync::Arc;

use super::{Action, Case, Doc};
use crate::model::{Predicate, mask_path};
use crate::pattern::Fit;
use crate::{Clause, Operator, Pattern, Shape, Term, Traits, Type, Types, glob};

pub const DOC: Doc = Doc {
    id: "operator-injection",
    default: Action::Deny,
    reports_only: false,
    summary: "An operator or another type where a plain value belongs.",
    catches: "A request that matches no pattern, and has an operator, a regex, a document, an \
        array, null or another type where a pattern with the same operation, resource and fields \
        declares a plain value. Without such a pattern: anything but equality to a plain value \
        on a secret, which is a field whose name ends in password, password hash, secret, API \
        key, or session, reset or access token. A write's condition may still ask whether its \
        own key exists.",
    fix: "Check the type of the user's input before it goes into a query. If the query is \
        meant, map it.",
};

const SECRET_ENDINGS: [&str; 8] = [
    "password",
    "passwordhash",
    "passwordtoken",
    "secret",
    "apikey",
    "sessiontoken",
    "resettoken",
    "accesstoken",
];

/// The types that name one value. Null does not: it matches every row that lacks the field.
pub(crate) const SCALARS: Types = Types::of(Type::String)
    .union(Types::of(Type::Number))
    .union(Types::of(Type::Bool))
    .union(Types::of(Type::Date))
    .union(Types::of(Type::Timestamp))
    .union(Types::of(Type::ObjectId))
    .union(Types::of(Type::Uuid))
    .union(Types::of(Type::Binary));

#[inline]
pub(super) fn is_broken(case: &Case<'_>) -> bool {
    case.injection.is_some()
}

pub(super) fn explain(case: &Case<'_>) -> String {
    let problem = match case.injection {
        Some(Injection {
            path,
            against: Some(pattern),
        }) => {
            format!("does not give {path} the plain value that pattern `{pattern}` declares")
        }
        Some(Injection { path, .. }) => {
            format!("tests the secret {path} by something other than equality to a plain value")
        }
        None => "has an operator in place of a value".to_owned(),
    };
    format!("{} {problem}. {}", case.shape, DOC.fix)
}

/// Where a shape that fits no pattern has something in place of a plain value.
#[derive(Debug)]
pub(crate) struct Injection {
    path: String,
    /// The pattern that it is a corruption of. Without one, the field is a secret.
    against: Option<Arc<str>>,
}

impl Injection {
    /// `patterns` are those with the operation, the resource and perhaps the fields of `shape`.
    pub fn find(shape: &Shape, patterns: &[&Arc<Pattern>]) -> Option<Self> {
        if shape.traits.contains(Traits::FIXED_OPERATORS) {
            return None;
        }
        let given = shape.predicates();
        let mut found = None;
        for twin in patterns
            .iter()
            .filter_map(|pattern| Twin::of(pattern, &given))
        {
            // The team wrote these very tests, so what differs is the sort or a stage.
            if given.iter().all(|test| twin.declares(test)) {
                return None;
            }
            found = found.or_else(|| {
                let test = given.iter().find(|test| twin.is_corrupted_by(test))?;
                let against = Some(Arc::clone(&twin.pattern.name));
                Some(Self {
                    path: mask_path(&test.path),
                    against,
                })
            });
        }
        found.or_else(|| {
            let mut tests = given.iter().filter(|test| !asks_for_own_row(shape, test));
            let path = tests.find_map(exposed_secret)?;
            Some(Self {
                path: mask_path(path),
                against: None,
            })
        })
    }
}

/// A pattern that tests the same fields as a request.
struct Twin<'a> {
    pattern: &'a Pattern,
    tests: Vec<Predicate<'a>>,
}

impl<'a> Twin<'a> {
    fn of(pattern: &'a Pattern, given: &[Predicate<'_>]) -> Option<Self> {
        // Most patterns are ruled out here, before their predicates are listed.
        let lacks = |term: &Term| match term {
            Term::Test { path, operator, .. } if *operator != Operator::Element => {
                !pattern.optional.contains(path)
                    && !given
                        .iter()
                        .any(|test| glob::matches(path, test.path.as_bytes()))
            }
            _ => false,
        };
        if pattern
            .shape
            .clauses
            .values()
            .flat_map(Term::children)
            .any(lacks)
        {
            return None;
        }
        let twin = Self {
            pattern,
            tests: pattern.shape.predicates(),
        };
        let is_known = |test: &Predicate<'_>| {
            let is_free =
                !test.clause.always_identifies() && pattern.shape.terms(test.clause).is_empty();
            is_free || twin.on_field_of(test).next().is_some()
        };
        given.iter().all(is_known).then_some(twin)
    }

    fn on_field_of(&self, test: &Predicate<'_>) -> impl Iterator<Item = &Predicate<'a>> {
        (self.tests.iter()).filter(|own| {
            own.clause == test.clause && glob::matches(&own.path, test.path.as_bytes())
        })
    }

    fn declares(&self, test: &Predicate<'_>) -> bool {
        self.on_field_of(test)
            .any(|own| is_same_test(own, test) && self.takes(own, test.operands))
    }

    fn is_corrupted_by(&self, test: &Predicate<'_>) -> bool {
        let swaps_operator = |own: &Predicate<'_>| {
            own.is_equality()
                && matches!(own.operands, [Term::Value(_)])
                && !self.is_list_of_declared_type(own, test)
        };
        let swaps_type = |own: &Predicate<'_>| {
            is_same_test(own, test)
                && own
                    .operands
                    .iter()
                    .all(|term| matches!(term, Term::Value(_) | Term::List(_)))
        };
        !self.declares(test)
            && self
                .on_field_of(test)
                .any(|own| swaps_operator(own) || swaps_type(own))
    }

    /// Asking for several where the pattern asks for one is a new query, not an attack.
    fn is_list_of_declared_type(&self, own: &Predicate<'_>, test: &Predicate<'_>) -> bool {
        *test.operator == Operator::In
            && !test.negated
            && matches!(test.operands, [Term::List(items)] if self.takes(own, &[Term::Value(*items)]))
    }

    fn takes(&self, own: &Predicate<'_>, operands: &[Term]) -> bool {
        Fit::of_shape(self.pattern)
            .in_order(own.operands, operands)
            .is_some()
    }
}

fn is_same_test(a: &Predicate<'_>, b: &Predicate<'_>) -> bool {
    a.operator == b.operator && a.negated == b.negated
}

/// Testing that its key exists is how a write asks whether its row does, also in a table of tokens.
fn asks_for_own_row(shape: &Shape, test: &Predicate<'_>) -> bool {
    let mut key = (shape.terms(Clause::Filter).iter()).chain(shape.terms(Clause::Key));
    let is_tested = |term: &Term| matches!(term, Term::Test { path, .. } if *path == test.path);
    test.clause == Clause::Condition
        && match test.operator {
            // A put into a table whose keys are not known.
            Operator::Missing if key.clone().next().is_none() => !test.negated,
            Operator::Exists | Operator::Missing => key.any(is_tested),
            _ => false,
        }
}

/// The secret that `test` asks anything about but whether it equals a plain value.
fn exposed_secret<'a>(test: &'a Predicate<'_>) -> Option<&'a str> {
    let is_plain = |operand: &Term| match operand {
        Term::Value(hole) => SCALARS.covers(hole.types),
        other => matches!(other, Term::Field(_)),
    };
    if is_secret(&test.path) && !(test.is_equality() && test.operands.iter().all(is_plain)) {
        return Some(&test.path);
    }
    secret_operand(test.operands, test.is_equality())
}

/// A secret that an expression uses, other than as one side of an equality.
fn secret_operand(operands: &[Term], of_equality: bool) -> Option<&str> {
    let is_null = |term: &Term| matches!(term, Term::Value(hole) if !SCALARS.covers(hole.types));
    let is_harmless = of_equality && !operands.iter().any(is_null);
    operands.iter().find_map(|operand| match operand {
        Term::Field(path) => (!is_harmless && is_secret(path)).then_some(path.as_str()),
        Term::Test {
            operator, operands, ..
        } => secret_operand(operands, *operator == Operator::Eq),
        other => secret_operand(other.children(), false),
    })
}

/// Whether a field holds a credential, by its name in any case and with any separators.
pub fn is_secret(path: &str) -> bool {
    SECRET_ENDINGS.iter().any(|ending| {
        let mut letters = path.bytes().rev().filter(u8::is_ascii_alphanumeric);
        ending
            .bytes()
            .rev()
            .all(|wanted| letters.next().map(|b| b.to_ascii_lowercase()) == Some(wanted))
    })
}
