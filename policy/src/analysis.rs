//! What follows from a shape alone, and the verdict on one query of that shape.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::Arc;

use crate::map::Settings;
use crate::model::FieldNames;
use crate::pattern::{Fit, LiteralIndex};
use crate::recording::Literals;
use crate::rules::{self, Action, Case, Injection};
use crate::usage::Seen;
use crate::{Access, Facts, Notation, Pattern, Policy, Query, Route, Rule, RuleSet, Shape};

/// The slow part of judging, done once for each spelling and policy.
pub struct Analysis {
    policy: Arc<Policy>,
    notation: &'static dyn Notation,
    shape: Shape,
    /// The patterns that the shape fits, the most specific first.
    candidates: Vec<Candidate>,
    /// Absent when the first candidate, if there is one, takes every query of this shape.
    by_literal: Option<LiteralIndex>,
    /// For a query that matches none of them.
    unmapped: Settings,
    injection: Option<Injection>,
    item_limit: u64,
}

struct Candidate {
    pattern: Arc<Pattern>,
    settings: Settings,
    has_literals: bool,
}

/// What the policy says of one query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// Which of the analysis' candidates it matched. See [`Analysis::pattern`].
    pub candidate: Option<usize>,
    /// Every rule that it breaks and that is not off.
    pub violations: RuleSet,
    /// The first of them that denies.
    pub denied_by: Option<Rule>,
}

impl Analysis {
    pub fn new(policy: &Arc<Policy>, notation: &'static dyn Notation, shape: Shape) -> Self {
        let settings = policy.settings(&shape.resource);
        let mut fitting: Vec<_> = (policy.patterns_for(&shape).into_iter())
            .filter_map(|pattern| Some((Fit::of_shape(pattern).shape(&shape)?, pattern)))
            .collect();
        fitting.sort_by_key(|(specificity, _)| Reverse(*specificity));
        let candidates: Vec<_> = (fitting.iter())
            .map(|&(_, pattern)| Candidate {
                pattern: Arc::clone(pattern),
                settings: settings.for_pattern(pattern),
                has_literals: pattern.has_literals(),
            })
            .collect();

        let is_choosy = |first: &Candidate| first.pattern.is_choosy();
        let by_literal = candidates.first().is_some_and(is_choosy).then(|| {
            let patterns: Vec<_> = candidates
                .iter()
                .map(|candidate| &*candidate.pattern)
                .collect();
            LiteralIndex::new(&shape, &patterns)
        });
        Self {
            policy: Arc::clone(policy),
            notation,
            // A shape can fit another entity's pattern, and then miss that by a literal.
            injection: (candidates.iter().all(is_choosy))
                .then(|| Injection::find(&shape, &policy.patterns_on_fields_of(&shape)))
                .flatten(),
            unmapped: if policy.has_map() {
                settings
            } else {
                settings.set(Rule::Unmapped, Action::Off)
            },
            item_limit: notation.item_limit(),
            shape,
            candidates,
            by_literal,
        }
    }

    /// Judges a query that is spelled as this shape. Allocates nothing.
    #[inline(always)]
    pub fn judge(&self, query: &Query) -> Verdict {
        let candidate = match &self.by_literal {
            None => (!self.candidates.is_empty()).then_some(0),
            Some(index) => index.first(query, |at| self.takes(&self.candidates[at], query)),
        };
        self.verdict(
            candidate,
            &query.facts,
            query.access,
            query.route.as_deref(),
        )
    }

    /// Judges recorded requests by the worst that was seen of them.
    ///
    /// A recording has no values, so literals are taken to be equal, except in patterns for which
    /// `is_ruled_out`. Among those that remain, the one named `recorded_as` is preferred.
    pub fn judge_recorded(
        &self,
        seen: &Seen,
        recorded_as: Option<&str>,
        is_ruled_out: impl Fn(&Pattern) -> bool,
    ) -> Verdict {
        let possible =
            self.candidates
                .iter()
                .enumerate()
                .filter(|(_, Candidate { pattern, .. })| {
                    !is_ruled_out(pattern)
                        && seen
                            .changes
                            .iter()
                            .all(|operator| pattern.permits_change(operator, None))
                });
        let chosen =
            possible.min_by_key(|(_, candidate)| Some(&*candidate.pattern.name) != recorded_as);
        self.verdict(
            chosen.map(|(at, _)| at),
            &seen.facts,
            seen.access,
            seen.route.as_deref(),
        )
    }

    /// How a query compares with the patterns that its shape alone does not settle.
    pub fn literals(&self, query: &Query, verdict: Verdict) -> Literals {
        // Thousands of patterns may share a shape, and each match must not list all the others.
        const RIVALS: usize = 64;
        let compared = verdict.candidate.map_or(usize::MAX, |_| RIVALS);
        let rivals = self.candidates.iter().take(compared);
        let missed = rivals.filter(|candidate| !self.takes(candidate, query));
        let matched = self.pattern(verdict).filter(|pattern| pattern.is_choosy());
        Literals {
            matched: matched.iter().map(|pattern| pattern.fingerprint).collect(),
            missed: missed.map(|rival| rival.pattern.fingerprint).collect(),
        }
    }

    /// As the client spelled it, so not to be shown.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The patterns that the shape fits, given the right values.
    pub fn candidates(&self) -> impl ExactSizeIterator<Item = &Arc<Pattern>> {
        self.candidates.iter().map(|candidate| &candidate.pattern)
    }

    #[inline]
    pub fn pattern(&self, verdict: Verdict) -> Option<&Arc<Pattern>> {
        verdict.candidate.map(|at| &self.candidates[at].pattern)
    }

    #[inline]
    pub fn settings(&self, verdict: Verdict) -> &Settings {
        self.settings_of(verdict.candidate)
    }

    /// Says what is wrong and how to fix it, with no values.
    ///
    /// `shown` is the canonical shape that the query is counted under, if it has one.
    pub fn explain(
        &self,
        rule: Rule,
        verdict: Verdict,
        seen: &Seen,
        shown: Option<&Shape>,
    ) -> String {
        let own = || Cow::Owned(FieldNames::default().canonical(&self.shape));
        let shape = &shown.map_or_else(own, Cow::Borrowed);
        let case = self.case(
            verdict.candidate,
            &seen.facts,
            seen.access,
            seen.route.as_deref(),
        );
        format!(
            "{} Shape {}.",
            rule.explain(&Case { shape, ..case }),
            shape.id()
        )
    }

    #[inline]
    fn takes(&self, candidate: &Candidate, query: &Query) -> bool {
        let pattern = &*candidate.pattern;
        query
            .changes()
            .all(|(operator, path)| pattern.permits_change(operator, Some(path)))
            && (!candidate.has_literals
                || Fit::of_values(pattern, query).shape(&self.shape).is_some())
    }

    #[inline]
    fn verdict(
        &self,
        candidate: Option<usize>,
        facts: &Facts,
        access: Access,
        route: Option<&Route>,
    ) -> Verdict {
        let case = self.case(candidate, facts, access, route);
        let violations = rules::broken_by(&case).intersection(case.settings.active);
        let denied_by = violations.intersection(case.settings.denying).iter().next();
        Verdict {
            candidate,
            violations,
            denied_by,
        }
    }

    #[inline]
    fn case<'a>(
        &'a self,
        candidate: Option<usize>,
        facts: &'a Facts,
        access: Access,
        route: Option<&'a Route>,
    ) -> Case<'a> {
        Case {
            policy: &self.policy,
            notation: self.notation,
            shape: &self.shape,
            pattern: candidate.map(|at| &*self.candidates[at].pattern),
            nearest: self.candidates.first().map(|candidate| &*candidate.pattern),
            settings: self.settings_of(candidate),
            injection: self.injection.as_ref().filter(|_| candidate.is_none()),
            item_limit: self.item_limit,
            facts,
            access,
            route,
        }
    }

    #[inline]
    fn settings_of(&self, candidate: Option<usize>) -> &Settings {
        candidate.map_or(&self.unmapped, |at| &self.candidates[at].settings)
    }
}
