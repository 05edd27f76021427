//! Prints terms as the text of an expression.

use shapegate_policy::{Operator, Term};

use crate::describe::terms;
use crate::syntax::{COMPARISONS, CONSTANTS, FUNCTIONS, Term as Parsed, Test};

pub fn all(terms: &[Term]) -> String {
    match terms {
        [Term::Any(branches)] => junction(branches, " OR "),
        _ => joined(terms, " AND ", term),
    }
}

pub fn list(terms: &[Term]) -> String {
    joined(terms, ", ", operand)
}

/// Bare where the parser would take it for a name, and otherwise quoted.
pub fn name(name: &str) -> String {
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let mut keywords = CONSTANTS.iter().map(|(keyword, _)| *keyword).chain(["NOT"]);
    if name == "*" || is_word && !keywords.any(|keyword| keyword.eq_ignore_ascii_case(name)) {
        name.to_owned()
    } else {
        format!("\"{}\"", name.replace('"', "\"\""))
    }
}

pub fn is_test(operator: &Operator, test: Test) -> bool {
    operator.code() == terms::operator(test).code()
}

fn term(printed: &Term) -> String {
    match printed {
        Term::Test {
            path: subject,
            operator,
            operands,
        } => {
            let subject = (!subject.is_empty()).then(|| path(subject));
            let operands = subject.into_iter().chain(operands.iter().map(operand));
            test(operator, &Vec::from_iter(operands))
        }
        Term::All(terms) | Term::Sequence(terms) => format!("({})", junction(terms, " AND ")),
        Term::Any(branches) => format!("({})", junction(branches, " OR ")),
        Term::Not(negated) => format!("NOT ({})", all(negated.children())),
        Term::Call { name, arguments } => match name.trim_start_matches('$') {
            "arithmetic" => format!("({})", joined(arguments, " + ", operand)),
            function => format!("{function}({})", list(arguments)),
        },
        Term::Order {
            path: key,
            descending,
        } => path(key) + if *descending { " DESC" } else { "" },
        Term::Field(field) | Term::Name(field) => path(field),
        Term::Value(hole) | Term::List(hole) => hole.types.to_string(),
    }
}

fn operand(operand: &Term) -> String {
    if matches!(operand, Term::Test { .. } | Term::Not(_)) {
        format!("({})", term(operand))
    } else {
        term(operand)
    }
}

fn test(operator: &Operator, operands: &[String]) -> String {
    let comparison = COMPARISONS
        .iter()
        .find(|(_, test)| is_test(operator, *test));
    match (operator, operands, comparison) {
        (_, [left, right], Some((symbol, _))) => format!("{left} {symbol} {right}"),
        (Operator::Between, [subject, low, high], _) => {
            format!("{subject} BETWEEN {low} AND {high}")
        }
        (Operator::In, [subject, list @ ..], _) => format!("{subject} IN ({})", list.join(", ")),
        _ => {
            let is_it =
                |parsed: &Parsed| matches!(parsed, Parsed::Test(test) if is_test(operator, *test));
            let function = FUNCTIONS.into_iter().find(|(_, parsed)| is_it(parsed));
            format!(
                "{}({})",
                function.map_or("", |(name, _)| name),
                operands.join(", ")
            )
        }
    }
}

/// A canonical shape keeps one of several equal terms. Printed twice, it reads back as a junction.
fn junction(terms: &[Term], joint: &str) -> String {
    match terms {
        [only] => {
            let only = term(only);
            format!("{only}{joint}{only}")
        }
        _ => joined(terms, joint, term),
    }
}

fn joined(terms: &[Term], joint: &str, print: fn(&Term) -> String) -> String {
    Vec::from_iter(terms.iter().map(print)).join(joint)
}

fn path(path: &str) -> String {
    Vec::from_iter(path.split('.').map(name)).join(".")
}
