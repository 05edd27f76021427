//! The keys of tables, as learned from the replies to `CreateTable` and `DescribeTable`.

use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use serde::Deserialize;
use shapegate_policy::map::Table;
use shapegate_protocol::Cache;

/// Room for the 10,000 tables that an account may have.
const CAPACITY_BYTES: usize = 16 << 20;

/// What all threads have learned. They keep copies, and come back when the version has moved.
pub struct Schemas {
    tables: Mutex<Cache<Table>>,
    version: AtomicU64,
}

impl Default for Schemas {
    fn default() -> Self {
        Self {
            tables: Mutex::new(Cache::new(CAPACITY_BYTES)),
            version: AtomicU64::new(0),
        }
    }
}

impl Schemas {
    pub fn version(&self) -> u64 {
        self.version.load(Ordering::Acquire)
    }

    pub fn get(&self, table: &str) -> Option<Table> {
        self.tables
            .lock()
            .with(table.as_bytes(), |table| table.clone())
    }

    /// Takes the keys from a successful reply that describes `table`.
    pub fn learn(&self, table: &str, reply: &[u8]) {
        let Ok(Reply { description }) = serde_json::from_slice(reply) else {
            return;
        };
        let indexes = [
            description.global_secondary_indexes,
            description.local_secondary_indexes,
        ];
        let indexes = indexes.into_iter().flatten().flatten();
        let learned = Table {
            key: names(description.key_schema),
            indexes: indexes
                .map(|index| (index.index_name, names(index.key_schema)))
                .collect(),
        };
        if self.get(table).as_ref() != Some(&learned) {
            let heap_bytes = 256 * (1 + learned.indexes.len());
            self.tables
                .lock()
                .insert(table.as_bytes(), learned, heap_bytes);
            self.version.fetch_add(1, Ordering::Release);
        }
    }

    pub fn forget(&self, table: &str) {
        self.tables.lock().remove(table.as_bytes());
        self.version.fetch_add(1, Ordering::Release);
    }
}

fn names(mut key: Vec<KeyElement>) -> Vec<String> {
    key.sort_by_key(|element| element.key_type != "HASH");
    key.into_iter()
        .map(|element| element.attribute_name)
        .collect()
}

#[derive(Deserialize)]
struct Reply {
    #[serde(rename = "Table", alias = "TableDescription")]
    description: Description,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Description {
    key_schema: Vec<KeyElement>,
    global_secondary_indexes: Option<Vec<Index>>,
    local_secondary_indexes: Option<Vec<Index>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Index {
    index_name: String,
    key_schema: Vec<KeyElement>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct KeyElement {
    attribute_name: String,
    key_type: String,
}
