//! The gateway's own work on a request and its reply, with no socket: frame, describe, judge, meter.

mod dynamodb;
mod mongodb;
mod relayed;

use std::net::Ipv4Addr;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use shapegate::config::{Limits, Mode};
use shapegate::engines;
use shapegate::gate::{Orders, Post, ThreadGate};
use shapegate_cql::{Cluster, CqlSession, Topology};
use shapegate_policy::Policy;
use shapegate_policy::yaml::Source;

use crate::stub::CqlStub;
use crate::workload::{Engine, Script, Warnings, Workload};

/// One upstream of an enforcing gateway, which threads can share.
pub struct Gateway {
    post: Arc<Post>,
    upstream: Upstream,
    /// The clock stands still here, so a request that waited for another thread's probe would
    /// never wake.
    warming_up: Mutex<()>,
}

enum Upstream {
    Mongodb(Arc<shapegate_mongodb::Cluster>),
    Cql(Arc<Cluster>),
    Dynamodb(Arc<shapegate_dynamodb::Upstream>),
}

/// Takes each request of a script through the gateway once, with its reply.
pub type Pass = Box<dyn FnMut() -> Result<()>>;

impl Gateway {
    pub fn new(workload: &Workload, warnings: Warnings) -> Result<Self> {
        let map = workload.map(warnings);
        let policy = Arc::new(Policy::parse(
            Source::new("map.yaml", &map),
            engines::NOTATIONS,
        )?);
        let name = workload.engine.name().to_lowercase();
        let (notation, mode) = (engines::notation(&name)?, Mode::Enforce);
        let post = Post::new(
            name,
            notation,
            Orders { mode, policy },
            Limits::default().shapes,
        );
        let upstream = match workload.engine {
            Engine::Mongodb => Upstream::Mongodb(Arc::default()),
            Engine::Cql => Upstream::Cql(Cluster::new(Topology::OneNode {
                address: (Ipv4Addr::LOCALHOST, 9142).into(),
                host_id: [0; 16],
            })),
            Engine::Dynamodb => Upstream::Dynamodb(dynamodb::upstream()),
        };
        Ok(Self {
            post: Arc::new(post),
            upstream,
            warming_up: Mutex::default(),
        })
    }

    /// A warm connection on this thread.
    pub fn connect(&self, script: Script) -> Result<Pass> {
        let _alone = self.warming_up.lock();
        let gate = ThreadGate::new(Arc::clone(&self.post));
        let mut pass = match &self.upstream {
            Upstream::Mongodb(cluster) => mongodb::connect(cluster, gate, script)?,
            Upstream::Cql(cluster) => {
                let worker = shapegate_cql::Worker::new(Arc::clone(cluster), Rc::new(gate));
                let mut stub = CqlStub::default();
                let server = move |request: &[u8]| {
                    let mut reply = Vec::new();
                    stub.answer(request, &mut reply);
                    reply
                };
                relayed::connect(CqlSession::new(Rc::new(worker)), server, script)?
            }
            Upstream::Dynamodb(upstream) => dynamodb::connect(upstream, gate, script)?,
        };
        pass()?;
        Ok(pass)
    }
}
