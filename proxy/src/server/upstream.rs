//! One database as the engines' glue sees it: a way to listen for its clients, and to dial it.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Context;
use arc_swap::{ArcSwap, ArcSwapOption};
use rustls::pki_types::ServerName;
use shapegate_dynamodb::signing::Verifier;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

use super::Server;
use super::workers::{Counted, Tally};
use crate::config::{self, Address, UpstreamConfig};
use crate::gate::{Orders, Post, ThreadGate};
use crate::net::tls::Tls;
use crate::net::{self, Stream};
use crate::recorder::Recorder;
use crate::runtime::Socket;
use crate::{engines, log};

pub struct Upstream {
    pub server: Arc<Server>,
    /// As it was at the start. The mode, the map and TLS may have been reloaded since.
    pub config: UpstreamConfig,
    pub post: Arc<Post>,
    pub(crate) recorder: Arc<Recorder>,
    /// Clients that were turned away at the cap on connections.
    pub refused: AtomicU64,
    pub failed_dials: AtomicU64,
    /// The keys of DynamoDB applications, where their requests are re-signed.
    pub verifier: ArcSwapOption<Verifier>,
    tls: ArcSwap<Tls>,
    connections: Tally,
}

/// A connection from an application, past its TLS handshake, on the thread that will serve it.
pub struct Client {
    pub stream: Stream,
    pub upstream: Arc<Upstream>,
    /// By its upstream, and by its thread.
    _counted: [Counted; 2],
}

impl Upstream {
    pub(super) fn new(server: &Arc<Server>, config: &UpstreamConfig) -> anyhow::Result<Arc<Self>> {
        let (orders, tls) = load(config)?;
        let notation = engines::notation(config.upstream.scheme.engine())?;
        let most_shapes = server.limits.shapes;
        let post = Arc::new(Post::new(config.name(), notation, orders, most_shapes));
        Ok(Arc::new(Self {
            server: Arc::clone(server),
            config: config.clone(),
            recorder: Recorder::start(&post, config.record.clone(), most_shapes)?,
            post,
            refused: AtomicU64::new(0),
            failed_dials: AtomicU64::new(0),
            verifier: ArcSwapOption::from_pointee(engines::dynamodb::verifier(config)?),
            tls: ArcSwap::from_pointee(tls),
            connections: Tally::default(),
        }))
    }

    /// Takes the mode, the map, the certificates and the keys of `config`: all of them, or none.
    pub(super) fn reload(&self, config: &UpstreamConfig) -> anyhow::Result<()> {
        let (orders, tls) = load(config)?;
        self.verifier
            .store(engines::dynamodb::verifier(config)?.map(Arc::new));
        self.tls.store(Arc::new(tls));
        self.post.set_orders(orders);
        Ok(())
    }

    pub fn connections(&self) -> usize {
        self.connections.count()
    }

    /// Listens on `address`, and runs `serve` for each client on a worker thread.
    ///
    /// It may be called from any thread, and the address is live when it returns.
    pub fn listen<F: Future<Output = ()> + 'static>(
        self: &Arc<Self>,
        address: SocketAddr,
        serve: impl Fn(Client) -> F + Send + Sync + 'static,
    ) -> anyhow::Result<SocketAddr> {
        let _on_control_thread = self.server.control.enter();
        let listener = net::bind(address).and_then(TcpListener::from_std);
        let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
        let bound = listener.local_addr()?;
        let (upstream, serve) = (Arc::clone(self), Arc::new(serve));
        self.server.control.spawn(async move {
            loop {
                tokio::select! {
                    stream = net::accept(&listener) => upstream.hand_over(stream, Arc::clone(&serve)),
                    () = upstream.server.draining() => return,
                }
            }
        });
        Ok(bound)
    }

    /// Connects a worker thread to one node of the database. A failure is logged with the address.
    pub async fn dial(&self, address: &Address) -> io::Result<Stream> {
        let patience = self.server.limits.connect_timeout.0;
        let connecting = timeout(patience, self.connect(address));
        let connected = connecting.await.unwrap_or_else(|late| Err(late.into()));
        connected.inspect_err(|error| {
            self.failed_dials.fetch_add(1, Ordering::Relaxed);
            if let Some(repeats) = log::sparingly(&format!("dial {address}"), 1) {
                let upstream = &self.post.name;
                tracing::error!(upstream, %address, %error, repeats, "cannot reach the database");
            }
        })
    }

    /// This thread's state for this upstream, which `make` builds around its gate on first use.
    /// An upstream has one type of it.
    pub fn on_this_thread<T: 'static>(&self, make: impl FnOnce(ThreadGate) -> T) -> Rc<T> {
        thread_local! {
            static STATES: RefCell<BTreeMap<String, Rc<dyn Any>>> = RefCell::default();
        }
        let known =
            STATES.with_borrow(|states| Rc::clone(states.get(&self.post.name)?).downcast().ok());
        known.unwrap_or_else(|| {
            let state = Rc::new(make(ThreadGate::new(Arc::clone(&self.post))));
            STATES.with_borrow_mut(|states| states.insert(self.post.name.clone(), state.clone()));
            state
        })
    }

    async fn connect(&self, address: &Address) -> io::Result<Stream> {
        let stream = net::connect(address).await?;
        net::spare_descriptors(&stream)?;
        net::tune(&stream)?;
        let tls = self.tls.load_full();
        let Some(connector) = &tls.connector else {
            return Ok(Stream::Plain(stream));
        };
        let dialled = || ServerName::try_from(address.host.clone()).map_err(io::Error::other);
        let name = tls.server_name.clone().map_or_else(dialled, Ok)?;
        Ok(Stream::Tls(Box::new(
            connector.connect(name, stream).await?.into(),
        )))
    }

    fn hand_over<F: Future<Output = ()> + 'static>(
        self: &Arc<Self>,
        stream: TcpStream,
        serve: Arc<impl Fn(Client) -> F + Send + Sync + 'static>,
    ) {
        if let Err(error) = self.has_room_for(&stream) {
            self.refused.fetch_add(1, Ordering::Relaxed);
            if let Some(repeats) = log::sparingly("connections", 1) {
                tracing::error!(
                    upstream = self.post.name,
                    repeats,
                    "refused a client: {error}"
                );
            }
            return;
        }
        let Ok(stream) = stream.into_std() else {
            return;
        };
        let (upstream, by_upstream) = (Arc::clone(self), self.connections.add());
        self.server.workers.spawn(move |by_thread| async move {
            let _counted = [by_upstream, by_thread];
            let patience = upstream.server.limits.handshake_timeout.0;
            let greeted = timeout(patience, upstream.greet(stream)).await;
            match greeted.unwrap_or_else(|elapsed| Err(elapsed.into())) {
                Ok(stream) => {
                    serve(Client {
                        stream,
                        upstream,
                        _counted,
                    })
                    .await
                }
                Err(error) => {
                    if let Some(repeats) = log::sparingly("client handshake", 1) {
                        let upstream = &upstream.post.name;
                        tracing::warn!(upstream, %error, repeats, "a client's handshake failed");
                    }
                }
            }
        });
    }

    fn has_room_for(&self, client: &TcpStream) -> io::Result<()> {
        if self.server.workers.connections() >= self.server.limits.connections {
            return Err(io::Error::other("`limits.connections` is reached"));
        }
        net::spare_descriptors(client)
    }

    async fn greet(&self, stream: std::net::TcpStream) -> io::Result<Stream> {
        let stream = Socket::adopt(stream)?;
        net::tune(&stream)?;
        Ok(match &self.tls.load_full().acceptor {
            Some(acceptor) => Stream::Tls(Box::new(acceptor.accept(stream).await?.into())),
            None => Stream::Plain(stream),
        })
    }
}

fn load(config: &UpstreamConfig) -> anyhow::Result<(Orders, Tls)> {
    let policy = config
        .map
        .as_deref()
        .map(config::read_map)
        .transpose()?
        .unwrap_or_default();
    Ok((
        Orders {
            mode: config.mode,
            policy: Arc::new(policy),
        },
        Tls::load(config)?,
    ))
}
