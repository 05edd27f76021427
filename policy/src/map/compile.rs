//! Turns a map's file into a policy, and finds the mistakes that its types cannot.

use std::sync::Arc;

use serde_json::Value as Json;

use super::file::{Entries, MapFile, PatternEntry, Table};
use super::settings::Overrides;
use super::{Policy, Thresholds};
use crate::pattern::Placeholder;
use crate::recording::Fingerprint;
use crate::rules::Action;
use crate::yaml::{FileError, Source, line_of};
use crate::{Mistake, Notation, Pattern, Request, Rule, Shape, Term, Traits, glob};

const VERSION: u32 = 1;
const LONGEST_NAME: usize = 128;

pub(super) fn policy(source: Source<'_>, notations: &[&dyn Notation]) -> Result<Policy, FileError> {
    let file: MapFile = source.parse()?;
    if file.version.value != VERSION {
        let message = format!("this shapegate reads maps of version {VERSION}");
        return Err(source.error(line_of(&file.version.referenced), Mistake::new(message)));
    }
    let general = overrides(source, file.rules, file.thresholds)?;
    let mut policy = Policy {
        has_map: true,
        general,
        ..Policy::default()
    };

    for (name, entry) in file.resources.0 {
        let own = overrides(source, entry.rules, entry.thresholds)?;
        if glob::is_plain(&name.value) {
            policy.resources.insert(name.value, own);
        } else {
            policy.resource_globs.push((name.value, own));
        }
    }

    for (name, table) in file.tables.0 {
        check_table(&table).map_err(|mistake| source.error(line_of(&name.referenced), mistake))?;
        policy.tables.insert(name.value, table);
    }

    let mut request = Request::default();
    for (name, entry) in file.patterns.0 {
        let line = line_of(&name.referenced);
        let pattern =
            pattern(&name.value, line, entry, notations, &mut request).map_err(|mistake| {
                let message = format!("pattern `{}`: {mistake}", name.value);
                source.error(line, Mistake { message, ..mistake })
            })?;
        policy.add(Arc::new(pattern));
    }
    Ok(policy)
}

fn overrides(
    source: Source<'_>,
    rules: Entries<Rule, Action>,
    thresholds: Thresholds,
) -> Result<Overrides, FileError> {
    let rules = rules.0.into_iter().map(|(rule, action)| {
        if action == Action::Deny && rule.value.doc().reports_only {
            let message = format!("`{}` only reports, so it is `warn` or `off`", rule.value);
            return Err(source.error(line_of(&rule.referenced), Mistake::new(message)));
        }
        Ok((rule.value, action))
    });
    Ok(Overrides {
        rules: rules.collect::<Result<_, _>>()?,
        thresholds,
    })
}

fn check_table(table: &Table) -> Result<(), Mistake> {
    if !matches!(table.key.len(), 1 | 2) {
        let message = "a table's key is [partition key] or [partition key, sort key]";
        return Err(Mistake::new(message).near("key"));
    }
    match table.indexes.iter().find(|(_, key)| key.is_empty()) {
        Some((name, _)) => Err(Mistake::new(format!("index `{name}` has no key")).near(name)),
        None => Ok(()),
    }
}

fn pattern(
    name: &str,
    line: usize,
    entry: PatternEntry,
    notations: &[&dyn Notation],
    request: &mut Request,
) -> Result<Pattern, Mistake> {
    check_name(name)?;
    check_excuse(&entry)?;
    let bodies = [
        ("mongodb", &entry.mongodb),
        ("cql", &entry.cql),
        ("dynamodb", &entry.dynamodb),
    ];
    let mut bodies = bodies
        .into_iter()
        .filter_map(|(engine, body)| Some((engine, body.as_ref()?)));
    let (Some((engine, body)), None) = (bodies.next(), bodies.next()) else {
        return Err(Mistake::new(
            "a pattern has exactly one of `mongodb`, `cql` and `dynamodb`",
        ));
    };
    let engines = notations.iter().map(|notation| notation.engine());
    let notation = *(notations
        .iter()
        .find(|notation| notation.engine() == engine))
    .ok_or_else(|| Mistake::unknown("engine", engine, engines))?;

    let bare = bare_pattern(notation, body, request)?;
    check_optional(&entry.optional, &bare.shape)?;
    Ok(Pattern {
        name: name.into(),
        line,
        refused_levels: refused_levels(&entry.consistency, notation)?,
        allow: entry.allow.into_iter().collect(),
        owner: entry.owner,
        optional: entry.optional,
        index: entry.index,
        reason: entry.reason,
        expires: entry.expires,
        budget: entry.budget,
        thresholds: entry.thresholds,
        ..bare
    })
}

/// A pattern that says nothing but its query. `request` is room to work in.
pub(crate) fn bare_pattern(
    notation: &dyn Notation,
    body: &Json,
    request: &mut Request,
) -> Result<Pattern, Mistake> {
    let engine = notation.engine();
    request.clear();
    notation.read(body, request)?;
    let [query] = request.queries() else {
        let message = "a pattern is one query: give each member of a batch a pattern of its own";
        return Err(Mistake::new(message).near(engine));
    };
    if query.traits().contains(Traits::UNREADABLE) {
        return Err(Mistake::new(format!("the query {}", query.facts.cause)).near(engine));
    }
    let placeholders = (0..query.slots()).map(|slot| Placeholder::parse(query.values(slot)));
    let change = |(operator, path)| (operator, String::from_utf8_lossy(path).into_owned());
    Ok(Pattern {
        shape: query.shape(engine),
        fingerprint: Fingerprint::of(body),
        placeholders: placeholders.collect::<Result<_, _>>()?,
        changes: query.changes().map(change).collect(),
        ..Pattern::default()
    })
}

/// A name is a metric label, beside the gateway's own `system` and `unmapped:…`.
fn check_name(name: &str) -> Result<(), Mistake> {
    if name == "system" || name.starts_with("unmapped:") {
        return Err(Mistake::new(
            "this name is the gateway's own; choose another",
        ));
    }
    if name.is_empty() || name.len() > LONGEST_NAME || name.contains(char::is_control) {
        return Err(Mistake::new(format!(
            "a name is one line of 1 to {LONGEST_NAME} bytes"
        )));
    }
    Ok(())
}

fn check_excuse(entry: &PatternEntry) -> Result<(), Mistake> {
    let has_reason = entry
        .reason
        .as_ref()
        .is_some_and(|reason| !reason.trim().is_empty());
    if !entry.allow.is_empty() && !has_reason {
        return Err(Mistake::new("`allow` needs a `reason` beside it").near("allow"));
    }
    Ok(())
}

fn check_optional(optional: &[String], shape: &Shape) -> Result<(), Mistake> {
    fn tested<'a>(term: &'a Term, paths: &mut Vec<&'a str>) {
        if let Term::Test { path, .. } = term {
            paths.push(path);
        }
        term.children()
            .iter()
            .for_each(|child| tested(child, paths));
    }
    let mut paths = Vec::new();
    shape
        .clauses
        .values()
        .for_each(|term| tested(term, &mut paths));
    match optional.iter().find(|path| !paths.contains(&path.as_str())) {
        Some(path) => Err(Mistake::unknown("optional field", path, paths).near("optional")),
        None => Ok(()),
    }
}

/// The levels that `accepted` leaves out, in each group that it names a level of.
fn refused_levels(accepted: &[String], notation: &dyn Notation) -> Result<u32, Mistake> {
    let known = || notation.levels().iter().copied().flatten().copied();
    let is_known = |name: &&String| known().any(|level| level.eq_ignore_ascii_case(name));
    if let Some(name) = accepted.iter().find(|name| !is_known(name)) {
        return Err(Mistake::unknown("consistency level", name, known()));
    }
    let is_accepted = |level: &&str| accepted.iter().any(|name| name.eq_ignore_ascii_case(level));
    let refused = notation.levels().iter().flat_map(|group| {
        let is_constrained = group.iter().any(is_accepted);
        group
            .iter()
            .map(move |level| is_constrained && !is_accepted(level))
    });
    Ok(refused
        .enumerate()
        .map(|(bit, refused)| u32::from(refused) << bit)
        .sum())
}
