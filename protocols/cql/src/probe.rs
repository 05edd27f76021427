//! Asks the server for a table's keys and indexes, which any role may read.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::reply::Rows;
use crate::wire::{Header, Reader, Value, Version, WireError, Writer, opcode};

/// What the gateway knows of a table or a materialized view.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Table {
    pub partition_key: Vec<String>,
    pub clustering_key: Vec<String>,
    pub types: HashMap<String, ColumnType>,
    /// Each index's column, then its name.
    pub indexes: Vec<(String, String)>,
}

/// The types whose bound values the gateway can tell the meaning of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnType {
    Text,
    Integer,
    Float,
    Boolean,
    Uuid,
    /// A list, set or map that is not frozen, and so can grow.
    Collection,
    Other,
}

/// The two questions of a probe, in the order in which they are asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    Columns,
    Indexes,
}

impl Question {
    /// The `QUERY` that asks it. The names are bound, so they stay text whatever they hold.
    pub fn envelope(self, version: Version, stream: i16, keyspace: &str, table: &str) -> Vec<u8> {
        const LOCAL_ONE: u16 = 10;
        const WITH_VALUES: u8 = 0x01;
        let is_virtual = matches!(keyspace, "system_views" | "system_metrics");
        let source = match self {
            Self::Columns if is_virtual => {
                "column_name, kind, position, type FROM system_virtual_schema.columns"
            }
            Self::Columns => "column_name, kind, position, type FROM system_schema.columns",
            Self::Indexes => "index_name, options FROM system_schema.indexes",
        };
        let text = format!("SELECT {source} WHERE keyspace_name = ? AND table_name = ?");
        let mut body = Writer::default();
        body.long_bytes(text.as_bytes()).short(LOCAL_ONE);
        match version {
            Version::V5 => body.int(WITH_VALUES.into()),
            Version::V3 | Version::V4 => body.raw(&[WITH_VALUES]),
        };
        body.short(2)
            .long_bytes(keyspace.as_bytes())
            .long_bytes(table.as_bytes());
        Header::request(version, stream, opcode::QUERY).wrap(&body.0)
    }
}

impl Table {
    /// Reads the answer to [`Question::Columns`]. A table that does not exist has none.
    pub fn from_columns(rows: &Rows) -> Result<Option<Self>, WireError> {
        let mut table = Self::default();
        let (mut partition_key, mut clustering_key) = (BTreeMap::new(), BTreeMap::new());
        for row in rows.decode()? {
            let [name, kind, Value::Bytes(position), declared] = row[..] else {
                return Err(STRANGE);
            };
            let (name, position) = (text(name)?.to_owned(), Reader::new(position).int()?);
            match text(kind)? {
                "partition_key" => partition_key.insert(position, name.clone()),
                "clustering" => clustering_key.insert(position, name.clone()),
                _ => None,
            };
            table
                .types
                .insert(name, ColumnType::declared_as(text(declared)?));
        }
        table.partition_key = partition_key.into_values().collect();
        table.clustering_key = clustering_key.into_values().collect();
        match (table.types.is_empty(), table.partition_key.is_empty()) {
            (true, _) => Ok(None),
            (false, true) => Err(STRANGE),
            (false, false) => Ok(Some(table)),
        }
    }

    /// Reads the answer to [`Question::Indexes`].
    pub fn add_indexes(&mut self, rows: &Rows) -> Result<(), WireError> {
        for row in rows.decode()? {
            let [name, Value::Bytes(options)] = row[..] else {
                return Err(STRANGE);
            };
            let mut options = Reader::new(options);
            for _ in 0..options.count()? {
                if let ("target", target) = (text(options.value()?)?, text(options.value()?)?) {
                    self.indexes
                        .push((indexed_column(target), text(name)?.to_owned()));
                }
            }
        }
        Ok(())
    }
}

const STRANGE: WireError = WireError::Malformed("a schema row of another form");

fn text(cell: Value<'_>) -> Result<&str, WireError> {
    cell.bytes()
        .and_then(|bytes| str::from_utf8(bytes).ok())
        .ok_or(STRANGE)
}

/// The column in a target such as `email`, `"UserId"` or `values(tags)`.
fn indexed_column(target: &str) -> String {
    let call = target
        .strip_suffix(')')
        .and_then(|call| call.split_once('('));
    let column = call.map_or(target, |(_, column)| column);
    match column
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
    {
        Some(quoted) => quoted.replace("\"\"", "\""),
        None => column.to_owned(),
    }
}

impl ColumnType {
    fn declared_as(declared: &str) -> Self {
        match declared.split('<').next().unwrap_or_default() {
            "text" | "ascii" | "varchar" => Self::Text,
            "tinyint" | "smallint" | "int" | "bigint" | "varint" | "timestamp" => Self::Integer,
            "float" | "double" => Self::Float,
            "boolean" => Self::Boolean,
            "uuid" | "timeuuid" => Self::Uuid,
            "list" | "set" | "map" => Self::Collection,
            _ => Self::Other,
        }
    }
}
