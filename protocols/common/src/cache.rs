//! A cache of bounded size that never evicts what was just used.

use foldhash::HashMap;

/// Values by byte strings, in two generations.
///
/// When the young generation is full it becomes the old one, and the old one is dropped. A hit
/// in the old one moves the entry back. So a hit costs one lookup and no bookkeeping, and an entry
/// outlives at least half the capacity in newer ones.
#[derive(Debug)]
pub struct Cache<V> {
    young: Generation<V>,
    old: Generation<V>,
    young_bytes: usize,
    capacity: usize,
}

type Generation<V> = HashMap<Box<[u8]>, (V, usize)>;

impl<V> Cache<V> {
    /// A cache that holds about `capacity` bytes.
    pub fn new(capacity: usize) -> Self {
        Self {
            young: HashMap::default(),
            old: HashMap::default(),
            young_bytes: 0,
            capacity,
        }
    }

    /// Calls `read` on the value, if there is one. The hot path's way in: it hashes once.
    #[inline]
    pub fn with<T>(&mut self, key: &[u8], read: impl FnOnce(&mut V) -> T) -> Option<T> {
        match self.young.get_mut(key) {
            Some((value, _)) => Some(read(value)),
            None => self.revive(key).map(read),
        }
    }

    /// Stores a value that owns about `heap_bytes` besides itself, and returns it.
    pub fn insert(&mut self, key: &[u8], value: V, heap_bytes: usize) -> &mut V {
        self.remove(key);
        // The table keeps up to twice the slots that it uses.
        let slot = 2 * size_of::<(Box<[u8]>, V, usize)>();
        self.place(key.into(), value, slot + key.len() + heap_bytes)
    }

    pub fn remove(&mut self, key: &[u8]) -> Option<V> {
        let young = self
            .young
            .remove(key)
            .inspect(|(_, bytes)| self.young_bytes -= bytes);
        young
            .or_else(|| self.old.remove(key))
            .map(|(value, _)| value)
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.capacity);
    }

    #[cold]
    fn revive(&mut self, key: &[u8]) -> Option<&mut V> {
        let (key, (value, bytes)) = self.old.remove_entry(key)?;
        Some(self.place(key, value, bytes))
    }

    fn place(&mut self, key: Box<[u8]>, value: V, bytes: usize) -> &mut V {
        if self.young_bytes + bytes > self.capacity / 2 {
            self.old = std::mem::take(&mut self.young);
            self.young_bytes = 0;
        }
        self.young_bytes += bytes;
        &mut self.young.entry(key).or_insert((value, bytes)).0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_used_stays_and_the_rest_is_bounded() {
        let mut cache = Cache::new(100_000);
        cache.insert(b"hot", 0, 1000);
        for n in 1..10_000u32 {
            cache.insert(&n.to_le_bytes(), n, 1000);
            assert_eq!(cache.with(b"hot", |value| *value), Some(0));
        }
        assert!(cache.young.len() + cache.old.len() <= 100);
        assert_eq!(cache.remove(&9999u32.to_le_bytes()), Some(9999));
        assert_eq!(cache.remove(&1u32.to_le_bytes()), None);
    }
}
