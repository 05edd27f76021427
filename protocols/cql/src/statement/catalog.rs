//! Statements by their text, and by the ids that the server gave them.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use shapegate_protocol::Cache;

use super::{Body, Statement};
use crate::syntax::{Dialect, Literal, Outline};

/// Tens of thousands of statements, which is more than a server keeps by default.
const SHARED_BYTES: usize = 24 << 20;
const LOCAL_BYTES: usize = 8 << 20;
/// A longer outline is rarely sent twice, and would push out many that are.
const LONGEST_OUTLINE: usize = 16 << 10;
/// Old servers give one id to the same text in every keyspace.
const MEANINGS_PER_ID: usize = 16;

/// What the ids of one cluster mean, for all threads. The gateway never computes an id.
pub struct SharedCatalog {
    meanings: Mutex<Cache<Vec<Arc<Meaning>>>>,
    /// Counts the times that a known id got a further meaning, which voids the threads' copies.
    conflicts: AtomicU64,
}

/// What was prepared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Meaning {
    pub text: Box<[u8]>,
    /// Kept only if the statement needs one.
    pub keyspace: Option<String>,
    /// The names of its result's columns, kept only if that result will be rewritten.
    pub columns: Vec<String>,
}

/// One thread's statements. A hit takes no lock and allocates nothing.
pub struct Catalog {
    shared: Arc<SharedCatalog>,
    conflicts_seen: u64,
    by_id: Cache<Rc<[Prepared]>>,
    by_outline: Cache<Rc<Statement>>,
    outline: Outline,
}

/// One meaning of an id, analysed.
pub struct Prepared {
    pub meaning: Arc<Meaning>,
    pub statement: Rc<Statement>,
    pub literals: Vec<Literal>,
}

impl Default for SharedCatalog {
    fn default() -> Self {
        Self {
            meanings: Mutex::new(Cache::new(SHARED_BYTES)),
            conflicts: AtomicU64::new(0),
        }
    }
}

impl SharedCatalog {
    pub fn record(&self, id: &[u8], meaning: Meaning) {
        let mut all = self.meanings.lock();
        let mut meanings = all.remove(id).unwrap_or_default();
        if !meanings.iter().any(|known| **known == meaning) {
            if !meanings.is_empty() {
                self.conflicts.fetch_add(1, Ordering::Release);
            }
            // A table that gained a column is the same statement with another result.
            meanings.retain(|known| {
                (&known.text, &known.keyspace) != (&meaning.text, &meaning.keyspace)
            });
            meanings.truncate(MEANINGS_PER_ID - 1);
            meanings.insert(0, Arc::new(meaning));
        }
        let bytes = meanings
            .iter()
            .map(|it| size_of::<Meaning>() + it.text.len())
            .sum();
        all.insert(id, meanings, bytes);
    }
}

impl Catalog {
    pub fn new(shared: Arc<SharedCatalog>) -> Self {
        Self {
            shared,
            conflicts_seen: 0,
            by_id: Cache::new(LOCAL_BYTES),
            by_outline: Cache::new(LOCAL_BYTES),
            outline: Outline::default(),
        }
    }

    /// The statement in a text, and the text's literals.
    #[inline]
    pub fn of_text(&mut self, text: &[u8], keyspace: Option<&str>) -> (Rc<Statement>, &[Literal]) {
        let parse = || Rc::new(Statement::new(text, keyspace, Dialect::Traffic));
        if self.outline.key.capacity() > 4 * LONGEST_OUTLINE {
            self.outline = Outline::default();
        }
        self.outline.key.clear();
        // No UTF-8 holds these bytes, so the keyspace's end is unambiguous.
        self.outline
            .key
            .extend_from_slice(keyspace.map_or(b"\xFE", str::as_bytes));
        self.outline.key.push(0xFF);
        let is_cached =
            self.outline.read(text).is_ok() && self.outline.key.len() <= LONGEST_OUTLINE;
        let key = &self.outline.key;
        let known = is_cached
            .then(|| self.by_outline.with(key, |it| Rc::clone(it)))
            .flatten();
        let statement = known.unwrap_or_else(|| {
            let statement = parse();
            // An error's position is particular to its text.
            if is_cached && !matches!(statement.body, Body::Unreadable(_)) {
                self.by_outline
                    .insert(key, Rc::clone(&statement), tree_bytes(key));
            }
            statement
        });
        (statement, &self.outline.literals)
    }

    /// Every meaning that an id has been seen with, the latest first.
    #[inline]
    pub fn of_id(&mut self, id: &[u8]) -> Option<Rc<[Prepared]>> {
        let conflicts = self.shared.conflicts.load(Ordering::Acquire);
        if std::mem::replace(&mut self.conflicts_seen, conflicts) != conflicts {
            self.by_id.clear();
        }
        self.by_id
            .with(id, |it| Rc::clone(it))
            .or_else(|| self.analyse(id))
    }

    #[cold]
    fn analyse(&mut self, id: &[u8]) -> Option<Rc<[Prepared]>> {
        let meanings = self.shared.meanings.lock().with(id, |it| it.clone())?;
        let bytes = meanings
            .iter()
            .map(|meaning| tree_bytes(&meaning.text))
            .sum();
        let analysed = meanings.into_iter().map(|meaning| {
            let (statement, literals) = self.of_text(&meaning.text, meaning.keyspace.as_deref());
            Prepared {
                statement,
                literals: literals.to_vec(),
                meaning,
            }
        });
        let prepared: Rc<[Prepared]> = analysed.collect();
        Some(Rc::clone(self.by_id.insert(id, prepared, bytes)))
    }
}

/// About what the tree and the plans of a text take up.
fn tree_bytes(text: &[u8]) -> usize {
    1024 + 24 * text.len()
}
