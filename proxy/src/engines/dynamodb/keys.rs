//! The two sides of re-signing: the applications' keys, and the gateway's own credentials.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use arc_swap::ArcSwap;
use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_config::provider_config::ProviderConfig;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_smithy_http_client::tls::{Provider, rustls_provider::CryptoMode};
use shapegate_dynamodb::signing::Verifier;

use crate::config::{self, UpstreamConfig};

/// Credentials that never expire are still fetched again, since their file may be replaced.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const SHORTEST_WAIT: Duration = Duration::from_secs(5);

/// Reads `resign_keys`, if the upstream has it. No error quotes the file.
pub fn verifier(config: &UpstreamConfig) -> anyhow::Result<Option<Verifier>> {
    let settings = &config.dynamodb;
    let Some((path, region)) = settings
        .resign_keys
        .as_ref()
        .zip(settings.region(&config.upstream))
    else {
        return Ok(None);
    };
    let text = config::read_text(path)?;
    let mut keys = Vec::<(String, String)>::new();
    for (line, number) in text
        .trim_start_matches('\u{feff}')
        .lines()
        .map(str::trim)
        .zip(1..)
    {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let place = format!("{}:{number}", path.display());
        let (id, secret) = line.split_once(':').unwrap_or_default();
        let (id, secret) = (id.trim(), secret.trim());
        let is_id = !id.is_empty() && !id.contains(['/', ',', ' ']);
        ensure!(
            is_id && !secret.is_empty(),
            "{place}: a key is written as ID:SECRET"
        );
        ensure!(
            keys.iter().all(|(earlier, _)| earlier != id),
            "{place}: this ID has a key already"
        );
        keys.push((id.to_owned(), secret.to_owned()));
    }
    ensure!(!keys.is_empty(), "{} holds no key", path.display());
    Ok(Some(Verifier::new(region.to_owned(), keys)))
}

/// Fetches credentials as an AWS SDK would, and keeps them fresh, so that no request waits for any.
pub async fn own_credentials(region: &str) -> anyhow::Result<Arc<ArcSwap<Credentials>>> {
    let region = aws_config::Region::new(region.to_owned());
    let client =
        aws_smithy_http_client::Builder::new().tls_provider(Provider::Rustls(CryptoMode::Ring));
    let settings = ProviderConfig::without_region().with_http_client(client.build_https());
    let chain = DefaultCredentialsChain::builder()
        .configure(settings)
        .region(region)
        .build()
        .await;
    let first = chain.provide_credentials().await;
    let current = Arc::new(ArcSwap::from_pointee(
        first.context("re-signing needs AWS credentials for the gateway")?,
    ));
    tokio::spawn(refresh(chain, Arc::clone(&current)));
    Ok(current)
}

async fn refresh(chain: DefaultCredentialsChain, current: Arc<ArcSwap<Credentials>>) {
    loop {
        let half_left =
            |expiry: SystemTime| expiry.duration_since(SystemTime::now()).unwrap_or_default() / 2;
        let wait = current.load().expiry().map_or(LONGEST_WAIT, half_left);
        tokio::time::sleep(wait.clamp(SHORTEST_WAIT, LONGEST_WAIT)).await;
        match chain.provide_credentials().await {
            Ok(fresh) => current.store(Arc::new(fresh)),
            Err(error) => tracing::error!(%error, "cannot renew the gateway's AWS credentials"),
        }
    }
}
