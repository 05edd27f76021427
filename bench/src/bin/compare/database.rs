//! An engine with the workloads' data in it.

use std::net::{SocketAddr, TcpListener};

use anyhow::{Context, Result};
use shapegate_bench::workload::Engine;
use shapegate_tests::start_dynoxide;
use tokio::task::spawn_blocking;

use crate::connection::Connection;
use crate::servers;

pub struct Database {
    pub address: SocketAddr,
    _until_dropped: Option<shapegate_tests::Engine>,
}

impl Database {
    pub async fn start(engine: Engine, real_cassandra: bool) -> Result<Self> {
        let embedded = |address| Self {
            address,
            _until_dropped: None,
        };
        let database = match engine {
            Engine::Mongodb => Self::launch("mongodb")?,
            Engine::Cql if real_cassandra => Self::launch("cassandra")?,
            Engine::Cql => {
                let listener = TcpListener::bind("127.0.0.1:0")?;
                let address = listener.local_addr()?;
                std::thread::spawn(|| servers::cql_stub(listener));
                embedded(address)
            }
            Engine::Dynamodb => embedded(spawn_blocking(|| start_dynoxide(0)).await??),
        };
        let setup = engine.setup();
        let mut connection = Connection::open(database.address, &setup).await?;
        for request in &setup.requests {
            connection
                .demand(request)
                .await
                .context("cannot load the data")?;
        }
        Ok(database)
    }

    fn launch(name: &str) -> Result<Self> {
        let engine = shapegate_tests::Engine::start(&[name])?;
        let (_, address) = engine.upstream().split_once("://").context("no scheme")?;
        Ok(Self {
            address: address.parse()?,
            _until_dropped: Some(engine),
        })
    }
}
