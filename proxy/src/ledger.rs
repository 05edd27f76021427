//! The usage of one upstream, by shape and pattern.
//!
//! An account is never closed, so counters only grow and a permit stays valid. The ledger is
//! bounded instead: a shape that finds no room is counted to its pattern alone. Each thread writes
//! to a sheet of its own, and readers add the sheets up.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use parking_lot::{Mutex, MutexGuard};
use shapegate_policy::model::FieldNames;
use shapegate_policy::recording::{Literals, Recorded, SYSTEM};
use shapegate_policy::usage::Usage;
use shapegate_policy::{Kind, Rule, Shape};
use shapegate_protocol::Caller;

const UNMAPPED_LABELS: usize = 500;
/// Room for shapes that the database may yet accept, from callers that it has not accepted so far.
const STRANGERS_SHAPES: usize = 256;
const TERMS_PER_SHAPE: usize = 2000;
const AVERAGE_TERMS: usize = 32;
/// A reader holds a sheet for this many accounts at a time, so that traffic never waits long.
const ACCOUNTS_PER_LOCK: usize = 64;

pub struct Ledger {
    books: Mutex<Books>,
    sheets: Mutex<Vec<Arc<Sheet>>>,
    most_shapes: usize,
}

/// The requests of one shape that matched one pattern, or none.
#[derive(Debug)]
pub struct Account {
    pub number: u32,
    /// Canonical. Absent in the accounts that take what found no room.
    shape: Option<Arc<Shape>>,
    pub pattern: Option<Arc<str>>,
    is_upkeep: bool,
    /// Set once the database has accepted a caller of this shape.
    label: OnceLock<Arc<str>>,
    logged_rules: AtomicU32,
    literals: Mutex<Literals>,
}

#[derive(Default)]
struct Books {
    accounts: Vec<Arc<Account>>,
    numbers: HashMap<Key, u32>,
    names: FieldNames,
    terms: usize,
    unmapped_labels: usize,
    strangers_shapes: usize,
}

type Key = (Option<Arc<Shape>>, Option<Arc<str>>, bool);

/// One thread's counts. Its lock is contended only while a reader is adding it up.
#[derive(Default)]
pub struct Sheet(Mutex<Columns>);

/// Usage by account number.
#[derive(Default)]
pub struct Columns(Vec<Option<Box<Usage>>>);

impl Ledger {
    pub fn new(most_shapes: usize) -> Self {
        Self {
            books: Mutex::default(),
            sheets: Mutex::default(),
            most_shapes,
        }
    }

    pub fn new_sheet(&self) -> Arc<Sheet> {
        let sheet = Arc::<Sheet>::default();
        self.sheets.lock().push(Arc::clone(&sheet));
        sheet
    }

    /// The account of a shape as a client spelled it, which is opened if need be.
    pub fn account(
        &self,
        spelled: &Shape,
        pattern: Option<&Arc<str>>,
        caller: Caller,
    ) -> Arc<Account> {
        let mut books = self.books.lock();
        let shape = match caller {
            Caller::Accepted => books.names.canonical(spelled),
            // A stranger must not use up the room for real field names.
            Caller::Stranger => FieldNames::default().canonical(spelled),
        };
        let terms = shape.size();
        let mut key = (
            Some(Arc::new(shape)),
            pattern.cloned(),
            spelled.kind == Kind::Upkeep,
        );
        if !books.numbers.contains_key(&key) {
            let has_room = books.accounts.len() < self.most_shapes
                && terms <= TERMS_PER_SHAPE
                && books.terms + terms <= self.most_shapes.saturating_mul(AVERAGE_TERMS)
                && (caller == Caller::Accepted || books.strangers_shapes < STRANGERS_SHAPES);
            if has_room {
                books.terms += terms;
                books.strangers_shapes += usize::from(caller == Caller::Stranger);
            } else {
                key.0 = None;
            }
        }
        let account = books.open(key);
        if caller == Caller::Accepted {
            books.vouch_for(&account);
        }
        account
    }

    pub fn by_number(&self, number: u32) -> Option<Arc<Account>> {
        self.books.lock().accounts.get(number as usize).cloned()
    }

    /// Every account with its usage so far, in the order in which they were opened.
    pub fn snapshot(&self) -> Vec<(Arc<Account>, Usage)> {
        self.snapshot_of(|_| true)
    }

    /// The same for some of the accounts, at a cost that grows only with those.
    pub fn snapshot_of(&self, is_wanted: impl Fn(&Account) -> bool) -> Vec<(Arc<Account>, Usage)> {
        let accounts = self.books.lock().accounts.clone();
        let mut rows: Vec<_> = accounts
            .into_iter()
            .filter(|account| is_wanted(account))
            .map(|account| (account, Usage::default()))
            .collect();
        let sheets = self.sheets.lock().clone();
        for sheet in sheets {
            for rows in rows.chunks_mut(ACCOUNTS_PER_LOCK) {
                let columns = sheet.lock();
                for (account, sum) in rows {
                    if let Some(Some(usage)) = columns.0.get(account.number as usize) {
                        *sum += usage;
                    }
                }
                MutexGuard::unlock_fair(columns);
            }
        }
        // A caller's first request is a stranger's, until the database answers it.
        for (account, usage) in &rows {
            if usage.was_run() && !account.is_upkeep && account.label.get().is_none() {
                self.books.lock().vouch_for(account);
            }
        }
        rows
    }
}

impl Books {
    fn open(&mut self, key: Key) -> Arc<Account> {
        let next = self.accounts.len() as u32;
        let number = *self.numbers.entry(key.clone()).or_insert(next);
        if number == next {
            let (shape, pattern, is_upkeep) = key;
            let (label, logged_rules, literals) = Default::default();
            let account = Account {
                number,
                shape,
                pattern,
                is_upkeep,
                label,
                logged_rules,
                literals,
            };
            self.accounts.push(Arc::new(account));
        }
        Arc::clone(&self.accounts[number as usize])
    }

    fn vouch_for(&mut self, account: &Account) {
        account.label.get_or_init(|| match &account.shape {
            Some(shape) if account.is_unmapped() && self.unmapped_labels < UNMAPPED_LABELS => {
                self.unmapped_labels += 1;
                format!("unmapped:{}", shape.id()).into()
            }
            _ => account.general_label().into(),
        });
    }
}

impl Account {
    /// The `pattern` label of its metrics.
    pub fn label(&self) -> &str {
        self.label.get().map_or(self.general_label(), Arc::as_ref)
    }

    /// Its canonical shape, if it has one that may be shown: a stranger's text is not.
    pub fn shape(&self) -> Option<&Arc<Shape>> {
        self.label.get().and(self.shape.as_ref())
    }

    /// Whether the database has accepted one of its callers.
    pub fn is_vouched_for(&self) -> bool {
        self.label.get().is_some()
    }

    pub fn note_literals(&self, literals: &Literals) {
        self.literals.lock().widen(literals);
    }

    /// Its entry in a recording. It has none until the database has accepted one of its callers.
    pub fn recorded(&self, engine: &str, usage: Usage) -> Option<Recorded> {
        let system = || self.is_upkeep.then(|| SYSTEM.into());
        self.label.get().map(|_| Recorded {
            engine: engine.to_owned(),
            pattern: self.pattern.clone().or_else(system),
            shape: self.shape.clone(),
            literals: self.literals.lock().clone(),
            usage,
        })
    }

    /// True the first time that it is asked about `rule`.
    pub fn is_first_violation(&self, rule: Rule) -> bool {
        let bit = 1 << rule as u32;
        self.logged_rules.load(Ordering::Relaxed) & bit == 0
            && self.logged_rules.fetch_or(bit, Ordering::Relaxed) & bit == 0
    }

    fn is_unmapped(&self) -> bool {
        self.pattern.is_none() && !self.is_upkeep
    }

    fn general_label(&self) -> &str {
        let unnamed = if self.is_upkeep {
            SYSTEM
        } else {
            "unmapped:other"
        };
        self.pattern.as_deref().unwrap_or(unnamed)
    }
}

impl Sheet {
    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, Columns> {
        self.0.lock()
    }
}

impl Columns {
    #[inline]
    pub fn of(&mut self, account: u32) -> &mut Usage {
        let at = account as usize;
        if at >= self.0.len() {
            self.0.resize_with(at + 1, Option::default);
        }
        self.0[at].get_or_insert_default()
    }
}
