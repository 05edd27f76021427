//! Reads an `explain` reply. It echoes the client's data, so only known paths are followed.

pub(crate) mod bounds;
mod tree;

use std::sync::Arc;

use shapegate_policy::model::mask_path;
use shapegate_policy::usage::Examined;
use shapegate_policy::{Access, Query, Route, Scanned, Traits};

use crate::bson::{Document, Element};
use crate::describe::javascript;

/// Plans nest no deeper than this. A reply that does is not trusted.
const DEEPEST: usize = 200;

/// What the server said of one plan key.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Plan {
    pub access: Access,
    pub route: Arc<Route>,
    /// These two are what a view holds, which the request does not show.
    has_javascript: bool,
    joins: u32,
}

impl Plan {
    #[inline]
    pub fn apply_to(self, query: &mut Query) {
        query.access = self.access;
        query.route = Some(self.route);
        query.facts.joins = query.facts.joins.max(self.joins);
        if self.has_javascript {
            query.mark(Traits::JAVASCRIPT);
        }
    }
}

/// What the statement says that its plan does not.
#[derive(Clone, Debug, Default)]
pub(crate) struct Context {
    pub namespace: String,
    /// How many documents a count or a write stops after.
    pub limit: Option<u64>,
    pub is_hinted: bool,
    /// What `min` and `max` leave of the index, if they are given.
    pub forced_range: Option<Access>,
    /// Whether a search by distance, if there is one, goes on to the farthest document.
    pub is_near_unbounded: bool,
    /// For the far side of a join: the field that is looked up, or nothing.
    pub joined_on: Option<String>,
}

/// The sum of the explains of one statement and of its joins.
#[derive(Clone, Debug, Default)]
pub(crate) struct Findings {
    access: Access,
    route: Route,
    has_javascript: bool,
    pub joins: u32,
    /// Something has nothing to read now, but may later.
    pub is_provisional: bool,
    pub uses_partial_index: bool,
    /// An express plan does not say whether its index is partial.
    pub may_use_partial_index: bool,
    /// The collection that is really read, behind any view.
    pub namespace: Option<String>,
}

/// A reply that says too little: it was cut short, or has a stage that is not known.
#[derive(Debug)]
pub(crate) struct Unclear;

/// Reads one reply.
struct Reader<'r, 'a> {
    findings: &'r mut Findings,
    context: &'r Context,
    /// The stages whose far side the reply does not show.
    hidden_joins: Vec<Element<'a>>,
    planners: usize,
    is_of_view: bool,
}

impl Findings {
    /// Adds a reply, and returns the join stages that need probes of their own.
    pub fn add<'a>(
        &mut self,
        reply: Document<'a>,
        context: &Context,
    ) -> Result<Vec<Element<'a>>, Unclear> {
        let mut reader = Reader {
            findings: self,
            context,
            hidden_joins: Vec::new(),
            planners: 0,
            is_of_view: false,
        };
        reader.explanation(reply, context.limit, 0)?;
        let Reader {
            hidden_joins,
            planners,
            is_of_view,
            ..
        } = reader;

        let parts = ["queryPlanner", "stages", "shards", "splitPipeline"].map(|key| reply.get(key));
        if is_of_view {
            let is_in = |part| javascript::is_in(part, 0).map_err(|_| Unclear);
            self.has_javascript |= parts
                .into_iter()
                .flatten()
                .try_fold(false, |found, part| Ok(is_in(part)? || found))?;
        }
        match (planners, parts.iter().any(Option::is_some)) {
            // Stages such as `$documents` and `$indexStats` read no collection.
            (0, true) => self.reach(Access::Range),
            // mongos answers for a missing database with an empty cursor.
            (0, false) if reply.get("cursor").is_some() => self.is_provisional = true,
            (0, false) => return Err(Unclear),
            _ => {}
        }
        Ok(hidden_joins)
    }

    pub fn is_scan(&self) -> bool {
        self.access == Access::Scan
    }

    pub fn plan(&self) -> Plan {
        Plan {
            access: if self.access == Access::Unasked {
                Access::Unknown
            } else {
                self.access
            },
            route: Arc::new(self.route.clone()),
            has_javascript: self.has_javascript,
            joins: self.joins,
        }
    }

    fn reach(&mut self, access: Access) {
        self.access = self.access.max(access);
    }

    fn scan(&mut self, resource: &str, joined_on: Option<&str>) {
        self.reach(Access::Scan);
        let scanned = Scanned {
            resource: resource.to_owned(),
            joined_on: joined_on.map(mask_path),
        };
        if !self.route.scanned.contains(&scanned) {
            self.route.scanned.push(scanned);
        }
    }
}

impl<'a> Reader<'_, 'a> {
    /// The reply itself, or the part of it that one shard or one `$cursor` stage gave.
    fn explanation(
        &mut self,
        part: Document<'a>,
        limit: Option<u64>,
        depth: usize,
    ) -> Result<(), Unclear> {
        let depth = deeper(part, depth)?;
        if let Some(planner) = part.child("queryPlanner") {
            self.planner(planner, limit, depth)?;
        }
        self.count_shards(part);
        for shard in part.children("shards") {
            self.explanation(shard, limit, depth)?;
        }
        let merger = part
            .child("splitPipeline")
            .and_then(|split| split.child("mergerPart"));
        [part.child("stages"), merger]
            .into_iter()
            .flatten()
            .try_for_each(|stages| self.stages(stages, depth))
    }

    fn stages(&mut self, stages: Document<'a>, depth: usize) -> Result<(), Unclear> {
        let depth = deeper(stages, depth)?;
        for stage in stages.iter().filter_map(|stage| stage.nested()?.first()) {
            let options = stage.nested().unwrap_or(Document::EMPTY);
            match stage.key {
                b"$cursor" | b"$geoNearCursor" => {
                    self.explanation(options, bounded_sort_limit(stages), depth)?
                }
                b"$facet" => options
                    .iter()
                    .filter_map(Element::nested)
                    .try_for_each(|facet| self.stages(facet, depth))?,
                b"$lookup" | b"$graphLookup" => self.hidden_joins.push(stage),
                b"$unionWith" => self.union(stage, options, depth)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// mongod shows the plan of a union's own pipeline. In the merging part of mongos, it may not.
    fn union(
        &mut self,
        stage: Element<'a>,
        options: Document<'a>,
        depth: usize,
    ) -> Result<(), Unclear> {
        let context = Context {
            joined_on: Some(String::new()),
            ..Context::default()
        };
        let mut inner = Reader {
            findings: self.findings,
            context: &context,
            hidden_joins: Vec::new(),
            planners: 0,
            is_of_view: false,
        };
        let pipeline = options.get("pipeline");
        if let Some(stages) = pipeline.and_then(Element::array) {
            inner.stages(stages, depth)?;
        } else if let Some(explanation) = pipeline.and_then(Element::document) {
            inner.explanation(explanation, None, depth)?;
        }
        // One that names no collection makes its own documents.
        if inner.planners == 0 && (options.get("coll").is_some() || pipeline.is_none()) {
            self.hidden_joins.push(stage);
            return Ok(());
        }
        self.hidden_joins.append(&mut inner.hidden_joins);
        self.is_of_view = true;
        self.findings.joins += 1;
        Ok(())
    }

    fn count_shards(&mut self, part: Document<'a>) {
        if self.context.joined_on.is_none() {
            let shards = &mut self.findings.route.shards;
            *shards = (*shards).max(part.children("shards").count() as u32);
        }
    }
}

/// The latest points of a time series are read in the order of its buckets, and stop at the limit.
fn bounded_sort_limit(stages: Document<'_>) -> Option<u64> {
    let mut after_cursor = stages.iter().skip(1).map(Element::nested);
    let unpack = after_cursor.next()??.child("$_internalUnpackBucket")?;
    let sort = after_cursor.next()??.child("$_internalBoundedSort")?;
    sort.count("limit")
        .filter(|limit| *limit > 0 && unpack.get("eventFilter").is_none())
}

fn deeper(part: Document<'_>, depth: usize) -> Result<usize, Unclear> {
    // The server leaves a warning where it cuts a large plan short.
    if depth >= DEEPEST || part.get("warning").is_some() {
        Err(Unclear)
    } else {
        Ok(depth + 1)
    }
}

/// What an `executionStats` reply says was examined.
pub(crate) fn examined(reply: Document<'_>) -> Examined {
    fn add(part: Document<'_>, depth: usize, sum: &mut Examined) {
        let totals = part.child("executionStats").unwrap_or(part);
        sum.keys = sum
            .keys
            .saturating_add(totals.count("totalKeysExamined").unwrap_or_default());
        sum.documents = sum
            .documents
            .saturating_add(totals.count("totalDocsExamined").unwrap_or_default());
        let parts = part
            .children("stages")
            .chain(part.children("shards"))
            .chain(part.child("$cursor"));
        parts
            .filter(|_| depth < DEEPEST)
            .for_each(|part| add(part, depth + 1, sum));
    }
    let mut sum = Examined {
        samples: 1,
        ..Examined::default()
    };
    add(reply, 0, &mut sum);
    sum
}
