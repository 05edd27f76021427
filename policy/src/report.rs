//! A recording summed up by pattern.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::recording::{Judged, Recorded, Recording};
use crate::usage::Usage;
use crate::{Access, Notation, Pattern, Policy, Remedy};

/// The requests under one `pattern` label.
#[derive(Debug, Default)]
pub struct Summary<'a> {
    pub engine: &'a str,
    /// A pattern's name, `unmapped:SHAPE_ID`, `unmapped:other` or `system`.
    pub label: String,
    /// Present if the map that was given has it.
    pub pattern: Option<Arc<Pattern>>,
    pub usage: Usage,
    pub entries: Vec<&'a Recorded>,
    /// For the shapes that scan, without repeats.
    pub remedies: Vec<Remedy>,
}

/// Sums up by the patterns of `policy`, or by the recorded names if it has no map.
/// Those that took the most time come first.
pub fn by_pattern<'a>(
    recording: &'a Recording,
    policy: &Arc<Policy>,
    notations: &[&'static dyn Notation],
) -> Vec<Summary<'a>> {
    const MOST_REMEDIES: usize = 16;
    let mut summaries = BTreeMap::<_, Summary<'a>>::new();
    for (entry, judged) in recording
        .entries()
        .iter()
        .zip(recording.judge(policy, notations))
    {
        let judged = judged.ok();
        let label = (judged.as_ref().filter(|_| policy.has_map()))
            .map_or_else(|| entry.label(), Judged::label);
        let summary = summaries.entry((label, &*entry.engine)).or_default();
        summary.usage += &entry.usage;
        summary.entries.push(entry);
        let Some(judged) = judged else { continue };
        summary.pattern = judged.pattern().cloned();
        let seen = &entry.usage.seen;
        if seen.access == Access::Scan && summary.remedies.len() < MOST_REMEDIES {
            let remedy = judged.notation.remedy(judged.shape, seen.route.as_deref());
            if !summary.remedies.contains(&remedy) {
                summary.remedies.push(remedy);
            }
        }
    }
    let named = summaries.into_iter().map(|((label, engine), sum)| Summary {
        engine,
        label,
        ..sum
    });
    let mut summaries: Vec<_> = named.collect();
    summaries.sort_by_cached_key(|summary| Reverse(summary.usage.latency.total()));
    summaries
}
