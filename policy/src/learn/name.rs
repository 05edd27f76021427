//! Names for patterns, made from their shapes alone: `find-users-by-email`.

use foldhash::HashSet;

use crate::model::Predicate;
use crate::{Clause, Operator, Policy, Shape, Term};

const MOST_FIELDS: usize = 3;
/// Leaves room for an id within the longest name that a map takes.
const LONGEST: usize = 100;

/// The names that are in use.
pub(super) struct Names(HashSet<String>);

impl Names {
    pub fn of(policy: &Policy) -> Self {
        let patterns = policy.patterns().iter();
        Self(patterns.map(|pattern| pattern.name.to_string()).collect())
    }

    /// The shortest name for `shape` that is still free.
    pub fn take(&mut self, shape: &Shape) -> String {
        let choices = choices(shape);
        let [.., last] = choices.clone();
        let numbered = (2..).map(|number: u64| format!("{last}-{number}"));
        let mut names = choices.into_iter().chain(numbered);
        (names.find(|name| self.0.insert(name.clone()))).unwrap_or_default()
    }
}

/// A name for a pattern that is to stand beside unknown others.
pub(super) fn particular(shape: &Shape) -> String {
    let [_, name, ..] = choices(shape);
    name
}

/// Names from the shortest to the most particular, for when the shorter are taken.
fn choices(shape: &Shape) -> [String; 5] {
    let predicates = shape.predicates();
    let fields = |clauses: &[Clause], word: fn(&Predicate<'_>) -> String| {
        let tests = || (predicates.iter()).filter(|test| clauses.contains(&test.clause));
        let is_choice = tests().all(|test| test.alternative);
        list(tests().map(word), if is_choice { " or " } else { " and " })
    };
    let choosing = [Clause::Filter, Clause::Pipeline];
    let by_fields = phrase("by", &fields(&choosing, |test| test.path.clone()));
    let by_tests = phrase("by", &fields(&choosing, with_operator));
    let extras = [
        (Clause::Refinement, " filtered"),
        (Clause::Condition, " conditional"),
        (Clause::Sort, " sorted"),
    ]
    .map(|(clause, word)| {
        if shape.terms(clause).is_empty() {
            ""
        } else {
            word
        }
    })
    .concat();
    let sort = shape.terms(Clause::Sort).iter().map(sort_key);
    let stages = shape.terms(Clause::Pipeline).iter().filter_map(stage);
    let details = [
        phrase("where", &fields(&[Clause::Refinement], with_operator)),
        phrase("if", &fields(&[Clause::Condition], with_operator)),
        phrase("with", &list(stages, " ")),
        phrase("sorted", &list(sort, " ")),
    ]
    .concat();

    let index = shape.index.as_deref().unwrap_or_default();
    let target = list(shape.terms(Clause::Key).iter().filter_map(field), " ");
    let name = |resource: &str, rest: &[&str]| {
        kebab(&format!(
            "{} {resource} {index} {target} {}",
            shape.operation,
            rest.concat()
        ))
    };
    let (_, table) = (shape.resource.split_once('.')).unwrap_or(("", &shape.resource));
    [
        name(table, &[&by_fields]),
        name(table, &[&by_tests, &extras]),
        name(table, &[&by_tests, &details]),
        name(&shape.resource, &[&by_tests, &details]),
        format!("{}-{}", name(table, &[&by_fields]), shape.id()),
    ]
}

fn phrase(preposition: &str, words: &str) -> String {
    if words.is_empty() {
        return String::new();
    }
    format!(" {preposition} {words}")
}

fn list(words: impl Iterator<Item = String>, conjunction: &str) -> String {
    let mut words: Vec<_> = words.filter(|word| !word.trim().is_empty()).collect();
    words.dedup();
    words.truncate(MOST_FIELDS);
    words.join(conjunction)
}

fn with_operator(test: &Predicate<'_>) -> String {
    let operator = match test.operator {
        Operator::Eq | Operator::Element => "",
        Operator::In => "list",
        Operator::Gt => "after",
        Operator::Ge => "from",
        Operator::Lt => "before",
        Operator::Le => "to",
        Operator::Between => "range",
        Operator::BeginsWith => "prefix",
        Operator::Ne | Operator::NotIn => "except",
        Operator::Exists => "exists",
        Operator::Missing => "missing",
        Operator::Contains => "contains",
        Operator::Other(name) => name,
    };
    let not = if test.negated { "not" } else { "" };
    format!("{} {not} {operator}", test.path)
}

fn sort_key(term: &Term) -> String {
    match term {
        Term::Order {
            path,
            descending: true,
        } => format!("{path} desc"),
        Term::Order { path, .. } => path.clone(),
        _ => String::new(),
    }
}

/// The stages that test nothing: those that do are named by their fields.
fn stage(term: &Term) -> Option<String> {
    match term {
        Term::Call { name, arguments } if !matches!(arguments[..], [Term::All(_)]) => {
            Some(name.clone())
        }
        _ => None,
    }
}

fn field(term: &Term) -> Option<String> {
    match term {
        Term::Field(path) => Some(path.clone()),
        _ => None,
    }
}

/// Lower-case words joined by hyphens, split also where `camelCase` has a hump.
fn kebab(text: &str) -> String {
    let mut name = String::new();
    let mut previous = ' ';
    for letter in text.chars() {
        if letter.is_alphanumeric() && name.len() < LONGEST {
            let is_hump = previous.is_lowercase() && letter.is_uppercase();
            if !name.is_empty() && (is_hump || !previous.is_alphanumeric()) {
                name.push('-');
            }
            name.extend(letter.to_lowercase());
        }
        previous = letter;
    }
    name
}
