//! DynamoDB: a session for each client, and pools of connections upstream.

mod config;
mod keys;
mod pool;
mod uplink;

use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;

use arc_swap::ArcSwap;
use aws_credential_types::Credentials;
use shapegate_dynamodb::signing::Keys;
use shapegate_dynamodb::{DynamodbSession, Home, Service, Surroundings, Worker};

pub use config::DynamodbConfig;
pub use keys::verifier;

use crate::config::{Address, Scheme};
use crate::log;
use crate::relay::relay;
use crate::server::{Client, Upstream};
use pool::Pool;
use uplink::Pooled;

/// What every connection to one listener shares.
struct Door {
    upstream: Arc<Upstream>,
    known: Arc<shapegate_dynamodb::Upstream>,
    /// In the order of [`Service::ALL`], as are `hosts`. Nothing in a request adds to them.
    addresses: [Address; 3],
    hosts: [String; 3],
    /// The gateway's own, if it re-signs.
    credentials: Option<Arc<ArcSwap<Credentials>>>,
}

/// A door as its sessions see it.
struct Around(Arc<Door>);

/// Starts listening, and returns the setting that points an SDK at the gateway.
pub(super) async fn start(upstream: &Arc<Upstream>) -> anyhow::Result<String> {
    let (config, settings) = (&upstream.config, &upstream.config.dynamodb);
    let url = &config.upstream;
    let region = settings.region(url);
    let credentials = match region.filter(|_| settings.resign_keys.is_some()) {
        Some(region) => Some(keys::own_credentials(region).await?),
        None => None,
    };
    let addresses = Service::ALL.map(|service| {
        let mut address = url.hosts[0].clone();
        if url.scheme == Scheme::DynamodbRegion {
            address.host = service.host(&address.host);
        }
        address
    });
    let usual_port = if url.tls { ":443" } else { ":80" };
    let host = |address: &Address| address.to_string().trim_end_matches(usual_port).to_owned();
    let home = Home {
        account: settings.account.clone(),
        region: region.map(str::to_owned),
    };
    let known = shapegate_dynamodb::Upstream::new(home, settings.prices, credentials.is_some());
    let door = Arc::new(Door {
        upstream: Arc::clone(upstream),
        known: Arc::new(known),
        hosts: addresses.each_ref().map(host),
        addresses,
        credentials,
    });

    let bound = upstream.listen(config.listen_address(), move |client| {
        serve(Arc::clone(&door), client)
    })?;
    let scheme = if config.tls.is_some() {
        "https"
    } else {
        "http"
    };
    Ok(format!(
        "AWS_ENDPOINT_URL_DYNAMODB={scheme}://{}",
        config.advertised(bound.port())
    ))
}

async fn serve(door: Arc<Door>, client: Client) {
    let shared = door.upstream.on_this_thread(|gate| {
        let worker = Worker::new(Arc::clone(&door.known), gate, Around(Arc::clone(&door)));
        let pool = |address| Pool::new(Arc::clone(&door.upstream), address);
        (Rc::new(worker), Rc::new(door.addresses.clone().map(pool)))
    });
    let (worker, pools) = &*shared;
    let session = DynamodbSession::new(Rc::clone(worker));
    relay(client, Pooled::new(Rc::clone(pools)), session);
}

impl Surroundings for Around {
    fn keys(&self) -> Option<Keys<'_>> {
        Some(Keys {
            verifier: self.0.upstream.verifier.load_full()?,
            credentials: self.0.credentials.as_ref()?.load_full(),
            hosts: &self.0.hosts,
            now: SystemTime::now(),
        })
    }

    fn is_stopping(&self) -> bool {
        self.0.upstream.server.is_draining()
    }

    fn report(&self, reason: &str) {
        if let Some(repeats) = log::sparingly(reason, 1) {
            let upstream = &self.0.upstream.post.name;
            tracing::warn!(upstream, repeats, "failed a request: {reason}");
        }
    }
}
