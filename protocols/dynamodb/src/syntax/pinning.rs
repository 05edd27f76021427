//! Whether a condition keeps a read to named keys.
//!
//! Where AWS's plan is not known (`'v' = key`, a double negation), the answer is that it does not.

use super::tree::{Expr, Term, Test};
use super::value::Type;

/// How a condition bears on one attribute.
enum Bearing {
    None,
    Loose,
    /// It holds for no more than this many of the attribute's values.
    Pinned(usize),
}

/// How many values of the attribute `key` the condition names, or `None` if DynamoDB would have to
/// try them all.
pub fn pinned_values(condition: Expr, key: &str) -> Option<usize> {
    match bearing(condition, key) {
        Bearing::Pinned(count) => Some(count),
        Bearing::None | Bearing::Loose => None,
    }
}

/// False if the condition scans, whichever attribute is the partition key.
pub fn could_pin(condition: Expr) -> bool {
    match condition.term() {
        Term::And => condition.children().any(could_pin),
        Term::Or => condition.children().all(could_pin),
        _ => equality(condition).is_some(),
    }
}

fn bearing(condition: Expr, key: &str) -> Bearing {
    let parts = condition.children().map(|part| bearing(part, key));
    let combined = match condition.term() {
        Term::And => parts.reduce(|a, b| match (a, b) {
            (Bearing::None, only) | (only, Bearing::None) => only,
            // Two conditions on the key make a scan, even if each would pin it.
            _ => Bearing::Loose,
        }),
        Term::Or => parts.reduce(|a, b| match (a, b) {
            (Bearing::Pinned(a), Bearing::Pinned(b)) => Bearing::Pinned(a + b),
            (Bearing::None, Bearing::None) => Bearing::None,
            _ => Bearing::Loose,
        }),
        _ => match equality(condition) {
            Some((subject, count)) if subject.is_attribute(key) => Some(Bearing::Pinned(count)),
            _ => condition
                .descendants()
                .any(|term| term.is_attribute(key))
                .then_some(Bearing::Loose),
        },
    };
    combined.unwrap_or(Bearing::None)
}

/// The attribute that is `=` a value or `IN` a list of values, and the count of those.
fn equality(condition: Expr<'_>) -> Option<(Expr<'_>, usize)> {
    let is_key_value = |operand: Expr| matches!(operand.term(), Term::Value(value) if matches!(value.kind, Type::String | Type::Number | Type::Binary));
    let mut operands = condition.children();
    let subject = operands
        .next()
        .filter(|subject| subject.names().count() == 1)?;
    let is_equality = matches!(condition.term(), Term::Test(Test::Equal | Test::In));
    (is_equality && operands.clone().all(is_key_value)).then(|| (subject, operands.count()))
}
