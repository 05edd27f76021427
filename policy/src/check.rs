//! What stands between a map and enforcing it on recorded traffic.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::civil::Date;
use serde::Serialize;

use crate::recording::{Judged, Recorded, Recording};
use crate::rules::over_budget::Cost;
use crate::usage::{Counts, Usage};
use crate::{Access, Notation, Pattern, Policy, Rule};

/// Rules that only replies can show, so that the gateway's counts are all there is of them.
const SEEN_IN_REPLIES: [Rule; 3] = [Rule::UnboundedRead, Rule::HotKey, Rule::Tombstones];
const UNKNOWN_PLAN: &str = "unknown-plan";

#[derive(Debug, Default, Serialize)]
pub struct Review {
    pub patterns: usize,
    /// Recorded requests, without upkeep.
    pub requests: u64,
    /// Those that enforce would deny.
    pub denied: u64,
    /// The same by rule. A request that breaks two counts to both.
    pub denied_by_rule: Counts<Rule>,
    /// The gravest first.
    pub findings: Vec<Finding>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub level: Level,
    /// A rule, or `expired`, `not-judged`, `refused`, `unknown-plan`, `unseen-literal`, `unused`.
    pub kind: &'static str,
    /// The `pattern` label that it is about.
    pub pattern: String,
    /// Where that pattern stands in the map.
    pub line: Option<usize>,
    pub requests: u64,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Fails the check.
    Error,
    Warning,
    Note,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

pub fn check(
    policy: &Arc<Policy>,
    recording: Option<&Recording>,
    notations: &[&'static dyn Notation],
    today: Date,
) -> Review {
    let mut checker = Checker::default();
    let judged = recording.map(|recording| recording.judge(policy, notations));
    for judged in judged.into_iter().flatten() {
        match judged {
            Ok(judged) => checker.requests(&judged),
            Err(entry) => checker.unjudged(entry),
        }
    }
    for pattern in policy.patterns() {
        checker.expiry(pattern, today);
        if recording.is_some() {
            checker.cost(policy, pattern);
        }
    }
    let mut findings: Vec<_> = checker.findings.into_values().collect();
    findings
        .retain(|found| found.kind != UNKNOWN_PLAN || !checker.planned.contains(&found.pattern));
    findings.sort_by_key(|finding| (finding.level, finding.line));
    let entries = recording.into_iter().flat_map(Recording::entries);
    let counted = entries.filter(|entry| !entry.is_upkeep());
    Review {
        patterns: policy.patterns().len(),
        requests: counted.fold(0, |sum, entry| entry.usage.requests().saturating_add(sum)),
        findings,
        ..checker.review
    }
}

#[derive(Default)]
struct Checker {
    review: Review,
    /// One for each level, kind and label, however many shapes show it.
    findings: BTreeMap<(Level, &'static str, String), Finding>,
    costs: HashMap<Arc<str>, Cost>,
    /// The labels for which some plan is known.
    planned: HashSet<String>,
}

impl Checker {
    fn requests(&mut self, judged: &Judged<'_>) {
        let (shape, usage) = (judged.shape, &judged.entry.usage);
        let (label, line) = (judged.label(), judged.pattern().map(|pattern| pattern.line));
        if let Some(pattern) = judged.pattern() {
            *self.costs.entry(pattern.name.clone()).or_default() += &Cost::of(usage);
        }
        let mut find = |level, kind, requests, message: &dyn Fn() -> String| {
            add(
                &mut self.findings,
                level,
                kind,
                (&label, line),
                requests,
                message,
            );
        };

        if judged.is_mere_mistake() {
            return find(Level::Warning, "refused", usage.requests(), &|| {
                format!("{shape} matches no pattern, and the database has never accepted it.")
            });
        }

        let attack = judged.denying().iter().find(|rule| rule.may_be_attack());
        let mut denied = 0;
        for rule in judged.verdict.violations.iter() {
            let requests = requests_breaking(rule, usage);
            let mut level = Level::Warning;
            if judged.denying().contains(rule) {
                (level, denied) = (Level::Error, denied.max(requests));
                self.review.denied_by_rule.add(rule, requests);
            }
            // Nobody should be told to map an attack, or to build an index for it.
            if attack.is_none_or(|attack| attack == rule) {
                find(level, rule.id(), requests, &|| judged.explain(rule));
            }
        }
        self.review.denied = self.review.denied.saturating_add(denied);

        let active = judged.analysis.settings(judged.verdict).active;
        for rule in SEEN_IN_REPLIES
            .into_iter()
            .filter(|&rule| active.contains(rule))
        {
            let requests = usage.violations.get(rule);
            if requests > 0 && !judged.verdict.violations.contains(rule) {
                find(Level::Warning, rule.id(), requests, &|| {
                    judged.explain(rule)
                });
            }
        }
        if usage.seen.access == Access::Unknown {
            find(Level::Note, UNKNOWN_PLAN, usage.requests(), &|| {
                format!(
                    "{shape} had nothing to plan, as on a missing collection, so it may yet scan."
                )
            });
        }
        if usage.seen.access.is_plan() {
            self.planned.insert(label.clone());
        }
        if judged.rests_on_unseen_literals() {
            find(Level::Note, "unseen-literal", usage.requests(), &|| {
                format!(
                    "{shape} was not recorded under this pattern as it is written, and a \
                     recording has no values. Its literals and changed fields are taken to match."
                )
            });
        }
    }

    fn unjudged(&mut self, entry: &Recorded) {
        let level = match &entry.pattern {
            _ if entry.is_upkeep() => return,
            Some(name) => {
                *self.costs.entry(name.clone()).or_default() += &Cost::of(&entry.usage);
                Level::Warning
            }
            None => Level::Error,
        };
        let message = || match entry.shape {
            Some(_) => format!("This shapegate does not know the engine {}.", entry.engine),
            None => "These requests were counted without their shapes, which were too many or \
                     too large. Raise `limits.shapes`, and record again."
                .to_owned(),
        };
        let (place, requests) = ((&*entry.label(), None), entry.usage.requests());
        add(
            &mut self.findings,
            level,
            "not-judged",
            place,
            requests,
            &message,
        );
    }

    fn expiry(&mut self, pattern: &Pattern, today: Date) {
        if let Some(last_day) = pattern.expires.filter(|&last_day| last_day < today) {
            let message =
                format!("Its `allow` ran out on {last_day}. Fix the query, or move `expires`.");
            self.about(pattern, Level::Error, "expired", 0, &message);
        }
    }

    fn cost(&mut self, policy: &Policy, pattern: &Pattern) {
        let Some(cost) = self.costs.remove(&pattern.name) else {
            return self.about(
                pattern,
                Level::Note,
                "unused",
                0,
                "No recorded request matches it.",
            );
        };
        let settings = policy
            .settings(&pattern.shape.resource)
            .for_pattern(pattern);
        let breaches = cost.breaches(&pattern.budget);
        if settings.active.contains(Rule::OverBudget) && !breaches.is_empty() {
            let breaches: Vec<_> = breaches.iter().map(ToString::to_string).collect();
            let message = format!("{}. {}", breaches.join("; "), Rule::OverBudget.doc().fix);
            self.about(
                pattern,
                Level::Error,
                Rule::OverBudget.id(),
                cost.answered,
                &message,
            );
        }
    }

    fn about(
        &mut self,
        pattern: &Pattern,
        level: Level,
        kind: &'static str,
        requests: u64,
        message: &str,
    ) {
        let place = (&*pattern.name, Some(pattern.line));
        add(&mut self.findings, level, kind, place, requests, &|| {
            message.to_owned()
        });
    }
}

/// The map and the shape settle some rules for all requests. Others vary from one to the next.
fn requests_breaking(rule: Rule, usage: &Usage) -> u64 {
    match (rule, usage.violations.get(rule)) {
        (Rule::Scan, _) => usage.scans.max(1),
        (Rule::Unmapped | Rule::OperatorInjection, _) | (_, 0) => usage.requests(),
        (_, counted) => counted,
    }
}

fn add(
    findings: &mut BTreeMap<(Level, &'static str, String), Finding>,
    level: Level,
    kind: &'static str,
    (pattern, line): (&str, Option<usize>),
    requests: u64,
    message: &dyn Fn() -> String,
) {
    let entry = findings.entry((level, kind, pattern.to_owned()));
    let finding = entry.or_insert_with(|| Finding {
        level,
        kind,
        pattern: pattern.to_owned(),
        line,
        requests: 0,
        message: message(),
    });
    finding.requests = finding.requests.saturating_add(requests);
}
