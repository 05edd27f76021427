//! Recorded requests under a map, which need not be the one that they ran under.

use std::sync::Arc;

use super::{Recorded, Recording};
use crate::{Analysis, Notation, Pattern, Policy, Rule, RuleSet, Shape, Verdict};

/// What a policy would say of the requests of one recorded shape.
pub struct Judged<'a> {
    pub entry: &'a Recorded,
    pub shape: &'a Shape,
    pub notation: &'static dyn Notation,
    pub analysis: Analysis,
    pub verdict: Verdict,
}

impl Recording {
    /// Judges each entry that has a shape, on an engine that one of `notations` is for.
    pub fn judge<'a>(
        &'a self,
        policy: &Arc<Policy>,
        notations: &[&'static dyn Notation],
    ) -> impl Iterator<Item = Judged<'a>> {
        (self.entries.iter()).filter_map(move |entry| Judged::new(entry, policy, notations))
    }
}

impl<'a> Judged<'a> {
    pub fn new(
        entry: &'a Recorded,
        policy: &Arc<Policy>,
        notations: &[&'static dyn Notation],
    ) -> Option<Self> {
        let shape = entry.shape.as_deref()?;
        let notation = *(notations.iter()).find(|notation| notation.engine() == entry.engine)?;
        let analysis = Analysis::new(policy, notation, shape.clone());
        let was_missed = |pattern: &Pattern| {
            entry.literals.missed.contains(&pattern.fingerprint)
                && !entry.literals.matched.contains(&pattern.fingerprint)
        };
        let verdict =
            analysis.judge_recorded(&entry.usage.seen, entry.pattern.as_deref(), was_missed);
        Some(Self {
            entry,
            shape,
            notation,
            analysis,
            verdict,
        })
    }

    pub fn pattern(&self) -> Option<&Arc<Pattern>> {
        self.analysis.pattern(self.verdict)
    }

    /// The `pattern` label that its requests would have.
    pub fn label(&self) -> String {
        let named = self.pattern().map(|pattern| pattern.name.to_string());
        named.unwrap_or_else(|| self.entry.unmapped_label())
    }

    /// The rules that it breaks and that deny.
    pub fn denying(&self) -> RuleSet {
        let settings = self.analysis.settings(self.verdict);
        self.verdict.violations.intersection(settings.denying)
    }

    /// Whether it is unmapped, no attack, and nothing but errors came of it. Denying it harms nobody.
    pub fn is_mere_mistake(&self) -> bool {
        let (usage, broken) = (&self.entry.usage, self.verdict.violations);
        !usage.was_run()
            && usage.denied == 0
            && usage.errors.iter().next().is_some()
            && self.pattern().is_none()
            && !self.entry.is_upkeep()
            && !broken.contains(Rule::ServerJs)
            && !broken.contains(Rule::OperatorInjection)
    }

    /// Says what is wrong and how to fix it.
    pub fn explain(&self, rule: Rule) -> String {
        let seen = &self.entry.usage.seen;
        (self.analysis).explain(rule, self.verdict, seen, Some(self.shape))
    }

    /// Whether it is mapped only if its values are as a pattern wants them, which nobody saw.
    pub fn rests_on_unseen_literals(&self) -> bool {
        let is_certain = |pattern: &Arc<Pattern>| {
            let changes_any_field = pattern.changes.iter().all(|(_, glob)| glob == "*");
            (changes_any_field && !pattern.has_literals())
                || self.entry.literals.matched.contains(&pattern.fingerprint)
        };
        self.pattern().is_some() && !self.analysis.candidates().any(is_certain)
    }
}
