//! The admin port: health, metrics, and what the gateway has seen. Nothing here changes state.

mod exposition;
mod guard;
mod metrics;
mod shapes;
mod status;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderValue, X_CONTENT_TYPE_OPTIONS};
use http::{Method, Request, StatusCode, Uri};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use crate::net;
use crate::server::{Server, Upstream};
use guard::Guard;

pub const SHAPES_PATH: &str = "/api/shapes";

const MOST_CONNECTIONS: usize = 128;
const IDLE_TIMEOUT: Duration = Duration::from_secs(10);

type Response = http::Response<Full<Bytes>>;

struct Admin {
    guard: Guard,
    server: Arc<Server>,
    upstreams: Arc<[Arc<Upstream>]>,
}

/// Serves on the current runtime, and returns the address.
pub fn start(
    address: SocketAddr,
    token: Option<String>,
    server: &Arc<Server>,
    upstreams: &Arc<[Arc<Upstream>]>,
) -> anyhow::Result<SocketAddr> {
    let listener = net::bind(address).and_then(TcpListener::from_std);
    let listener =
        listener.with_context(|| format!("cannot serve the admin pages on {address}"))?;
    let bound = listener.local_addr()?;
    let admin = Arc::new(Admin {
        guard: Guard::new(address, token.as_deref())?,
        server: Arc::clone(server),
        upstreams: Arc::clone(upstreams),
    });
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    tokio::spawn(async move {
        while let Ok(place) = Arc::clone(&places).acquire_owned().await {
            let (stream, admin) = (net::accept(&listener).await, Arc::clone(&admin));
            let service = service_fn(move |request| Arc::clone(&admin).answer(request));
            tokio::spawn(async move {
                let mut http = http1::Builder::new();
                http.timer(TokioTimer::new())
                    .header_read_timeout(IDLE_TIMEOUT);
                // A scraper that goes away is no news.
                let _ = http.serve_connection(TokioIo::new(stream), service).await;
                drop(place);
            });
        }
    });
    Ok(bound)
}

impl Admin {
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response, !> {
        Ok(match request.uri().path() {
            _ if !matches!(*request.method(), Method::GET | Method::HEAD) => plain(
                StatusCode::METHOD_NOT_ALLOWED,
                "the admin port only answers GET\n",
            ),
            "/healthz" => plain(StatusCode::OK, "ok\n"),
            "/readyz" if self.server.is_ready() => plain(StatusCode::OK, "ready\n"),
            "/readyz" => plain(StatusCode::SERVICE_UNAVAILABLE, "not ready\n"),
            _ => match self.guard.refusal(&request) {
                Some(refusal) => refusal,
                // Adding up the ledgers takes a while, and this thread also accepts connections.
                None => tokio::task::spawn_blocking(move || self.page(request.uri()))
                    .await
                    .unwrap_or_else(|_| plain(StatusCode::INTERNAL_SERVER_ERROR, "failed\n")),
            },
        })
    }

    fn page(&self, uri: &Uri) -> Response {
        let (server, upstreams) = (&self.server, &self.upstreams);
        let query = uri.query().unwrap_or_default();
        let page = match uri.path() {
            SHAPES_PATH => shapes::page(upstreams, query),
            "/" => status::page(server, upstreams, query),
            "/metrics" => {
                let metrics = metrics::render(server, upstreams);
                Ok(respond(StatusCode::OK, prometheus::TEXT_FORMAT, metrics))
            }
            _ => Ok(plain(StatusCode::NOT_FOUND, "no such page\n")),
        };
        page.unwrap_or_else(|error| {
            plain(StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}\n"))
        })
    }
}

fn plain(status: StatusCode, text: impl Into<Bytes>) -> Response {
    respond(status, "text/plain; charset=utf-8", text)
}

fn respond(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    *response.status_mut() = status;
    let headers = [
        (CONTENT_TYPE, content_type),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-store"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
