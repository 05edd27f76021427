//! What each rule does, layer by layer: defaults, the map, a resource, a pattern.

use super::Thresholds;
use crate::rules::Action;
use crate::{Pattern, Rule, RuleSet};

/// The rules and thresholds in force for one query.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Settings {
    /// The rules that are not off.
    pub active: RuleSet,
    /// Those of them that deny.
    pub denying: RuleSet,
    pub thresholds: Thresholds,
}

/// What one layer of a map changes.
#[derive(Clone, Debug, Default)]
pub(super) struct Overrides {
    pub rules: Vec<(Rule, Action)>,
    pub thresholds: Thresholds,
}

impl Settings {
    pub(super) fn defaults() -> Self {
        let rules = Rule::ALL.iter();
        rules.fold(Self::default(), |settings, &rule| {
            settings.set(rule, rule.doc().default)
        })
    }

    pub(super) fn with(mut self, overrides: &Overrides) -> Self {
        self.thresholds = overrides.thresholds.or(self.thresholds);
        overrides
            .rules
            .iter()
            .fold(self, |settings, &(rule, action)| settings.set(rule, action))
    }

    /// These settings, for a query that matches `pattern`.
    pub fn for_pattern(mut self, pattern: &Pattern) -> Self {
        self.thresholds = pattern.thresholds.or(self.thresholds);
        // A failed probe must not be an outage for a query that the team has vouched for.
        self.denying.set(Rule::Unverified, false);
        pattern
            .allow
            .iter()
            .fold(self, |settings, rule| settings.set(rule, Action::Off))
    }

    pub(crate) fn set(mut self, rule: Rule, action: Action) -> Self {
        self.active.set(rule, action != Action::Off);
        self.denying.set(rule, action == Action::Deny);
        self
    }
}
