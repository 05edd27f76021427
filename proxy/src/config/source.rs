//! Reads a configuration file, and places each mistake at its line.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_saphyr::Spanned;
use shapegate_policy::Mistake;
use shapegate_policy::yaml::{FileError, Source, line_of};

use super::{Config, UpstreamConfig, VERSION, read_text};

/// Where the configuration comes from, at the start and at each reload.
pub enum ConfigSource {
    Flags(Box<Config>),
    File(PathBuf),
}

/// Read first: a file of a later version is told so, whatever keys it has.
#[derive(Deserialize)]
struct Outline {
    version: Option<u32>,
    #[serde(default)]
    upstreams: Vec<Spanned<IgnoredAny>>,
}

impl ConfigSource {
    pub fn load(&self) -> anyhow::Result<Config> {
        let path = match self {
            Self::Flags(config) => return Ok(Config::clone(config)),
            Self::File(path) => path,
        };
        let (name, text) = (path.display().to_string(), read_text(path)?);
        let mut config = parse(Source::new(&name, &text)).map_err(without_password)?;
        let folder = path.parent().unwrap_or(Path::new(""));
        let place = |file: &mut PathBuf| *file = folder.join(&file);
        config.admin_token_file.iter_mut().for_each(place);
        for upstream in &mut config.upstreams {
            upstream.files_mut().for_each(place);
            upstream.record.iter_mut().for_each(place);
        }
        Ok(config)
    }
}

fn parse(source: Source) -> Result<Config, FileError> {
    let outline: Outline = source.parse()?;
    if outline.version.is_some_and(|version| version != VERSION) {
        let message = format!("this shapegate reads configurations of version {VERSION}");
        return Err(source.error(1, Mistake::new(message).near("version")));
    }
    let config: Config = source.parse()?;
    config
        .limits
        .check()
        .map_err(|mistake| source.error(1, mistake))?;
    if config.upstreams.is_empty() {
        let mistake = Mistake::new("`upstreams` lists no database").near("upstreams");
        return Err(source.error(1, mistake));
    }
    for (position, (upstream, place)) in config.upstreams.iter().zip(outline.upstreams).enumerate()
    {
        upstream
            .check()
            .and_then(|()| is_distinct(upstream, &config.upstreams[..position]))
            .map_err(|mistake| source.error(line_of(&place.referenced), mistake))?;
    }
    Ok(config)
}

fn is_distinct(upstream: &UpstreamConfig, earlier: &[UpstreamConfig]) -> Result<(), Mistake> {
    let (name, listen) = (upstream.name(), upstream.listen_address());
    for other in earlier {
        let message = if listen.port() != 0 && other.listen_address() == listen {
            format!("two upstreams listen on {listen}: give each its own `listen`")
        } else if other.name() == name {
            format!("two upstreams are `{name}`: give each its own `name`")
        } else if upstream.record.is_some() && other.record == upstream.record {
            "two upstreams record to one file: give each its own `record`".to_owned()
        } else {
            continue;
        };
        return Err(Mistake::new(message));
    }
    Ok(())
}

/// Errors go to the log, so a line that may hold a login is not quoted.
fn without_password(mut error: FileError) -> FileError {
    if error.excerpt.contains('@') {
        error.excerpt.clear();
    }
    error
}
