//! The stages of one plan, from its root to the leaves that read.

use shapegate_policy::Access;
use shapegate_policy::model::mask_path;

use super::{Reader, Unclear, bounds, deeper};
use crate::bson::{Document, Element};
use crate::describe::SMALL_LIMIT;

/// Each document that goes into one of these comes out, so a limit above it holds below it.
#[rustfmt::skip]
const PASS_LIMIT_ON: &[&str] = &[
    "FETCH", "PROJECTION_SIMPLE", "PROJECTION_DEFAULT", "PROJECTION_COVERED", "SHARDING_FILTER",
    "SORT_MERGE", "SORT_KEY_GENERATOR", "RETURN_KEY", "SUBPLAN", "OR", "EQ_LOOKUP", "COUNT", "UPDATE",
    "DELETE", "SINGLE_SHARD", "SHARD_MERGE", "SHARD_MERGE_SORT", "SHARD_WRITE", "COLLSCAN", "IXSCAN",
    "COUNT_SCAN", "DISTINCT_SCAN", "CLUSTERED_IXSCAN",
];

/// Where in a plan a stage stands.
#[derive(Clone, Copy)]
struct Place<'a> {
    namespace: &'a str,
    /// How many documents the stages above will ask for.
    limit: Option<u64>,
    is_text_search: bool,
    depth: usize,
}

impl<'a> Reader<'_, 'a> {
    pub(super) fn planner(
        &mut self,
        planner: Document<'a>,
        limit: Option<u64>,
        depth: usize,
    ) -> Result<(), Unclear> {
        self.planners += 1;
        let context = self.context;
        let namespace = planner.text("namespace").unwrap_or(&context.namespace);
        self.is_of_view |= namespace != context.namespace;
        if context.joined_on.is_none() && planner.get("namespace").is_some() {
            self.findings
                .namespace
                .get_or_insert_with(|| namespace.to_owned());
        }
        let place = Place {
            namespace,
            limit,
            is_text_search: false,
            depth: deeper(planner, depth)?,
        };

        let before = self.findings.clone();
        self.stage(planner.child("winningPlan").ok_or(Unclear)?, place)?;
        if !self.findings.is_scan() || before.is_scan() {
            return Ok(());
        }
        // The winner depends on the values of the moment. An index that could serve counts.
        let winner = self.findings.clone();
        for rejected in planner.children("rejectedPlans") {
            *self.findings = before.clone();
            if self.stage(rejected, place).is_ok() && !self.findings.is_scan() {
                return Ok(());
            }
        }
        *self.findings = winner;
        Ok(())
    }

    fn stage(&mut self, stage: Document<'a>, mut place: Place<'_>) -> Result<(), Unclear> {
        // A shard's part of a plan is a whole plan.
        if stage.get("winningPlan").is_some() {
            return self.planner(stage, place.limit, place.depth);
        }
        let stage = stage.child("queryPlan").unwrap_or(stage);
        let name = stage.text("stage").ok_or(Unclear)?;
        place.depth = deeper(stage, place.depth)?;
        place.is_text_search |= name.starts_with("TEXT");
        place.limit = match name {
            _ if stage
                .child("filter")
                .is_some_and(|filter| !filter.is_empty()) =>
            {
                None
            }
            "LIMIT" => stage
                .count("limitAmount")
                .into_iter()
                .chain(place.limit)
                .min(),
            "SKIP" => place
                .limit
                .zip(stage.count("skipAmount"))
                .map(|(limit, skip)| limit.saturating_add(skip)),
            _ => place.limit.filter(|_| PASS_LIMIT_ON.contains(&name)),
        };
        if name.starts_with("EQ_LOOKUP") {
            self.join(stage)?;
        }
        self.count_shards(stage);
        let inputs = stage
            .child("inputStage")
            .into_iter()
            .chain(stage.children("inputStages"));
        let mut inputs = inputs.chain(stage.children("shards")).peekable();
        if name == "GEO_NEAR_2DSPHERE" || name == "GEO_NEAR_2D" || inputs.peek().is_none() {
            return self.leaf(name, stage, place);
        }
        inputs.try_for_each(|input| self.stage(input, place))
    }

    fn leaf(&mut self, name: &str, stage: Document<'a>, place: Place<'_>) -> Result<(), Unclear> {
        let access = match name {
            "EOF" => {
                self.findings.is_provisional = true;
                return Ok(());
            }
            "IDHACK"
            | "EXPRESS_IXSCAN"
            | "EXPRESS_CLUSTERED_IXSCAN"
            | "EXPRESS_UPDATE"
            | "EXPRESS_DELETE"
            | "RECORD_STORE_FAST_COUNT" => Access::Point,
            "GEO_NEAR_2DSPHERE" | "GEO_NEAR_2D"
                if self.context.is_near_unbounded && leads_with_location(stage) =>
            {
                Access::Scan
            }
            "GEO_NEAR_2DSPHERE"
            | "GEO_NEAR_2D"
            | "MULTI_ITERATOR"
            | "SAMPLE_FROM_TIMESERIES_BUCKET"
            | "QUEUED_DATA"
            | "VIRTUAL_SCAN"
            | "SEARCH" => Access::Range,
            "IXSCAN" if place.is_text_search => Access::Key,
            "IXSCAN" => match self.context.forced_range {
                Some(access) => access,
                None if !self.context.is_hinted && bounds::is_sparse_walk(stage) => Access::Range,
                None => bounds::of_index(stage)?,
            },
            // It reads one key for each value, which is every key only if no value repeats.
            "DISTINCT_SCAN" if !bounds::is_unique_on_one_field(stage) => {
                bounds::of_index(stage)?.min(Access::Range)
            }
            "DISTINCT_SCAN" => bounds::of_index(stage)?,
            "COUNT_SCAN" => {
                let end = |key| stage.child("indexBounds")?.child(key)?.first();
                bounds::between(
                    Some(end("startKey").ok_or(Unclear)?),
                    Some(end("endKey").ok_or(Unclear)?),
                )
            }
            "COLLSCAN" | "CLUSTERED_IXSCAN" => {
                bounds::between(stage.get("minRecord"), stage.get("maxRecord"))
            }
            _ => return Err(Unclear),
        };
        self.findings.uses_partial_index |= stage.flag("isPartial");
        self.findings.may_use_partial_index |=
            name == "EXPRESS_IXSCAN" && stage.text("indexName") != Some("_id_");
        let is_stopped =
            place.limit.is_some_and(|limit| limit <= SMALL_LIMIT) && !bounds::filters_keys(stage);
        match access {
            Access::Scan if is_stopped => self.findings.reach(Access::Range),
            Access::Scan => self
                .findings
                .scan(place.namespace, self.context.joined_on.as_deref()),
            access => self.findings.reach(access),
        }
        if self.context.joined_on.is_none() && name != "RECORD_STORE_FAST_COUNT" {
            self.note_index(stage, access);
        }
        Ok(())
    }

    fn note_index(&mut self, stage: Document<'a>, access: Access) {
        let route = &mut self.findings.route;
        let by_id = (access == Access::Point).then_some("_id_");
        let Some(index) = stage.text("indexName").or(by_id) else {
            return;
        };
        if !route.indexes.iter().any(|known| known == index) {
            route.indexes.push(index.to_owned());
        }
        if access <= Access::Key && route.key.is_empty() {
            let fields = stage.get("keyPattern").map_or(vec!["_id"], indexed_fields);
            route.key = fields.into_iter().map(mask_path).collect();
        }
    }

    fn join(&mut self, stage: Document<'a>) -> Result<(), Unclear> {
        self.findings.joins += 1;
        match stage.text("strategy").ok_or(Unclear)? {
            "IndexedLoopJoin" | "DynamicIndexedLoopJoin" => {}
            "NonExistentForeignCollection" => self.findings.is_provisional = true,
            _ => self.findings.scan(
                stage.text("foreignCollection").ok_or(Unclear)?,
                stage.text("foreignField"),
            ),
        }
        Ok(())
    }
}

/// A field before the location, as in `{city: 1, location: "2dsphere"}`, narrows the search.
fn leads_with_location(stage: Document<'_>) -> bool {
    let leading = stage.child("keyPattern").and_then(Document::first);
    leading.is_some_and(|field| field.string().is_some())
}

/// The express stages print their key pattern as text: `{ email: 1 }`.
fn indexed_fields(pattern: Element<'_>) -> Vec<&str> {
    let text = |bytes| str::from_utf8(bytes).ok();
    match pattern.document() {
        Some(fields) => fields.iter().map_while(|field| text(field.key)).collect(),
        None => {
            let printed = pattern.string().and_then(text).unwrap_or_default();
            let entries = printed.trim_start_matches("{ ").split(", ");
            entries
                .map_while(|entry| Some(entry.split_once(": ")?.0))
                .collect()
        }
    }
}
