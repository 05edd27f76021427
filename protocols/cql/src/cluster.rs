//! What the connections to one cluster share.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use parking_lot::Mutex;
use shapegate_protocol::{Answers, Cache, Gate, SharedAnswers};

use crate::describe::Describer;
use crate::probe::Table;
use crate::statement::SharedCatalog;
use crate::topology::Topology;

const PAGING_BYTES: usize = 2 << 20;

/// One upstream, for all threads.
pub struct Cluster {
    pub topology: Topology,
    pub(crate) catalog: Arc<SharedCatalog>,
    tables: Arc<SharedAnswers<Arc<Table>>>,
    /// How many rows came before each paging state. Drivers fetch pages on any connection.
    pub(crate) rows_before: Mutex<Cache<u64>>,
}

/// One thread's share of a [`Cluster`], through which a warm request takes no lock.
pub struct Worker {
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) gate: Rc<dyn Gate>,
    pub(crate) tables: Rc<Answers<Arc<Table>>>,
    pub(crate) describer: RefCell<Describer>,
    /// For what must be inflated or joined before it can be read.
    pub(crate) scratch: RefCell<Vec<u8>>,
}

impl Cluster {
    pub fn new(topology: Topology) -> Arc<Self> {
        Arc::new(Self {
            topology,
            catalog: Arc::default(),
            tables: Arc::default(),
            rows_before: Mutex::new(Cache::new(PAGING_BYTES)),
        })
    }
}

impl Worker {
    pub fn new(cluster: Arc<Cluster>, gate: Rc<dyn Gate>) -> Self {
        Self {
            tables: Answers::new(Arc::clone(&cluster.tables), |table| {
                Arc::new(Table::clone(table))
            }),
            describer: RefCell::new(Describer::new(Arc::clone(&cluster.catalog))),
            scratch: RefCell::default(),
            cluster,
            gate,
        }
    }
}
