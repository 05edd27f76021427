//! The stages of a pipeline. Paging and plain projections are no part of its shape.

use shapegate_policy::{Traits, Value};

use super::{Walker, deeper};
use crate::bson::{Document, Element};
use crate::{Reading, Unreadable};

impl<'a> Walker<'_, 'a> {
    /// Writes the stages into whatever is open, and returns whether one limits the result.
    pub(super) fn pipeline(&mut self, pipeline: Document<'a>, depth: usize) -> Reading<bool> {
        let depth = deeper(depth + 1)?;
        let (mut skipped, mut is_limited) = (0u64, false);
        for stage in pipeline.elements() {
            for stage in stage?
                .document()
                .ok_or(Unreadable("has a stage that is no document"))?
                .elements()
            {
                let stage = stage?;
                // What is left out of the shape still moves the plan, and so does where it stands.
                self.classes.push(b'|');
                match stage.key {
                    b"$skip" => {
                        skipped = skipped.saturating_add(stage.count().unwrap_or_default());
                        self.limit_class(skipped, 0);
                        self.inspect(stage, depth)?;
                    }
                    b"$limit" => {
                        self.limit_class(skipped, stage.count().unwrap_or_default());
                        self.inspect(stage, depth)?;
                    }
                    b"$project" if is_plain_projection(stage, depth)? => self.exact_class(stage),
                    b"$changeStream" => self.inspect(stage, depth)?,
                    _ => self.stage(stage, depth)?,
                }
                is_limited |= matches!(
                    stage.key,
                    b"$limit" | b"$count" | b"$sample" | b"$facet" | b"$out" | b"$merge"
                );
            }
        }
        Ok(is_limited)
    }

    fn stage(&mut self, stage: Element<'a>, depth: usize) -> Reading {
        self.query.open_call(stage.key);
        match (stage.key, stage.document()) {
            (b"$match", _) => self.subfilter(stage, depth)?,
            (b"$sort", Some(sort)) => {
                self.query.open_sequence();
                self.sort(sort, depth)?;
                self.query.close();
            }
            (b"$facet", Some(facets)) => {
                self.entries(facets, |walker, facet| walker.subpipeline(facet, depth))?
            }
            (b"$lookup" | b"$graphLookup" | b"$unionWith", _) => {
                self.query.facts.joins += 1;
                self.setting(stage, depth)?;
            }
            (b"$out", _) => {
                self.query.mark(Traits::DESTRUCTIVE).facts.cause = "replaces a collection by $out";
                self.setting(stage, depth)?;
            }
            (
                b"$merge" | b"$count" | b"$unset" | b"$geoNear" | b"$rankFusion" | b"$scoreFusion",
                _,
            ) => self.setting(stage, depth)?,
            // Search terms and documents are data, even where they start with a dollar.
            (b"$search" | b"$searchMeta" | b"$vectorSearch" | b"$documents", _) => {
                self.inspect(stage, depth)?;
                self.constant(stage)?;
            }
            (name, options) => {
                // Past a twentieth of the collection, a sample becomes a scan.
                if let Some(size) = options
                    .filter(|_| name == b"$sample")
                    .and_then(|options| options.get("size"))
                {
                    self.exact_class(size);
                }
                self.expression(stage, depth, false)?;
            }
        }
        self.query.close();
        Ok(())
    }

    /// An option of a stage in which strings name collections and fields, and are no values.
    fn setting(&mut self, setting: Element<'a>, depth: usize) -> Reading {
        let depth = deeper(depth)?;
        match (setting.key, setting.value()) {
            (
                b"let" | b"startWith" | b"near" | b"minDistance" | b"maxDistance" | b"expression",
                _,
            ) => self.expression(setting, depth, false)?,
            (b"query" | b"restrictSearchWithMatch", _) => self.subfilter(setting, depth)?,
            // A pattern's `maxDepth: <number>`.
            (_, Value::Text([b'<', .., b'>'])) => self.constant(setting)?,
            (_, Value::Text(name)) => _ = self.query.name(name),
            (b"pipelines", _) if let Some(named) = setting.document() => {
                self.entries(named, |walker, pipeline| {
                    walker.subpipeline(pipeline, depth)
                })?;
            }
            (b"pipeline" | b"whenMatched", _) => self.subpipeline(setting, depth)?,
            _ => match (setting.document(), setting.array()) {
                (Some(settings), _) => {
                    self.entries(settings, |walker, setting| walker.setting(setting, depth))?
                }
                (_, Some(items)) => {
                    self.query.open_sequence();
                    items
                        .elements()
                        .try_for_each(|item| self.setting(Element { key: b"", ..item? }, depth))?;
                    self.query.close();
                }
                _ => self.constant(setting)?,
            },
        }
        Ok(())
    }

    fn subpipeline(&mut self, pipeline: Element<'a>, depth: usize) -> Reading {
        let Some(stages) = pipeline.nested() else {
            return self.constant(pipeline);
        };
        self.query.open_sequence();
        self.pipeline(stages, depth)?;
        self.query.close();
        Ok(())
    }

    fn entries(
        &mut self,
        document: Document<'a>,
        mut value: impl FnMut(&mut Self, Element<'a>) -> Reading,
    ) -> Reading {
        self.query.open_all();
        for entry in document.elements() {
            let entry = entry?;
            self.query.open_call(entry.key);
            value(self, entry)?;
            self.query.close();
        }
        self.query.close();
        Ok(())
    }
}

/// Whether it only picks fields or leaves them out, as the projection of a `find` does.
fn is_plain_projection(element: Element<'_>, depth: usize) -> Reading<bool> {
    let Some(fields) = element.document() else {
        return Ok(matches!(
            element.value(),
            Value::Bool(_) | Value::Integer(_) | Value::Float(_)
        ));
    };
    for field in fields.elements() {
        let field = field?;
        if field.key.starts_with(b"$") || !is_plain_projection(field, deeper(depth)?)? {
            return Ok(false);
        }
    }
    Ok(true)
}
