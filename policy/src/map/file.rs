//! An access map as it is written. The doc comments here become the JSON Schema's descriptions.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde_json::Value as Json;
use serde_saphyr::Spanned;

use crate::Rule;
use crate::rules::Action;
use crate::units::{Share, Size, Time};

/// A shapegate access map: the queries that an application may send, each with a name.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "shapegate access map")]
pub struct MapFile {
    /// The version of this format.
    #[schemars(with = "u32", range(min = 1, max = 1))]
    pub(super) version: Spanned<u32>,
    /// What each rule does, where that is not its default.
    #[serde(default)]
    #[schemars(with = "Option<BTreeMap<Rule, Action>>")]
    pub(super) rules: Entries<Rule, Action>,
    /// Where the rules that measure something start to complain.
    #[serde(default)]
    pub(super) thresholds: Thresholds,
    /// Rules and thresholds for single collections or tables. A name may hold `*`.
    #[serde(default)]
    #[schemars(with = "Option<BTreeMap<String, ResourceEntry>>")]
    pub(super) resources: Entries<String, ResourceEntry>,
    /// The keys of DynamoDB tables. A name may hold `*`.
    #[serde(default)]
    #[schemars(with = "Option<BTreeMap<String, Table>>")]
    pub(super) tables: Entries<String, Table>,
    /// The queries, by name.
    #[serde(default)]
    #[schemars(with = "Option<BTreeMap<String, PatternEntry>>")]
    pub(super) patterns: Entries<String, PatternEntry>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ResourceEntry {
    /// What each rule does here.
    #[serde(default)]
    #[schemars(with = "Option<BTreeMap<Rule, Action>>")]
    pub rules: Entries<Rule, Action>,
    #[serde(default)]
    pub thresholds: Thresholds,
    /// Why this resource differs.
    #[serde(rename = "reason")]
    pub _reason: Option<String>,
}

/// The keys of a table and of its indexes, each with the partition key first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Table {
    pub key: Vec<String>,
    #[serde(default)]
    pub indexes: BTreeMap<String, Vec<String>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PatternEntry {
    /// The query as a MongoDB command, with `<type>` where a value goes.
    pub mongodb: Option<Json>,
    /// The query as a CQL statement, with `?` where a value goes.
    pub cql: Option<Json>,
    /// The query as a DynamoDB operation, or as a PartiQL `statement`.
    pub dynamodb: Option<Json>,
    /// The team to ask. It is a label of `shapegate_pattern_info`.
    pub owner: Option<String>,
    /// Fields whose predicates may be absent.
    #[serde(default)]
    pub optional: Vec<String>,
    /// The index that should serve the query.
    pub index: Option<String>,
    /// The consistency levels that the query may use, in the engine's words.
    #[serde(default)]
    pub consistency: Vec<String>,
    /// Rules that this pattern is excused from. It needs a `reason`.
    #[serde(default)]
    pub allow: Vec<Rule>,
    /// Why the pattern is excused.
    pub reason: Option<String>,
    /// The last day of the excuse. After it `check` fails, but traffic flows.
    #[schemars(with = "Option<String>", extend("format" = "date"))]
    #[serde(default, deserialize_with = "date")]
    pub expires: Option<Date>,
    #[serde(default)]
    pub budget: Budget,
    #[serde(default)]
    pub thresholds: Thresholds,
}

/// Only one way of writing it, since 01/02/2030 is two different days.
fn date<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Date>, D::Error> {
    let parse = |text: String| {
        let message = || format!("`{text}` is not a date such as 2030-01-31");
        text.parse().map_err(|_| de::Error::custom(message()))
    };
    Option::deserialize(deserializer)?.map(parse).transpose()
}

/// What a pattern may cost. Rows, bytes and capacity units are averages per request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    /// The time within which 99% of requests are answered.
    pub p99: Option<Time>,
    /// Rows returned or changed.
    pub rows: Option<f64>,
    /// Bytes of request and reply together.
    pub bytes: Option<Size>,
    /// DynamoDB read and write units together.
    pub capacity_units: Option<f64>,
}

/// The most that each rule lets pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Thresholds {
    /// Rows returned by a read that has no limit.
    pub unbounded_read: Option<u64>,
    /// The size of one written item.
    pub large_item: Option<Size>,
    /// Keys or partitions named by one request.
    pub fan_out: Option<u64>,
    /// Shards asked by one request, for the rule `fan-out`.
    pub shards: Option<u32>,
    /// Joins in one request.
    pub join: Option<u32>,
    /// The share of a pattern's requests that go to one key.
    pub hot_key: Option<Share>,
}

impl Thresholds {
    /// These, with `fallback` where they say nothing.
    pub(super) fn or(self, fallback: Self) -> Self {
        Self {
            unbounded_read: self.unbounded_read.or(fallback.unbounded_read),
            large_item: self.large_item.or(fallback.large_item),
            fan_out: self.fan_out.or(fallback.fan_out),
            shards: self.shards.or(fallback.shards),
            join: self.join.or(fallback.join),
            hot_key: self.hot_key.or(fallback.hot_key),
        }
    }
}

/// A YAML mapping in the order of the file, with the place of each key.
#[derive(Debug)]
pub(super) struct Entries<K, V>(pub Vec<(Spanned<K>, V)>);

impl<K, V> Default for Entries<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Deserialize<'de> for Entries<K, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct InOrder<K, V>(PhantomData<(K, V)>);

        impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Visitor<'de> for InOrder<K, V> {
            type Value = Entries<K, V>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a mapping")
            }

            /// A key with nothing under it yet.
            fn visit_none<E>(self) -> Result<Self::Value, E> {
                Ok(Entries::default())
            }

            fn visit_some<D: Deserializer<'de>>(self, entries: D) -> Result<Self::Value, D::Error> {
                entries.deserialize_map(self)
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let entries = std::iter::from_fn(|| map.next_entry().transpose());
                entries.collect::<Result<_, _>>().map(Entries)
            }
        }

        deserializer.deserialize_option(InOrder(PhantomData))
    }
}
