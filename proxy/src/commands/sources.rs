//! Where `learn`, `check` and `report` get traffic from: recordings, and running gateways.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use bytes::Bytes;
use http::header::{AUTHORIZATION, HOST};
use http::{Request, StatusCode, Uri};
use http_body_util::{BodyExt, Empty, Limited};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use shapegate_policy::recording::Recording;
use shapegate_policy::yaml::Source;
use tokio::net::TcpStream;
use tokio_rustls::client::TlsStream;
use tokio_util::either::Either;

use crate::admin::SHAPES_PATH;
use crate::config::{self, UpstreamTls};
use crate::net::tls;

const PATIENCE: Duration = Duration::from_secs(60);
const LARGEST_REPLY: usize = 1 << 30;

#[derive(clap::Args)]
pub struct Sources {
    /// Files written by `serve --record`, or admin URLs such as http://127.0.0.1:9464.
    #[arg(long, env = "SHAPEGATE_FROM", value_name = "SOURCE", num_args = 1..)]
    from: Vec<String>,
    /// The token that those gateways ask for.
    #[arg(long, env = "SHAPEGATE_ADMIN_TOKEN", hide_env_values = true)]
    #[arg(value_name = "TOKEN")]
    admin_token: Option<String>,
}

impl Sources {
    pub fn is_empty(&self) -> bool {
        self.from.is_empty()
    }

    /// All of them, added up.
    pub fn read(&self) -> anyhow::Result<Recording> {
        let mut recording = Recording::default();
        for source in &self.from {
            let text = if source.contains("://") {
                self.download(source)?
            } else {
                config::read_text(Path::new(source))?
            };
            recording.merge(Recording::parse(Source::new(source, &text))?);
        }
        Ok(recording)
    }

    fn download(&self, source: &str) -> anyhow::Result<String> {
        // Such a URL is not repeated, since it may hold a password.
        ensure!(
            !source.contains('@'),
            "a SOURCE has no user or password: give the token as SHAPEGATE_ADMIN_TOKEN"
        );
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let text =
            runtime.block_on(async { tokio::time::timeout(PATIENCE, self.get(source)).await? });
        text.with_context(|| format!("cannot read {source}"))
    }

    async fn get(&self, source: &str) -> anyhow::Result<String> {
        let url: Uri = source.parse()?;
        let folder = url
            .path()
            .trim_end_matches('/')
            .trim_end_matches(SHAPES_PATH);
        let query = url
            .query()
            .map_or_else(String::new, |query| format!("?{query}"));
        let mut request = Request::get(format!("{folder}{SHAPES_PATH}{query}"))
            .header(HOST, url.authority().map_or("", |host| host.as_str()));
        if let Some(token) = &self.admin_token {
            request = request.header(AUTHORIZATION, format!("Bearer {}", token.trim()));
        }

        let stream = TokioIo::new(connect(&url).await?);
        let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await?;
        tokio::spawn(connection);
        let request = request.body(Empty::<Bytes>::new())?;
        let response = sender.send_request(request).await?;
        match response.status() {
            StatusCode::OK => {}
            StatusCode::UNAUTHORIZED => bail!("it wants its token: set SHAPEGATE_ADMIN_TOKEN"),
            StatusCode::FORBIDDEN => bail!(
                "it answers as localhost on loopback, and elsewhere only if it has an admin token"
            ),
            status => bail!("it answers {status}"),
        }
        let body = Limited::new(response.into_body(), LARGEST_REPLY).collect();
        let body = body.await.map_err(anyhow::Error::from_boxed)?;
        Ok(String::from_utf8(body.to_bytes().into())?)
    }
}

async fn connect(url: &Uri) -> anyhow::Result<Either<TcpStream, TlsStream<TcpStream>>> {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    let dial = |usual_port| TcpStream::connect((host, url.port_u16().unwrap_or(usual_port)));
    match url.scheme_str() {
        Some("http") => Ok(Either::Left(dial(80).await?)),
        Some("https") => {
            let connector = tls::connector(&UpstreamTls::default())?;
            let name = ServerName::try_from(host.to_owned())?;
            Ok(Either::Right(
                connector.connect(name, dial(443).await?).await?,
            ))
        }
        _ => bail!("a SOURCE is a file, or the http:// or https:// URL of a gateway's admin port"),
    }
}
