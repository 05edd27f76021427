//! The secret that makes the hash of a hot key safe to show.
//!
//! Without it, whoever reads the metrics could hash every customer number until one fits. For the
//! same reason the admin port offers no way to test a key: that takes the secret itself.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

use anyhow::{Context, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::hmac;
use ring::rand::{self, SystemRandom};
use shapegate_policy::rules::hot_key::KeyDigest;

use crate::config::read_text;

const SHORTEST_SECRET: usize = 16;

#[derive(clap::Args)]
pub struct KeySecret {
    /// The secret that hot keys are hashed with. Give replicas the same one [default: a random
    /// one, kept in ~/.local/state/shapegate/key-secret once a hot key is found].
    #[arg(
        long,
        env = "SHAPEGATE_KEY_SECRET",
        hide_env_values = true,
        value_name = "SECRET"
    )]
    key_secret: Option<String>,
}

/// Turns a key's digest into the hash that is shown.
pub struct KeyHasher {
    key: OnceLock<hmac::Key>,
    /// The secret to keep and use if, when the first hash is needed, there is none.
    spare: String,
}

impl KeySecret {
    /// For a gateway. Nothing is written until a hash is needed.
    pub fn hasher(self) -> anyhow::Result<KeyHasher> {
        let given = self.key_secret.as_deref().map(key_of).transpose()?;
        let random = rand::generate::<[u8; 32]>(&SystemRandom::new())
            .map_err(|_| anyhow::anyhow!("this system gives no random numbers"))?;
        Ok(KeyHasher {
            key: given.map_or_else(OnceLock::new, OnceLock::from),
            spare: BASE64_STANDARD.encode(random.expose()),
        })
    }

    /// For an operator, whom a new secret would only mislead.
    pub fn existing_hasher(self) -> anyhow::Result<KeyHasher> {
        let kept = || read_text(&kept_file()?);
        let secret = self.key_secret.map_or_else(kept, Ok).context(
            "this needs the gateway's secret: set SHAPEGATE_KEY_SECRET as it is set there, or run \
             this on the gateway's machine, as its user",
        )?;
        Self {
            key_secret: Some(secret),
        }
        .hasher()
    }
}

impl KeyHasher {
    /// Sixteen hex digits.
    pub fn hash(&self, key: KeyDigest) -> String {
        let secret = self.key.get_or_init(|| {
            self.kept_key().unwrap_or_else(|error| {
                tracing::warn!(
                    error = format!("{error:#}"),
                    "the secret for hot keys cannot be kept, so no key can be tested against \
                     their hashes; set SHAPEGATE_KEY_SECRET"
                );
                hmac::Key::new(hmac::HMAC_SHA256, self.spare.as_bytes())
            })
        });
        let tag = hmac::sign(secret, &key.0.to_be_bytes());
        tag.as_ref()[..8]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect()
    }

    fn kept_key(&self) -> anyhow::Result<hmac::Key> {
        let file = kept_file()?;
        if !file.exists() {
            keep(&file, &self.spare).with_context(|| format!("cannot write {}", file.display()))?;
        }
        key_of(&read_text(&file)?)
    }
}

fn key_of(secret: &str) -> anyhow::Result<hmac::Key> {
    let secret = secret.trim_start_matches('\u{feff}').trim();
    ensure!(
        secret.len() >= SHORTEST_SECRET,
        "the secret for hot keys needs at least {SHORTEST_SECRET} characters"
    );
    Ok(hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()))
}

fn kept_file() -> anyhow::Result<PathBuf> {
    let state = env::var_os("XDG_STATE_HOME").filter(|folder| !folder.is_empty());
    let state = (state.map(PathBuf::from)).or_else(|| Some(env::home_dir()?.join(".local/state")));
    Ok(state
        .context("there is no home folder")?
        .join("shapegate/key-secret"))
}

/// Writes a file that only its owner can read. Of two gateways that try at once, the first wins.
fn keep(file: &Path, secret: &str) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(draft, "{secret}")?;
    match draft.persist_noclobber(file) {
        Err(failure) if !file.exists() => Err(failure.error),
        _ => Ok(()),
    }
}
