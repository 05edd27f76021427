//! A MongoDB session, and a lone server for it that has an index for everything.

use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use bson::{Document, doc};
use shapegate::gate::ThreadGate;
use shapegate_mongodb::topology::{Members, Topology};
use shapegate_mongodb::{Cluster, MongodbSession, Worker};

use super::{Pass, relayed};
use crate::framing::MONGODB_HEADER;
use crate::workload::Script;
use crate::workload::mongodb::{op_msg, profile};

pub fn connect(cluster: &Arc<Cluster>, gate: ThreadGate, script: Script) -> Result<Pass> {
    let worker = Rc::new(Worker::new(Arc::clone(cluster), gate));
    relayed::connect(MongodbSession::new(worker, LoneServer), answer, script)
}

struct LoneServer;

impl Topology for LoneServer {
    fn learn(&self, _: &Members) {}

    fn public_address(&self, _: &str) -> Option<String> {
        None
    }
}

fn answer(request: &[u8]) -> Vec<u8> {
    let command = Document::from_reader(&request[MONGODB_HEADER + 5..]).unwrap_or_default();
    let reply = if command.contains_key("explain") {
        doc! { "queryPlanner": { "winningPlan": { "stage": "EXPRESS_IXSCAN" } }, "ok": 1.0 }
    } else {
        let count = command.get_i32("limit").unwrap_or_default() as usize;
        let batch = Vec::from_iter((0..count).map(profile));
        doc! { "cursor": { "firstBatch": batch, "id": 0_i64, "ns": "bench.users" }, "ok": 1.0 }
    };
    op_msg(&reply, &[])
}
