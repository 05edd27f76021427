//! DynamoDB over HTTP: a hyper server for applications, and pools of connections upstream.

mod body;
mod config;
mod connection;
mod exchange;
mod keys;
mod patience;
mod pool;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use arc_swap::ArcSwap;
use aws_credential_types::Credentials;
use shapegate_dynamodb::{Home, Reader, Service};
use shapegate_protocol::Gate;
use tokio::runtime::Handle;

pub use config::DynamodbConfig;
pub use keys::verifier;

use crate::config::{Address, Scheme};
use crate::gate::ThreadGate;
use crate::server::Upstream;
use pool::Pool;

/// What every connection to one listener shares.
struct Door {
    known: Arc<shapegate_dynamodb::Upstream>,
    /// In the order of [`Service::ALL`], each with its `Host`. Nothing in a request adds to them.
    addresses: [(Address, String); 3],
    /// The gateway's own, if it re-signs.
    credentials: Option<Arc<ArcSwap<Credentials>>>,
}

/// What the connections on one thread share.
struct Worker {
    gate: ThreadGate,
    reader: RefCell<Reader>,
    pools: [Rc<Pool>; 3],
    /// Each connection that hyper has buffers for holds a copy, so its count is theirs.
    awake: Rc<()>,
}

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
        let usual_port = if url.tls { ":443" } else { ":80" };
        let host = address.to_string().trim_end_matches(usual_port).to_owned();
        (address, host)
    });
    let home = Home {
        account: settings.account.clone(),
        region: region.map(str::to_owned),
    };
    let known = shapegate_dynamodb::Upstream::new(home, settings.prices, credentials.is_some());
    let door = Arc::new(Door {
        known: Arc::new(known),
        addresses,
        credentials,
    });

    let bound = upstream.listen(config.listen_address(), move |client| {
        connection::serve(client, Arc::clone(&door))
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

impl Door {
    fn host(&self, service: Service) -> &str {
        &self.addresses[service as usize].1
    }
}

impl Worker {
    fn new(gate: ThreadGate, door: &Door, control: &Handle) -> Self {
        Self {
            reader: RefCell::new(Reader::new(Arc::clone(&door.known), gate.policy())),
            gate,
            awake: Rc::default(),
            pools: door
                .addresses
                .each_ref()
                .map(|(address, _)| Pool::new(address.clone(), control)),
        }
    }

    fn pool(&self, service: Service) -> &Pool {
        &self.pools[service as usize]
    }
}
