//! `shapegate hot-key`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use shapegate_policy::Value;
use shapegate_policy::rules::hot_key::KeyDigest;

use crate::watch::{KeyHasher, KeySecret};

/// Each field multiplies the readings to try by up to eleven.
const MOST_FIELDS: usize = 6;

#[derive(clap::Args)]
pub struct Arguments {
    /// The hash that the gateway shows.
    hash: String,
    /// The suspected key, one value for each of its fields: text, a number, a UUID, an ObjectId,
    /// a date, or bytes in hex or base64. Without any, each line of standard input is a suspect,
    /// with tabs between its values.
    #[arg(value_name = "VALUE", allow_negative_numbers = true)]
    values: Vec<String>,
    #[command(flatten)]
    key_secret: KeySecret,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let hash = arguments.hash.trim().to_lowercase();
    ensure!(
        hash.len() == 16 && hash.bytes().all(|digit| digit.is_ascii_hexdigit()),
        "HASH is the 16 hex digits that the gateway shows for a hot key"
    );
    let hasher = arguments.key_secret.existing_hasher()?;
    let found = if arguments.values.is_empty() {
        first_in_input(&hasher, &hash)?
    } else {
        let values: Vec<_> = arguments.values.iter().map(String::as_str).collect();
        is_key(&hasher, &hash, &values)?.then(|| values.join("\t"))
    };
    let out = &mut io::stdout().lock();
    match found {
        Some(key) => writeln!(out, "match: {key}").map(|()| ExitCode::SUCCESS),
        None => writeln!(out, "no match").map(|()| ExitCode::FAILURE),
    }
    .map_err(Into::into)
}

fn first_in_input(hasher: &KeyHasher, hash: &str) -> anyhow::Result<Option<String>> {
    for (line, number) in io::stdin().lines().zip(1..) {
        let place = || format!("standard input, line {number}");
        let line = line.with_context(place)?;
        let line = line.trim_start_matches('\u{feff}');
        let values: Vec<_> = line.split('\t').collect();
        if is_key(hasher, hash, &values).with_context(place)? {
            return Ok(Some(line.to_owned()));
        }
    }
    Ok(None)
}

fn is_key(hasher: &KeyHasher, hash: &str, values: &[&str]) -> anyhow::Result<bool> {
    ensure!(
        values.len() <= MOST_FIELDS,
        "a key has at most {MOST_FIELDS} fields"
    );
    let keys = values.iter().fold(vec![KeyDigest::of([])], |keys, value| {
        let readings = readings(value);
        let extended = |key: KeyDigest| {
            readings
                .iter()
                .map(move |bytes| key.with(Value::Text(bytes)))
        };
        keys.into_iter().flat_map(extended).collect()
    });
    Ok(keys.into_iter().any(|key| hasher.hash(key) == hash))
}

/// The bytes that a typed value may have been on the wire. The operator need not know which.
fn readings(text: &str) -> Vec<Vec<u8>> {
    let mut readings = vec![text.as_bytes().to_vec()];
    if let Ok(number) = text.parse::<i64>() {
        let bytes = number.to_be_bytes();
        let fits = |width: &usize| matches!(i128::from(number) >> (width * 8 - 1), 0 | -1);
        readings.extend(
            (1..=8)
                .filter(fits)
                .map(|width| bytes[8 - width..].to_vec()),
        );
    } else if let Ok(number) = text.parse::<f64>() {
        readings.extend([
            number.to_be_bytes().to_vec(),
            (number as f32).to_be_bytes().to_vec(),
        ]);
    } else if let Ok(truth) = text.to_lowercase().parse::<bool>() {
        readings.push(vec![u8::from(truth)]);
    } else if let Some(millis) = millis_of(text) {
        // BSON is little-endian. CQL counts a `date` in days, from the middle of its range.
        let days = (millis.div_euclid(86_400_000) as u32).wrapping_add(1 << 31);
        readings.extend([millis.to_le_bytes(), millis.to_be_bytes()].map(Vec::from));
        readings.push(days.to_be_bytes().to_vec());
    }
    readings.extend(bytes_of_hex(
        &text.trim_start_matches("0x").replace('-', ""),
    ));
    readings.extend(BASE64_STANDARD.decode(text));
    readings
}

fn millis_of(text: &str) -> Option<i64> {
    let midnight = || format!("{text}T00:00Z").parse();
    let time: jiff::Timestamp = text.parse().or_else(|_| midnight()).ok()?;
    Some(time.as_millisecond())
}

fn bytes_of_hex(digits: &str) -> Option<Vec<u8>> {
    let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    (0..digits.len()).step_by(2).map(byte).collect()
}
