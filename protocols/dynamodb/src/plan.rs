//! How DynamoDB reaches the items of a read. It has no planner: the keys decide.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use shapegate_policy::{Access, Clause, Policy, Route, Shape, Term};
use shapegate_protocol::{Cache, Gate};

use crate::notation::ENGINE;
use crate::schema::Schemas;
use crate::syntax::{Expr, could_pin, pinned_values};

const CAPACITY_BYTES: usize = 2 << 20;

/// One thread's copy of the keys of the tables that it has met.
pub struct Planner {
    policy: Arc<Policy>,
    schemas_version: u64,
    tables: Cache<Rc<Keys>>,
}

/// What is known of one table's keys, which may be nothing.
#[derive(Default)]
pub struct Keys {
    /// The attributes that tell a stored item's pattern.
    pub primary: Vec<String>,
    table: Option<Arc<Route>>,
    indexes: BTreeMap<String, Arc<Route>>,
}

impl Planner {
    pub fn under(policy: Arc<Policy>, schemas: &Schemas) -> Self {
        Self {
            policy,
            schemas_version: schemas.version(),
            tables: Cache::new(CAPACITY_BYTES),
        }
    }

    /// False once the map or what was learned has changed.
    pub fn is_current(&self, gate: &dyn Gate, schemas: &Schemas) -> bool {
        gate.is_under(&self.policy) && schemas.version() == self.schemas_version
    }

    pub fn keys(&mut self, table: &str, schemas: &Schemas) -> Rc<Keys> {
        self.tables
            .with(table.as_bytes(), |keys| Rc::clone(keys))
            .unwrap_or_else(|| {
                let keys = self.look_up(table, schemas);
                let heap_bytes = 256 * (1 + keys.indexes.len());
                Rc::clone(
                    self.tables
                        .insert(table.as_bytes(), Rc::new(keys), heap_bytes),
                )
            })
    }

    fn look_up(&self, table: &str, schemas: &Schemas) -> Keys {
        let route = |key: &[String], index: Option<&String>| {
            let key = key.iter().take(1).cloned().collect();
            Arc::new(Route {
                key,
                indexes: index.into_iter().cloned().collect(),
                ..Route::default()
            })
        };
        let mut keys = Keys::default();
        // What the map declares comes last, so that nothing learned overrides it.
        for known in schemas.get(table).iter().chain(self.policy.table(table)) {
            keys.primary.clone_from(&known.key);
            keys.table = Some(route(&known.key, None));
            keys.indexes.extend(
                known
                    .indexes
                    .iter()
                    .map(|(name, key)| (name.clone(), route(key, Some(name)))),
            );
        }
        if keys.primary.is_empty() {
            keys.primary = self.key_in_patterns(table).unwrap_or_default();
        }
        keys
    }

    /// A pattern that gives the key of a stored item must match also where the map has no `tables`.
    fn key_in_patterns(&self, table: &str) -> Option<Vec<String>> {
        let about = |operation: &str| {
            let shape = Shape {
                engine: ENGINE.into(),
                operation: operation.into(),
                resource: table.into(),
                ..Shape::default()
            };
            self.policy.patterns_about(&shape)
        };
        let path = |term: &Term| match term {
            Term::Test { path, .. } => Some(path.clone()),
            _ => None,
        };
        let patterns = ["PutItem", "INSERT"].into_iter().flat_map(about);
        let key = patterns
            .map(|pattern| pattern.shape.terms(Clause::Key))
            .find(|key| !key.is_empty())?;
        key.iter().map(path).collect()
    }
}

impl Keys {
    pub fn route(&self, index: Option<&str>) -> Option<&Arc<Route>> {
        index.map_or(self.table.as_ref(), |index| self.indexes.get(index))
    }

    /// Whether a condition gives one value for each attribute of the table's key.
    pub fn names_one_item(&self, index: Option<&str>, condition: Expr) -> bool {
        let is_given = |key: &String| pinned_values(condition, key) == Some(1);
        index.is_none() && self.table.is_some() && self.primary.iter().all(is_given)
    }

    /// How a PartiQL `SELECT` reaches its items, and how many partitions it names.
    pub fn plan(&self, index: Option<&str>, condition: Option<Expr>) -> (Access, usize) {
        let Some(condition) = condition.filter(|&condition| could_pin(condition)) else {
            return (Access::Scan, 0);
        };
        let Some(partition_key) = self.route(index).and_then(|route| route.key.first()) else {
            return (Access::Unverified, 0);
        };
        match pinned_values(condition, partition_key) {
            None => (Access::Scan, 0),
            Some(1) if self.names_one_item(index, condition) => (Access::Point, 1),
            Some(partitions) => (Access::Key, partitions),
        }
    }
}
