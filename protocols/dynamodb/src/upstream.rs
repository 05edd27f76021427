//! What all threads know of one upstream. Only rare requests take its locks.

use parking_lot::Mutex;
use ring::digest::{SHA256, digest};
use shapegate_protocol::{Cache, Permit};

use crate::prices::Prices;
use crate::schema::Schemas;
use crate::table::Home;

const CACHE_BYTES: usize = 1 << 20;

pub struct Upstream {
    pub(crate) home: Home,
    pub(crate) prices: Prices,
    /// Whether requests get the gateway's signature, so that it may change them.
    pub(crate) re_signs: bool,
    pub(crate) schemas: Schemas,
    /// The ids of the access keys that DynamoDB has accepted.
    pub(crate) accepted_keys: Remembered<()>,
    /// By shard iterator, the permit of the request that opened the stream.
    pub(crate) streams: Remembered<Permit>,
}

impl Upstream {
    pub fn new(home: Home, prices: Prices, re_signs: bool) -> Self {
        Self {
            home,
            prices,
            re_signs,
            schemas: Schemas::default(),
            accepted_keys: Remembered::default(),
            streams: Remembered::default(),
        }
    }
}

/// Recent values by tokens, of which only hashes are kept.
pub(crate) struct Remembered<V>(Mutex<Cache<V>>);

impl<V> Default for Remembered<V> {
    fn default() -> Self {
        Self(Mutex::new(Cache::new(CACHE_BYTES)))
    }
}

impl<V: Clone> Remembered<V> {
    pub fn get(&self, token: &[u8]) -> Option<V> {
        let hash = digest(&SHA256, token);
        self.0.lock().with(hash.as_ref(), |value| value.clone())
    }

    pub fn insert(&self, token: &[u8], value: V) {
        let hash = digest(&SHA256, token);
        self.0.lock().insert(hash.as_ref(), value, 0);
    }
}
