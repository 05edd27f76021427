//! TLS settings from PEM files. Verification cannot be turned off.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::WebPkiClientVerifier;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::config::{self, ListenerTls, UpstreamConfig, UpstreamTls};

/// Both sides of one upstream. A connection keeps the settings that it was made with.
pub struct Tls {
    pub acceptor: Option<TlsAcceptor>,
    pub connector: Option<TlsConnector>,
    pub server_name: Option<ServerName<'static>>,
}

impl Tls {
    pub fn load(config: &UpstreamConfig) -> anyhow::Result<Self> {
        let upstream = config
            .upstream_tls
            .clone()
            .or_else(|| config.upstream.tls.then(UpstreamTls::default));
        let server_name = upstream.as_ref().and_then(|tls| tls.server_name.clone());
        Ok(Self {
            acceptor: config
                .tls
                .as_ref()
                .map(acceptor)
                .transpose()
                .context("`tls`")?,
            connector: upstream
                .as_ref()
                .map(connector)
                .transpose()
                .context("`upstream_tls`")?,
            server_name: server_name
                .map(ServerName::try_from)
                .transpose()
                .context("`server_name`")?,
        })
    }
}

fn acceptor(tls: &ListenerTls) -> anyhow::Result<TlsAcceptor> {
    let verifier = match &tls.client_ca {
        Some(file) => {
            WebPkiClientVerifier::builder_with_provider(Arc::new(roots(file)?), provider())
                .build()?
        }
        None => WebPkiClientVerifier::no_client_auth(),
    };
    let config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(verifier)
        .with_single_cert(certificates(&tls.cert)?, key(&tls.key)?)
        .with_context(|| {
            format!(
                "{} is not the key of {}",
                tls.key.display(),
                tls.cert.display()
            )
        })?;
    Ok(Arc::new(config).into())
}

pub fn connector(tls: &UpstreamTls) -> anyhow::Result<TlsConnector> {
    let roots = tls.ca.as_deref().map_or_else(system_roots, roots)?;
    let builder = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots);
    let config = match (&tls.cert, &tls.key) {
        (Some(cert), Some(file)) => {
            builder.with_client_auth_cert(certificates(cert)?, key(file)?)?
        }
        _ => builder.with_no_client_auth(),
    };
    Ok(Arc::new(config).into())
}

#[expect(
    deprecated,
    reason = "it lacks post-quantum key exchange, but builds quickly anywhere"
)]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn system_roots() -> anyhow::Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    ensure!(
        !roots.is_empty(),
        "this system has no root certificates; set `ca`"
    );
    Ok(roots)
}

fn roots(file: &Path) -> anyhow::Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    for certificate in certificates(file)? {
        roots
            .add(certificate)
            .with_context(|| format!("{} is no authority", file.display()))?;
    }
    Ok(roots)
}

fn certificates(file: &Path) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem(file)?.as_bytes()).collect();
    (found.ok().filter(|found| !found.is_empty()))
        .with_context(|| format!("{} holds no certificate in PEM", file.display()))
}

fn key(file: &Path) -> anyhow::Result<PrivateKeyDer<'static>> {
    PrivateKeyDer::from_pem_slice(pem(file)?.as_bytes())
        .with_context(|| format!("{} holds no unencrypted private key in PEM", file.display()))
}

fn pem(file: &Path) -> anyhow::Result<String> {
    Ok(config::read_text(file)?
        .trim_start_matches('\u{feff}')
        .to_owned())
}
