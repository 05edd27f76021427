//! A gate that enforces the default rules, and writes down what it is shown.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use shapegate_policy::learn::pattern_yaml;
use shapegate_policy::model::{FieldNames, mask_path};
use shapegate_policy::usage::{Capacity, Examined, Outcome};
use shapegate_policy::yaml::Source;
use shapegate_policy::{
    Access, Analysis, Clause, Kind, Notation, Operator, Policy, Query, Request, Rule, Shape, Term,
    Traits,
};
use shapegate_protocol::{Caller, Denial, Gate, Permit, ProbeResult};

#[derive(Clone)]
pub struct Witness {
    notation: &'static dyn Notation,
    policy: Arc<Policy>,
    log: Rc<RefCell<Vec<Judged>>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Judged {
    pub shape: Shape,
    pub access: Access,
    pub denied_by: Option<Rule>,
    /// Rows and reply bytes, once its request has been answered.
    pub cost: Option<(u64, u64)>,
}

impl Witness {
    pub fn new(notation: &'static dyn Notation, map: Option<&str>) -> Self {
        let parse = |map| Policy::parse(Source::new("map", map), &[notation]).expect("a valid map");
        Self {
            notation,
            policy: Arc::new(map.map(parse).unwrap_or_default()),
            log: Rc::default(),
        }
    }

    pub fn log(&self) -> Vec<Judged> {
        self.log.take()
    }

    fn denied_by(&self, query: &Query) -> Option<Rule> {
        let shape = query.shape(self.notation.engine());
        Analysis::new(&self.policy, self.notation, shape)
            .judge(query)
            .denied_by
    }

    /// A shape prints as a pattern that matches its request.
    ///
    /// `learn` checks what it writes, so it is enough that this holds for names as schemas have
    /// them. For any others, the pattern need only print and be read without a panic.
    fn assert_prints_back(&self, query: &Query, shape: &Shape) {
        let spelled = query.shape(self.notation.engine());
        let map = format!(
            "version: 1\npatterns:\n{}",
            pattern_yaml(self.notation, shape)
        );
        let policy = Policy::parse(Source::new("map", &map), &[self.notation]);
        if !has_usual_names(&spelled) || !has_valid_sort(&spelled) {
            return;
        }
        let policy = Arc::new(policy.unwrap_or_else(|error| panic!("{error}\n{map}")));
        let verdict = Analysis::new(&policy, self.notation, spelled).judge(query);
        assert!(
            verdict.candidate.is_some(),
            "its request does not match\n{map}"
        );
    }
}

impl Gate for Witness {
    fn enforces(&self) -> bool {
        true
    }

    fn policy(&self) -> Arc<Policy> {
        Arc::clone(&self.policy)
    }

    fn worth_probing(&self, request: &Request) -> bool {
        request
            .queries()
            .iter()
            .all(|query| self.denied_by(query).is_none())
    }

    fn judge(&self, request: &Request, _: Caller) -> Result<Permit, Denial> {
        for query in request.queries() {
            let shape = FieldNames::default().canonical(&query.shape(self.notation.engine()));
            if shape.kind != Kind::Upkeep && !shape.traits.contains(Traits::UNREADABLE) {
                self.assert_prints_back(query, &shape);
                assert!(
                    !self
                        .notation
                        .remedy(&shape, query.route.as_deref())
                        .fix
                        .is_empty()
                );
            }
            let judged = Judged {
                shape,
                access: query.access,
                denied_by: self.denied_by(query),
                cost: None,
            };
            self.log.borrow_mut().push(judged);
        }
        match request
            .queries()
            .iter()
            .filter_map(|query| self.denied_by(query))
            .min()
        {
            Some(rule) => Err(Denial {
                rule,
                message: rule.id().into(),
            }),
            None => Ok(Permit::default()),
        }
    }

    fn meter(&self, _: &Permit, outcome: &Outcome) {
        if let Some(last) = self.log.borrow_mut().last_mut() {
            last.cost = Some((outcome.rows, outcome.reply_bytes));
        }
    }

    fn resume(&self, _: &Permit) {}

    fn charge(&self, _: &Permit, _: usize, capacity: Capacity) {
        assert!(
            capacity.units.is_finite() && capacity.units >= 0.0,
            "{capacity:?}"
        );
    }

    fn examined(&self, _: &Permit, _: Examined) {}

    fn pattern_name(&self, _: &Permit) -> Option<Arc<str>> {
        None
    }

    fn probed(&self, _: ProbeResult) {}
}

fn has_usual_names(shape: &Shape) -> bool {
    fn is_usual(name: &str) -> bool {
        let is_word = |word: &str| {
            !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        // A star never stands for an operator, so one that looks like data has no pattern.
        let is_masked_operator = name.starts_with('$') && mask_path(name) != name;
        name.trim_start_matches('$').split('.').all(is_word) && !is_masked_operator
    }
    fn all_usual(term: &Term) -> bool {
        let is_own_usual = match term {
            Term::Test { path, operator, .. } => {
                is_usual(path) || (path.is_empty() && *operator != Operator::Eq)
            }
            Term::Call { name, .. }
            | Term::Order { path: name, .. }
            | Term::Field(name)
            | Term::Name(name) => is_usual(name),
            _ => true,
        };
        is_own_usual && term.children().iter().all(all_usual)
    }
    // The server refuses a CQL table whose keyspace nobody has named.
    (shape.engine != "cql" || shape.resource.contains('.'))
        && is_usual(&shape.resource)
        && shape.index.as_deref().is_none_or(is_usual)
        && shape.clauses.values().all(all_usual)
}

/// The server refuses any other, so it is never learned.
fn has_valid_sort(shape: &Shape) -> bool {
    let is_valid = |key: &Term| matches!(key.children(), [] | [Term::All(_)]);
    shape.terms(Clause::Sort).iter().all(is_valid)
}
