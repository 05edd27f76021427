//! New patterns: one for all the unmapped shapes that differ only in their types.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use serde_json::Value as Json;

use super::name::Names;
use super::suspect::Refusals;
use super::text::MapText;
use super::{general, print};
use crate::map::{Lookup, Marks, bare_pattern};
use crate::model::Predicate;
use crate::recording::Judged;
use crate::yaml::Source;
use crate::{Hole, Pattern, Policy, Request, Shape, Term, Type, Types, glob};

/// When the text of the new patterns is first read back.
#[derive(Clone, Copy)]
pub(super) enum Reading {
    /// With the finished map.
    Together,
    /// Each by itself, so that one odd shape cannot spoil the whole map. It takes longer.
    EachAlone,
}

/// Recorded shapes that are to get one pattern.
struct Group<'j, 'a> {
    shape: Shape,
    /// Never empty. Each has its position among all that were recorded.
    members: Vec<(usize, &'j Judged<'a>)>,
}

pub(super) struct Draft<'j, 'a> {
    group: Group<'j, 'a>,
    body: Vec<String>,
    /// Still without a name and a line.
    pattern: Pattern,
}

/// The patterns to add, in the order in which to write them.
pub(super) fn drafts<'j, 'a>(
    recorded: &'j [Judged<'a>],
    reading: Reading,
    refusals: &mut Refusals<'a>,
) -> Vec<Draft<'j, 'a>> {
    let is_learnable = |(_, judged): &(_, &Judged<'_>)| {
        judged.pattern().is_none()
            && !judged.entry.is_upkeep()
            && judged.entry.usage.was_run()
            && refusals.reason(judged).is_none()
    };
    let mut groups = merged(recorded.iter().enumerate().filter(is_learnable));

    // The general come first, so that the particular can be left to them.
    groups.sort_by_cached_key(|group| Reverse((has_globs(&group.shape), group.shape.size())));
    let (mut drafts, mut written) = (Vec::<Draft<'_, '_>>::new(), Lookup::default());
    let mut request = Request::default();
    for group in groups {
        let Judged {
            notation, shape, ..
        } = group.first();
        let marks = Marks::of_terms(shape, &[]);
        let query = notation.write(&group.shape);
        let is_covered = |own: &Pattern| {
            (written.find(&marks)).any(|at| group.is_covered(own, &drafts[at].pattern))
        };
        match group.compile(&query, reading, &mut request) {
            Ok(pattern) if is_covered(&pattern) => {}
            Ok(pattern) => {
                written.push(&pattern.shape, &Marks::of_terms(&pattern.shape, &[]));
                let body = print::body(notation.engine(), &query);
                drafts.push(Draft {
                    group,
                    body,
                    pattern,
                });
            }
            Err(cause) => {
                for Judged { shape, .. } in group.judged() {
                    refusals.add(shape, format!("{shape} has no pattern that fits: {cause}."));
                }
            }
        }
    }
    drafts.sort_by(|a, b| order(&a.group.shape).cmp(&order(&b.group.shape)));
    drafts
}

fn order(shape: &Shape) -> impl Ord {
    let place = (&shape.engine, &shape.resource);
    let action = (shape.kind, &shape.operation, &shape.index);
    (place, action, shape.size(), shape)
}

/// Adds them to a map's text, under a heading for each resource, and to its policy.
/// Returns the names that they got.
pub(super) fn write(
    drafts: Vec<Draft<'_, '_>>,
    taken: &mut Names,
    map: &mut MapText<'_>,
    policy: &mut Policy,
) -> Result<Vec<String>, String> {
    let (mut names, mut resource) = (Vec::new(), None);
    for draft in drafts {
        let (group, below) = (draft.group, draft.body.len());
        if resource.as_ref() != Some(&group.shape.resource) {
            map.append(&print::comment(&group.shape.resource))?;
        }
        let (name, mut lines) = (taken.take(&group.shape), group.cautions());
        lines.push(print::heading(&name));
        lines.extend(draft.body);
        policy.add(Arc::new(Pattern {
            name: name.as_str().into(),
            line: map.append(&lines)? - below,
            ..draft.pattern
        }));
        names.push(name);
        resource = Some(group.shape.resource);
    }
    Ok(names)
}

fn merged<'j, 'a>(learnable: impl Iterator<Item = (usize, &'j Judged<'a>)>) -> Vec<Group<'j, 'a>> {
    let mut groups = BTreeMap::new();
    for member @ (_, judged) in learnable {
        let shape = general::comparable(judged.shape);
        match groups.entry(general::untyped(&shape)) {
            Entry::Vacant(place) => {
                let members = vec![member];
                place.insert(Group { shape, members });
            }
            Entry::Occupied(mut group) => {
                general::merge_types(&mut group.get_mut().shape, &shape);
                group.get_mut().members.push(member);
            }
        }
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    (groups.iter_mut()).for_each(|group| general::open_empty_lists(&mut group.shape));
    groups
}

impl Draft<'_, '_> {
    /// Where the shapes that it is for stand among all that were recorded.
    pub fn members(&self) -> impl Iterator<Item = usize> {
        self.group.members.iter().map(|(position, _)| *position)
    }
}

impl<'a> Group<'_, 'a> {
    fn judged(&self) -> impl Iterator<Item = &Judged<'a>> {
        self.members.iter().map(|(_, judged)| *judged)
    }

    fn first(&self) -> &Judged<'a> {
        self.members[0].1
    }

    fn compile(
        &self,
        query: &Json,
        reading: Reading,
        room: &mut Request,
    ) -> Result<Pattern, String> {
        let notation = self.first().notation;
        let pattern = match reading {
            Reading::Together => bare_pattern(notation, query, room),
            Reading::EachAlone => {
                let text = print::body(notation.engine(), query).join("\n");
                let file: Json = (Source::new("", &text).parse()).map_err(|error| error.message)?;
                bare_pattern(notation, &file[notation.engine()], room)
            }
        };
        let pattern = pattern.map_err(|mistake| format!("pattern `draft`: {mistake}"))?;
        (self.is_taken_by(&pattern).then_some(pattern))
            .ok_or_else(|| "what it prints as reads as another query".to_owned())
    }

    fn is_taken_by(&self, pattern: &Pattern) -> bool {
        let takes = |member: &Judged<'_>| {
            let mut changes = member.entry.usage.seen.changes.iter();
            pattern.fits(member.shape) && changes.all(|change| pattern.permits_change(change, None))
        };
        !pattern.has_literals() && self.judged().all(takes)
    }

    /// Whether another new pattern says all that its `own` would.
    fn is_covered(&self, own: &Pattern, other: &Pattern) -> bool {
        other.shape.clauses.keys().eq(own.shape.clauses.keys())
            && self.is_taken_by(other)
            // A test of any field at all does not name this query.
            && other.shape.predicates().iter().all(|test| test.path != "*")
    }

    /// Comments on what it admits that a reviewer may want to keep out.
    fn cautions(&self) -> Vec<String> {
        let mut near = self
            .judged()
            .flat_map(|member| member.analysis.candidates());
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
