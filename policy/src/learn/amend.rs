//! What the recording says under the map with its new patterns.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::name::Names;
use super::suspect::Refusals;
use super::text::MapText;
use super::{Learned, Options, budget, general, print};
use crate::recording::Judged;
use crate::rules::over_budget::Cost;
use crate::{Access, Pattern, Rule, Traits};

/// Starts the comment in a learned pattern that breaks a rule. While it stands, the pattern may
/// still be excused; a pattern without it is a person's, and is never widened.
const BREAKS: &str = "Breaks ";
/// Starts the comment that stands for a shape. The id after it keeps it from being written twice.
const NOT_LEARNED: &str = "Not learned: shape ";
const NO_PLAN: &str = "perhaps. Its plan could not be had, as when its resource was not there yet.";

/// How the requests that matched one pattern fared.
#[derive(Default)]
struct Record {
    broken: BTreeMap<Rule, String>,
    cost: Cost,
    may_scan: bool,
    has_plan: bool,
}

/// Adds fixes, excuses and budgets to patterns.
pub(super) fn patterns(
    recorded: &[Judged<'_>],
    options: Options,
    map: &mut MapText<'_>,
    learned: &mut Learned,
) {
    let added: HashSet<_> = learned.added.iter().cloned().collect();
    for (pattern, record) in records(recorded) {
        let (mut broken, cost) = (record.broken, record.cost);
        let is_denied = !broken.is_empty();
        // The upsert that creates a collection has no plan, and every later one may scan.
        if record.may_scan && !record.has_plan {
            broken.entry(Rule::Scan).or_insert(NO_PLAN.to_owned());
        }
        let name = pattern.name.to_string();
        let is_new = added.contains(&name);
        let mut lines = Vec::new();
        for (rule, explanation) in broken.iter().filter(|_| is_new) {
            lines.extend(print::comment(&format!("{BREAKS}{rule}: {explanation}")));
        }

        let has = |start: &str| map.has_line(pattern, start);
        let is_open =
            has(&format!("# {BREAKS}")) && !["allow", "reason", "expires"].into_iter().any(has);
        match options.accept_until.filter(|_| is_new || is_open) {
            _ if broken.is_empty() => {}
            Some(last_day) => {
                let rules: Vec<_> = broken.keys().map(|rule| rule.id()).collect();
                lines.push(format!("allow: [{}]", rules.join(", ")));
                lines.push("reason: Was already running when the map was learned.".to_owned());
                lines.push(format!("expires: {last_day}"));
                learned.excused.push(name.clone());
            }
            None => learned.denied.extend(is_denied.then(|| name.clone())),
        }

        let wants_budget =
            options.budgets && pattern.budget == Default::default() && !has("budget");
        let proposal = budget::propose(&cost).filter(|_| wants_budget);
        let is_budgeted = proposal.is_some();
        lines.extend(proposal);
        if !lines.is_empty() && map.extend_pattern(pattern, &lines) && is_budgeted {
            learned.budgeted.push(name);
        }
    }
}

/// In the order of the file. Only what the database accepted counts, and never an attack.
fn records<'j>(recorded: &'j [Judged<'_>]) -> impl Iterator<Item = (&'j Pattern, Record)> {
    let mut records = BTreeMap::new();
    for judged in recorded {
        let is_honest = judged.entry.usage.was_run()
            && !judged.verdict.violations.iter().any(Rule::may_be_attack);
        let Some(pattern) = judged.pattern().filter(|_| is_honest) else {
            continue;
        };
        let entry = records.entry((pattern.line, &pattern.name));
        let (_, record) = entry.or_insert_with(|| (&**pattern, Record::default()));
        record.cost += &Cost::of(&judged.entry.usage);
        for rule in judged.denying().iter() {
            let explanation = record.broken.entry(rule);
            explanation.or_insert_with(|| without_id(&judged.explain(rule)).to_owned());
        }
        let settings = judged.analysis.settings(judged.verdict);
        let access = judged.entry.usage.seen.access;
        record.has_plan |= access.is_plan();
        record.may_scan |= matches!(access, Access::Unknown | Access::Unverified)
            && settings.denying.contains(Rule::Scan);
    }
    records.into_values()
}

/// Writes a comment for each shape that is refused, and lists the others that are still unmapped.
pub(super) fn leftovers(
    recorded: &[Judged<'_>],
    refusals: &Refusals<'_>,
    mut names: Names,
    map: &mut MapText<'_>,
    learned: &mut Learned,
) -> Result<(), String> {
    let noted: HashSet<_> = map.comments_after(NOT_LEARNED).collect();
    let mut left = BTreeMap::new();
    for judged in recorded {
        let reason = refusals
            .reason(judged)
            .filter(|_| !judged.is_mere_mistake());
        if reason.is_some() || (judged.pattern().is_none() && !judged.entry.is_upkeep()) {
            let (_, known) = left.entry(judged.shape).or_insert((judged.notation, None));
            *known = known.take().or(reason);
        }
    }
    for (shape, (notation, reason)) in left {
        let id = shape.id();
        let Some(reason) = reason else {
            learned.unaccepted.push(format!("{shape} (shape {id})"));
            continue;
        };
        learned.commented.push(format!("{shape} (shape {id})"));
        if noted.contains(&*format!("{id}.")) {
            continue;
        }
        let mut lines = print::comment(&format!("{NOT_LEARNED}{id}. {}", without_id(&reason)));
        if !shape.traits.contains(Traits::UNREADABLE) {
            let shape = general::generalise(shape);
            let pattern = print::pattern(&names.take(&shape), notation, &shape);
            lines.extend(pattern.iter().map(|line| format!("# {line}")));
        }
        map.append(&lines)?;
    }
    Ok(())
}

/// An explanation ends with the id of its shape, which means nothing to a map's reader.
fn without_id(explanation: &str) -> &str {
    (explanation.rsplit_once(" Shape ")).map_or(explanation, |(text, _)| text)
}
