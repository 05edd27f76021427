//! Open cursors, so that later pages count to the pattern that opened them.

use parking_lot::Mutex;
use shapegate_protocol::{Cache, Permit};

/// Room for about 50,000. The pages of one that is forgotten count as `system`.
const CAPACITY_BYTES: usize = 16 << 20;
const SHARDS: usize = 16;

/// For all connections, since a driver may ask for the next page on any.
pub(crate) struct Cursors([Mutex<Cache<Cursor>>; SHARDS]);

#[derive(Clone, Debug)]
pub(crate) struct Cursor {
    pub permit: Permit,
    /// Returned so far.
    pub rows: u64,
    pub is_tailing: bool,
}

impl Default for Cursors {
    fn default() -> Self {
        Self(std::array::from_fn(|_| {
            Mutex::new(Cache::new(CAPACITY_BYTES / SHARDS))
        }))
    }
}

impl Cursors {
    pub fn get(&self, id: i64) -> Option<Cursor> {
        self.shard(id)
            .lock()
            .with(&id.to_le_bytes(), |cursor| cursor.clone())
    }

    pub fn keep(&self, id: i64, cursor: Cursor) {
        let (key, mut shard) = (id.to_le_bytes(), self.shard(id).lock());
        if shard.with(&key, |known| known.rows = cursor.rows).is_none() {
            let heap_bytes = size_of_val(&cursor.permit.entries[..])
                + size_of_val(&cursor.permit.entry_of_query[..]);
            shard.insert(&key, cursor, heap_bytes);
        }
    }

    pub fn forget(&self, id: i64) {
        self.shard(id).lock().remove(&id.to_le_bytes());
    }

    /// The server picks ids at random.
    fn shard(&self, id: i64) -> &Mutex<Cache<Cursor>> {
        &self.0[id as usize % SHARDS]
    }
}
