//! New patterns: one for all the unmapped shapes that differ only in their types.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::name::Names;
use super::suspect::Refusals;
use super::text::MapText;
use super::{general, indented, print};
use crate::model::Predicate;
use crate::recording::Judged;
use crate::yaml::Source;
use crate::{Hole, Notation, Pattern, Policy, Shape, Term, Type, Types, glob};

pub(super) struct Draft<'j, 'a> {
    shape: Shape,
    notation: &'static dyn Notation,
    pub members: Vec<&'j Judged<'a>>,
}

/// The patterns to add, in the order in which to write them.
pub(super) fn drafts<'j, 'a>(
    recorded: &'j [Judged<'a>],
    refusals: &mut Refusals<'a>,
) -> Vec<Draft<'j, 'a>> {
    let is_learnable = |judged: &&Judged<'_>| {
        judged.pattern().is_none()
            && !judged.entry.is_upkeep()
            && judged.entry.usage.was_run()
            && refusals.reason(judged).is_none()
    };
    let mut drafts = merged(recorded.iter().filter(is_learnable));

    // The general come first, so that the particular can be left to them.
    drafts.sort_by_cached_key(|draft| Reverse((has_globs(&draft.shape), draft.shape.size())));
    let mut written = Policy::default();
    drafts.retain(|draft| match draft.compile() {
        Ok(pattern) if draft.is_covered(&pattern, &written) => false,
        Ok(pattern) => {
            written.add(pattern);
            true
        }
        Err(cause) => {
            for Judged { shape, .. } in &draft.members {
                refusals.add(shape, format!("{shape} has no pattern that fits: {cause}."));
            }
            false
        }
    });
    drafts.sort_by_cached_key(|Draft { shape, .. }| {
        let place = (shape.engine.clone(), shape.resource.clone());
        let action = (shape.kind, shape.operation.clone(), shape.index.clone());
        (place, action, shape.size(), shape.clone())
    });
    drafts
}

/// Appends them under a heading for each resource, and returns the names that they got.
pub(super) fn write(
    drafts: &[Draft<'_, '_>],
    mut taken: Names,
    map: &mut MapText<'_>,
) -> Result<Vec<String>, String> {
    let mut names = Vec::new();
    for group in drafts.chunk_by(|a, b| a.shape.resource == b.shape.resource) {
        map.append(&print::comment(&group[0].shape.resource))?;
        for draft in group {
            let name = taken.take(&draft.shape);
            let mut lines = draft.cautions();
            lines.extend(print::pattern(&name, draft.notation, &draft.shape));
            map.append(&lines)?;
            names.push(name);
        }
    }
    Ok(names)
}

fn merged<'j, 'a>(learnable: impl Iterator<Item = &'j Judged<'a>>) -> Vec<Draft<'j, 'a>> {
    let mut drafts = BTreeMap::new();
    for judged in learnable {
        let shape = general::comparable(judged.shape);
        let draft = drafts.entry(general::untyped(&shape));
        let draft = draft.or_insert_with(|| Draft {
            shape: shape.clone(),
            notation: judged.notation,
            members: Vec::new(),
        });
        general::merge_types(&mut draft.shape, &shape);
        draft.members.push(judged);
    }
    let finish = |draft: Draft<'j, 'a>| Draft {
        shape: general::generalise(&draft.shape),
        ..draft
    };
    drafts.into_values().map(finish).collect()
}

impl Draft<'_, '_> {
    /// Reads its text back alone, so that one odd shape cannot spoil the whole map.
    fn compile(&self) -> Result<Arc<Pattern>, String> {
        let entry = indented(&print::pattern("draft", self.notation, &self.shape));
        let text = format!("version: 1\npatterns:\n{entry}");
        let policy = Policy::parse(Source::new("", &text), &[self.notation]);
        let policy = policy.map_err(|error| error.message)?;
        let pattern = policy
            .patterns()
            .first()
            .filter(|own| self.is_taken_by(own));
        (pattern.cloned()).ok_or_else(|| "what it prints as reads as another query".to_owned())
    }

    fn is_taken_by(&self, pattern: &Pattern) -> bool {
        let takes = |member: &&Judged<'_>| {
            let mut changes = member.entry.usage.seen.changes.iter();
            pattern.fits(member.shape) && changes.all(|change| pattern.permits_change(change, None))
        };
        !pattern.has_literals() && self.members.iter().all(takes)
    }

    /// Whether another new pattern says all that its `own` would.
    fn is_covered(&self, own: &Pattern, written: &Policy) -> bool {
        written.patterns_for(&own.shape).iter().any(|other| {
            other.shape.clauses.keys().eq(own.shape.clauses.keys())
                // A test of any field at all does not name this query.
                && other.shape.predicates().iter().all(|test| test.path != "*")
                && self.is_taken_by(other)
        })
    }

    /// Comments on what it admits that a reviewer may want to keep out.
    fn cautions(&self) -> Vec<String> {
        let mut near = (self.members.iter()).flat_map(|member| member.analysis.candidates());
        let widened = near.next().map(|near| {
            format!(
                "Takes the values or changes that `{}` does not. Narrow it.",
                near.name
            )
        });
        let is_sometimes_null = |test: &Predicate<'_>| match test.operands {
            [Term::Value(Hole { types, .. })] if test.is_equality() => {
                types.has(Type::Null) && types.count() > 1 && !types.covers(Types::ANY)
            }
            _ => false,
        };
        let tests = self.shape.predicates().into_iter();
        let nulls = tests.filter(is_sometimes_null).map(|test| {
            format!(
                "{} was null at times. If no caller means that, remove the type.",
                test.path
            )
        });
        let cautions = widened.into_iter().chain(nulls);
        cautions.flat_map(|text| print::comment(&text)).collect()
    }
}

fn has_globs(shape: &Shape) -> bool {
    let tests = shape.predicates();
    tests.iter().any(|test| !glob::is_plain(&test.path))
}
