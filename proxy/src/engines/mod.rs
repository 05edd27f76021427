//! What ties each protocol to sockets: which listeners it has, and whom it dials.

mod cql;
pub(crate) mod dynamodb;
pub(crate) mod mongodb;

use std::sync::Arc;

use shapegate_policy::{Mistake, Notation};

use crate::config::Scheme;
use crate::server::Upstream;

pub const NOTATIONS: &[&dyn Notation] = &[
    &shapegate_mongodb::Mongodb,
    &shapegate_cql::Cql,
    &shapegate_dynamodb::DynamoDb,
];

pub fn notation(engine: &str) -> Result<&'static dyn Notation, Mistake> {
    let found = NOTATIONS
        .iter()
        .find(|notation| notation.engine() == engine);
    let known = NOTATIONS.iter().map(|notation| notation.engine());
    found
        .copied()
        .ok_or_else(|| Mistake::unknown("engine", engine, known))
}

/// Starts listening for an upstream, and returns what to paste into the application.
pub(crate) async fn start(upstream: &Arc<Upstream>) -> anyhow::Result<String> {
    match upstream.config.upstream.scheme {
        Scheme::Mongodb | Scheme::MongodbSrv => mongodb::start(upstream).await,
        Scheme::Cql => cql::start(upstream).await,
        Scheme::DynamodbRegion | Scheme::DynamodbEndpoint => dynamodb::start(upstream).await,
    }
}
