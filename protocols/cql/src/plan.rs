//! How a data statement reaches its rows, given its table's keys.

use std::sync::Arc;

use shapegate_policy::{Access, Route};

use crate::probe::{ColumnType, Table};
use crate::syntax::{Action, Data, Direction, Operator, Ordering, Subject, Term, Verb};

/// What follows from one statement and one answer about its table, whatever the values.
#[derive(Debug)]
pub struct Plan {
    pub table: Arc<Table>,
    pub access: Access,
    pub route: Arc<Route>,
    /// The type of each relation's values.
    pub types: Vec<ColumnType>,
    /// Where each column of the partition key gets its values. Empty unless all of them do.
    pub key: Vec<KeyPart>,
    pub grows_collection: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyPart {
    /// From the relation at this position.
    Compared(usize),
    Inserted(Term, ColumnType),
}

impl Plan {
    pub fn new(data: &Data, table: Arc<Table>) -> Self {
        let type_of = |column: &String| {
            table
                .types
                .get(column)
                .copied()
                .unwrap_or(ColumnType::Other)
        };
        let fixing = |column: &String| {
            data.relations
                .iter()
                .position(|relation| relation.fixed_column() == Some(column))
        };
        let part = |column: &String| match data.verb {
            Verb::Insert => {
                let change = data
                    .changes
                    .iter()
                    .find(|change| change.column == *column)?;
                Some(KeyPart::Inserted(change.value, type_of(column)))
            }
            _ => fixing(column).map(KeyPart::Compared),
        };
        let key: Option<Vec<_>> = table.partition_key.iter().map(part).collect();
        let is_single = |column| {
            fixing(column).is_some_and(|at| data.relations[at].operator == Operator::Equal)
        };
        let access = match data.verb {
            Verb::Insert => Access::Unasked,
            Verb::Select if key.is_none() => Access::Scan,
            _ if table
                .partition_key
                .iter()
                .chain(&table.clustering_key)
                .all(is_single) =>
            {
                Access::Point
            }
            // The server refuses a write that does not fix its partitions.
            _ => Access::Key,
        };
        let types = data
            .relations
            .iter()
            .map(|relation| match &relation.subject {
                Subject::Column(column) => type_of(column),
                _ => ColumnType::Other,
            });
        let grows_collection = data.changes.iter().any(|change| {
            change.action == Action::Add && type_of(&change.column) == ColumnType::Collection
        });
        let route = Route {
            key: table.partition_key.clone(),
            indexes: indexes(data, &table),
            ..Route::default()
        };
        Self {
            access,
            route: Arc::new(route),
            types: types.collect(),
            key: key.unwrap_or_default(),
            grows_collection,
            table,
        }
    }
}

/// The indexes on the columns that a read restricts or ranks by.
fn indexes(data: &Data, table: &Table) -> Vec<String> {
    let serves = |(column, index): &&(String, String)| {
        let ranks =
            |order: &Ordering| order.direction == Direction::Nearest && order.column == *column;
        data.order.iter().any(ranks)
            || data
                .relations
                .iter()
                .any(|relation| match &relation.subject {
                    Subject::Column(name) | Subject::Element(name) => {
                        name == column && !table.partition_key.contains(column)
                    }
                    Subject::Index(name) => name == index,
                    Subject::Token(_) | Subject::Tuple(_) => false,
                })
    };
    table
        .indexes
        .iter()
        .filter(serves)
        .map(|(_, index)| index.clone())
        .collect()
}
