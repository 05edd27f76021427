//! The shapes that are never learned: attacks, and what looks like one.

use foldhash::HashMap;

use crate::model::Predicate;
use crate::recording::Judged;
use crate::rules::operator_injection::SCALARS;
use crate::{Clause, Operator, Rule, Shape, Term, Traits, Type, Types};

/// A shape is compared with this many others that test its fields, the plainest first.
const MOST_TWINS: usize = 64;

/// The types on which applications ask for ranges. Every string is greater than "".
const RANGED: Types = Types::of(Type::Number)
    .union(Types::of(Type::Date))
    .union(Types::of(Type::Timestamp))
    .union(Types::of(Type::ObjectId))
    .union(Types::of(Type::Uuid));

/// Why shapes are refused, where no rule says so.
pub(super) struct Refusals<'a>(HashMap<&'a Shape, String>);

impl<'a> Refusals<'a> {
    /// Finds each shape that is another with a catch-all in place of a plain value.
    pub fn among(recorded: &[Judged<'a>]) -> Self {
        let mut by_fields = HashMap::<_, Vec<_>>::default();
        for Judged { shape, .. } in recorded {
            if !shape.traits.contains(Traits::FIXED_OPERATORS) {
                let tests = reading_tests(shape);
                let twins = by_fields.entry(outline(shape, &tests)).or_default();
                twins.push((*shape, tests));
            }
        }
        let mut refusals = HashMap::default();
        for twins in by_fields.values_mut() {
            twins.sort_by_cached_key(|(shape, tests)| {
                (tests.iter().filter(|test| !is_plain(test)).count(), *shape)
            });
            for (shape, tests) in twins.iter() {
                let mut honest = twins.iter().take(MOST_TWINS);
                if let Some(path) = honest.find_map(|(_, plain)| loosened_field(plain, tests)) {
                    let reason = format!(
                        "{shape} could match anything on {path}, where the same query otherwise \
                         has a plain value. That is how an operator injection looks."
                    );
                    refusals.insert(*shape, reason);
                }
            }
        }
        Self(refusals)
    }

    pub fn add(&mut self, shape: &'a Shape, reason: String) {
        self.0.insert(shape, reason);
    }

    /// Why it may get neither a pattern nor an excuse.
    pub fn reason(&self, judged: &Judged<'_>) -> Option<String> {
        let is_unmapped = judged.pattern().is_none();
        let has = |traits| is_unmapped && judged.shape.traits.contains(traits);
        let mut broken = judged.verdict.violations;
        // Turning a rule off does not make its catch safe to learn.
        for (rule, traits) in [
            (Rule::Unreadable, Traits::UNREADABLE),
            (Rule::ServerJs, Traits::JAVASCRIPT),
        ] {
            broken.set(rule, broken.contains(rule) || has(traits));
        }
        match broken.iter().find(|rule| rule.may_be_attack()) {
            Some(rule) => Some(format!("{rule}: {}", judged.explain(rule))),
            None => self.0.get(judged.shape).filter(|_| is_unmapped).cloned(),
        }
    }
}

/// What an injection leaves as it is: all but the way in which each field is tested.
fn outline(shape: &Shape, tests: &[Predicate<'_>]) -> (Shape, Vec<(Clause, String)>) {
    fn drop_tests(term: &mut Term) {
        match term {
            Term::All(tests) => tests.clear(),
            Term::Value(hole) | Term::List(hole) => hole.types = Types::NONE,
            _ => term.children_mut().iter_mut().for_each(drop_tests),
        }
    }
    let mut fields: Vec<_> = tests
        .iter()
        .map(|test| (test.clause, test.path.clone()))
        .collect();
    fields.sort_unstable();
    fields.dedup();
    let mut rest = shape.clone();
    rest.clauses.values_mut().for_each(drop_tests);
    (rest, fields)
}

/// A write's condition is left out: optimistic locking asks "equal" and "missing" of one field.
fn reading_tests(shape: &Shape) -> Vec<Predicate<'_>> {
    let mut tests = shape.predicates();
    tests.retain(|test| test.clause != Clause::Condition);
    tests
}

/// The field on which `given` has a catch-all, if it differs from `plain` only at plain values.
fn loosened_field<'p>(plain: &[Predicate<'_>], given: &'p [Predicate<'_>]) -> Option<&'p str> {
    let mut loosened = None;
    for test in given {
        let on_field =
            || (plain.iter()).filter(|own| (own.clause, &own.path) == (test.clause, &test.path));
        let is_same = |own: &Predicate<'_>| {
            (own.operator, own.negated) == (test.operator, test.negated)
                && is_narrow(own) == is_narrow(test)
        };
        if on_field().any(is_same) {
            continue;
        }
        if !on_field().any(is_plain) {
            return None;
        }
        loosened = loosened.or((!is_narrow(test)).then_some(test.path.as_str()));
    }
    loosened
}

fn is_plain(test: &Predicate<'_>) -> bool {
    test.is_equality() && matches!(test.operands, [Term::Value(hole)] if SCALARS.covers(hole.types))
}

/// Whether it is a test that applications use beside equality, and attackers gain little by.
fn is_narrow(test: &Predicate<'_>) -> bool {
    let types = match test.operator {
        Operator::Eq | Operator::In => SCALARS.union(Types::of(Type::Null)),
        Operator::Gt | Operator::Ge | Operator::Lt | Operator::Le => RANGED,
        Operator::Between | Operator::BeginsWith => SCALARS,
        _ => return false,
    };
    let is_covered = |operand: &Term| match operand {
        Term::Value(hole) => types.covers(hole.types),
        Term::List(hole) => *test.operator == Operator::In && types.covers(hole.types),
        _ => false,
    };
    !test.negated && test.operands.iter().all(is_covered)
}
