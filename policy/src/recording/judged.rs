//! Recorded requests under a map, which need not be the one that they ran under.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Recorded, Recording};
use crate::{Analysis, Notation, Pattern, Policy, Rule, RuleSet, Shape, Verdict};

/// What a policy would say of the requests of one recorded shape.
pub struct Judged<'a> {
    pub entry: &'a Recorded,
    pub shape: &'a Shape,
    pub notation: &'static dyn Notation,
    pub analysis: Arc<Analysis>,
    pub verdict: Verdict,
}

impl Recording {
    /// Judges each entry, or gives it back if it has no shape or none of `notations` is for it.
    pub fn judge<'a>(
        &'a self,
        policy: &Arc<Policy>,
        notations: &[&'static dyn Notation],
    ) -> impl Iterator<Item = Result<Judged<'a>, &'a Recorded>> {
        // Where literals tell thousands of patterns apart, their shape has an entry for each.
        let mut shared = HashMap::default();
        self.entries.iter().map(move |entry| {
            let analyse = |notation, shape: &'a Shape| {
                let key = (&entry.engine, shape);
                shared.get(&key).cloned().unwrap_or_else(|| {
                    let analysis = Arc::new(Analysis::new(policy, notation, shape.clone()));
                    if analysis.candidates().len() > 1 {
                        shared.insert(key, Arc::clone(&analysis));
                    }
                    analysis
                })
            };
            Judged::by(analyse, entry, notations).ok_or(entry)
        })
    }
}

impl<'a> Judged<'a> {
    pub fn new(
        entry: &'a Recorded,
        policy: &Arc<Policy>,
        notations: &[&'static dyn Notation],
    ) -> Option<Self> {
        let analyse =
            |notation, shape: &Shape| Analysis::new(policy, notation, shape.clone()).into();
        Self::by(analyse, entry, notations)
    }

    fn by(
        analyse: impl FnOnce(&'static dyn Notation, &'a Shape) -> Arc<Analysis>,
        entry: &'a Recorded,
        notations: &[&'static dyn Notation],
    ) -> Option<Self> {
        let shape = entry.shape.as_deref()?;
        let notation = *(notations.iter()).find(|notation| notation.engine() == entry.engine)?;
        let analysis = analyse(notation, shape);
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
        (self.pattern())
            .is_some_and(|own| !is_certain(own) && !self.analysis.candidates().any(is_certain))
    }
}
