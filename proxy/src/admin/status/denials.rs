//! What enforce denies, or would, and why.

use std::sync::Arc;

use serde::Serialize;
use shapegate_policy::recording::{Judged, Recording};
use shapegate_policy::{Policy, Rule, learn};

use crate::gate::Post;

/// A shape that was refused, or would have been, and that the map in force still refuses.
#[derive(Serialize)]
pub(super) struct Denial {
    pub requests: u64,
    upstream: String,
    label: String,
    shape: String,
    reasons: Vec<Reason>,
    /// Creates the missing index.
    command: Option<String>,
    yaml: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Reason {
    pub rule: Rule,
    pub text: String,
}

impl Denial {
    pub fn all_in(post: &Post, recording: &Recording, policy: &Arc<Policy>) -> Vec<Self> {
        let denial = |entry| {
            let judged = Judged::new(entry, policy, &[post.notation])?;
            let (mut rules, usage) = (judged.denying(), &entry.usage);
            if rules.iter().any(is_harmful) {
                rules.set(Rule::Unmapped, false);
            }
            let remedy = || {
                post.notation
                    .remedy(judged.shape, usage.seen.route.as_deref())
            };
            let reason = |rule| Reason {
                rule,
                text: judged.explain(rule),
            };
            (!rules.is_empty()).then(|| Self {
                requests: usage.denied + usage.would_deny,
                upstream: post.name.clone(),
                label: judged.label(),
                shape: judged.shape.id(),
                reasons: rules.iter().map(reason).collect(),
                command: rules
                    .contains(Rule::Scan)
                    .then(|| remedy().command)
                    .flatten(),
                yaml: yaml_to_paste(&judged).filter(|_| rules.contains(Rule::Unmapped)),
            })
        };
        let refused = recording
            .entries()
            .iter()
            .filter(|entry| entry.usage.denied + entry.usage.would_deny > 0);
        refused.filter_map(denial).collect()
    }
}

/// The pattern for an unmapped shape.
pub(super) fn yaml_to_paste(judged: &Judged<'_>) -> Option<String> {
    (judged.pattern().is_none() && !judged.verdict.violations.iter().any(is_harmful))
        .then(|| learn::pattern_yaml(judged.notation, judged.shape))
}

/// Nobody is invited to map an attack or an accident.
fn is_harmful(rule: Rule) -> bool {
    rule.may_be_attack() || rule == Rule::Destructive
}
