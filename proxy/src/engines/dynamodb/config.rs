//! The `dynamodb` section of an upstream's configuration.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use shapegate_dynamodb::Prices;
use shapegate_policy::Mistake;

use crate::config::{Scheme, UpstreamUrl};

/// What only a DynamoDB upstream has.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DynamodbConfig {
    /// The AWS account whose table ARNs match the map's bare table names.
    pub account: Option<String>,
    /// The AWS region, where the upstream's URL does not give it.
    pub region: Option<String>,
    pub prices: Prices,
    /// Turns re-signing on: a file of the keys that applications sign with, as ID:SECRET lines.
    pub resign_keys: Option<PathBuf>,
}

impl DynamodbConfig {
    pub fn region<'a>(&'a self, url: &'a UpstreamUrl) -> Option<&'a str> {
        let in_url = url
            .hosts
            .first()
            .filter(|_| url.scheme == Scheme::DynamodbRegion);
        in_url
            .map(|region| &region.host)
            .or(self.region.as_ref())
            .map(String::as_str)
    }

    pub fn check(&self, url: &UpstreamUrl) -> Result<(), Mistake> {
        let is_account = |id: &str| id.len() == 12 && id.bytes().all(|byte| byte.is_ascii_digit());
        let region = self.region(url);
        let (message, key) = if url.scheme.engine() != "dynamodb" && *self != Self::default() {
            (
                "only a DynamoDB upstream has a `dynamodb` section",
                "dynamodb",
            )
        } else if url.scheme == Scheme::DynamodbRegion && !region.is_some_and(is_region) {
            (
                "dynamodb:// takes a region, such as eu-west-2; for a host, write dynamodb+http:// or dynamodb+https://",
                "dynamodb://",
            )
        } else if self.region.is_some() && self.region.as_deref() != region {
            ("`region` differs from the upstream's", "region")
        } else if self.resign_keys.is_some() && region.is_none() {
            ("re-signing needs a `region`", "resign_keys")
        } else if !self.account.as_deref().is_none_or(is_account) {
            ("`account` is the 12 digits of an AWS account", "account")
        } else if !self.prices.are_valid() {
            ("a price is zero or more dollars", "prices")
        } else {
            return Ok(());
        };
        Err(Mistake::new(message).near(key))
    }
}

fn is_region(name: &str) -> bool {
    let is_numbered = |(_, number): (&str, &str)| number.parse::<u8>().is_ok();
    !name.contains('.') && name.rsplit_once('-').is_some_and(is_numbered)
}

#[cfg(test)]
mod tests {
    use shapegate_policy::yaml::Source;

    use super::*;

    #[test]
    fn mistakes_are_named_before_anything_is_dialled() {
        for (url, section, mistake) in [
            (
                "dynamodb://eu-west-2",
                "{account: 011122223333, resign_keys: keys}",
                None,
            ),
            ("dynamodb://localhost:8000", "{}", Some("takes a region")),
            ("dynamodb://eu-west-2", "region: us-east-1", Some("differs")),
            (
                "dynamodb+http://localhost",
                "resign_keys: keys",
                Some("needs a `region`"),
            ),
            (
                "dynamodb+http://localhost",
                "account: shop",
                Some("12 digits"),
            ),
            (
                "dynamodb+http://localhost",
                "prices: {read_units: -1}",
                Some("zero or more"),
            ),
            (
                "cql://localhost",
                "region: us-east-1",
                Some("only a DynamoDB upstream"),
            ),
        ] {
            let config: DynamodbConfig = Source::new("test", section).parse().unwrap();
            match (config.check(&url.parse().unwrap()), mistake) {
                (Ok(()), None) => {}
                (Err(found), Some(expected)) if found.message.contains(expected) => {}
                (other, _) => panic!("{url} with {section}: {other:?}"),
            }
        }
    }
}
