//! `shapegate serve`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;

use crate::config::{Config, ConfigSource, Listen, Mode, UpstreamConfig};
use crate::server::{self, Reloader};
use crate::watch::KeySecret;

#[derive(clap::Args)]
pub struct Arguments {
    /// The database: mongodb://host:port[,host:port], mongodb+srv://name, cql://host:port[,host:port],
    /// dynamodb://REGION, dynamodb+http://host:port or dynamodb+https://host:port.
    #[arg(
        env = "SHAPEGATE_UPSTREAM",
        hide_env_values = true,
        required_unless_present = "config"
    )]
    upstream: Option<String>,
    /// Whether to count what breaks the rules, or to deny it too. There is no default.
    #[arg(
        long,
        env = "SHAPEGATE_MODE",
        ignore_case = true,
        required_unless_present = "config"
    )]
    mode: Option<Mode>,
    /// Where applications connect [default: 127.0.0.1, on port 27100, 9142 or 8100 by engine].
    #[arg(long, env = "SHAPEGATE_LISTEN", value_name = "ADDR")]
    listen: Option<Listen>,
    /// The host name or IP that applications know the gateway by. Needed with a wildcard --listen.
    #[arg(long, env = "SHAPEGATE_ADVERTISE", value_name = "HOST")]
    advertise: Option<String>,
    /// The access map. It is read again when it changes, and on SIGHUP.
    #[arg(long, env = "SHAPEGATE_MAP", value_name = "FILE")]
    map: Option<PathBuf>,
    /// A file to add shapes, plans and counts to, for learn, check and report. It holds no values.
    #[arg(long, env = "SHAPEGATE_RECORD", value_name = "FILE")]
    record: Option<PathBuf>,
    /// A file with several upstreams, TLS, limits and prices, in place of the flags above.
    #[arg(long, env = "SHAPEGATE_CONFIG", value_name = "FILE")]
    #[arg(conflicts_with_all = ["upstream", "mode", "listen", "advertise", "map", "record"])]
    config: Option<PathBuf>,
    /// Where metrics and the status page are served [default: 127.0.0.1:9464].
    #[arg(long, env = "SHAPEGATE_ADMIN", value_name = "ADDR")]
    admin: Option<Listen>,
    /// The token that the status page and the API ask for. They need one off loopback.
    #[arg(
        long,
        env = "SHAPEGATE_ADMIN_TOKEN",
        hide_env_values = true,
        value_name = "TOKEN"
    )]
    admin_token: Option<String>,
    /// Threads that relay traffic [default: one per core, up to 4].
    #[arg(long, env = "SHAPEGATE_THREADS", value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    key_secret: KeySecret,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let source = match arguments.config {
        Some(file) => ConfigSource::File(file),
        None => {
            // Parsed here and not by clap, whose error would repeat a password in the URL.
            let url = arguments
                .upstream
                .unwrap_or_default()
                .parse()
                .context("UPSTREAM")?;
            let mut upstream = UpstreamConfig::new(url, arguments.mode.context("no --mode")?);
            upstream.listen = arguments.listen;
            upstream.advertise = arguments.advertise;
            upstream.map = arguments.map;
            upstream.record = arguments.record;
            ConfigSource::Flags(Box::new(Config::of(upstream)?))
        }
    };
    let reloader = Reloader::new(source)?;
    let mut config = reloader.config().clone();
    config.admin = arguments.admin.or(config.admin);
    config.threads = arguments.threads.or(config.threads);
    server::run(
        reloader,
        &config,
        arguments.admin_token,
        arguments.key_secret,
    )?;
    Ok(ExitCode::SUCCESS)
}
