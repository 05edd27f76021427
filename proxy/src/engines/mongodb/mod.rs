//! MongoDB: a listener for each member, and a session for each client.

mod members;
mod srv;
mod survey;

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use shapegate_mongodb::{Cluster, Features, MongodbSession, Worker};
use shapegate_policy::units::Share;

use crate::config::{Address, Scheme};
use crate::relay::relay;
use crate::server::{Client, Upstream};
use members::{Door, Members};
use survey::Surveyor;

const DEFAULT_PORT: u16 = 27017;

/// Settings for a MongoDB upstream.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MongodbConfig {
    /// The gateway's port for each member, by host:port. Others count up from `listen`.
    pub members: BTreeMap<String, u16>,
    /// Gives a mapped command with no `comment` its pattern's name, for the server's slow log.
    pub comment: bool,
    /// The share of reads that are run again as an explain, to count what they examine.
    pub sample_cost: Option<Share>,
}

/// One MongoDB deployment behind the gateway.
struct Deployment {
    upstream: Arc<Upstream>,
    cluster: Arc<Cluster>,
    members: Members,
    surveyor: Surveyor,
}

pub(super) async fn start(upstream: &Arc<Upstream>) -> anyhow::Result<String> {
    let (url, config) = (&upstream.config.upstream, &upstream.config.mongodb);
    let (seeds, options) = match url.scheme {
        Scheme::MongodbSrv => srv::resolve(url).await?,
        _ => (url.hosts.clone(), url.options.clone()),
    };
    let features = Features {
        comment: config.comment,
        sampled_share: config.sample_cost.map_or(0.0, |share| share.0),
    };
    let deployment = Arc::new(Deployment {
        upstream: Arc::clone(upstream),
        cluster: Arc::new(Cluster::new(features)),
        members: Members::new(config)?,
        surveyor: Surveyor::new(seeds.clone()),
    });
    let public = deployment.listen_for_seeds(&seeds)?;
    upstream
        .server
        .spawn(async move || deployment.surveyed().await);

    let hosts: Vec<_> = public.iter().map(Address::to_string).collect();
    let options: Vec<_> = options
        .into_iter()
        .chain(upstream.config.tls.as_ref().map(|_| "tls=true".to_owned()))
        .collect();
    let query = if options.is_empty() {
        String::new()
    } else {
        format!("?{}", options.join("&"))
    };
    Ok(format!("mongodb://{}/{}{query}", hosts.join(","), url.path))
}

async fn serve(door: Door, client: Client) {
    let Deployment {
        upstream, cluster, ..
    } = &*door.deployment;
    door.deployment.surveyed().await;
    // Closing at once is what a driver sees of a server that is down.
    let Ok(server) = upstream.dial(&door.member).await else {
        return;
    };
    let worker = upstream.on_this_thread(|gate| Worker::new(Arc::clone(cluster), gate));
    relay(client, server, MongodbSession::new(worker, door));
}
