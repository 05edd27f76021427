//! What varies between requests of one shape: limits, sizes, and how the data is reached.

use bitflags::bitflags;
use serde::{Deserialize, Serialize};

/// What a protocol knows of one query besides its shape.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    pub flags: Flags,
    /// How many keys or partitions the request names. In a batch, the count of the whole batch.
    pub keys: u64,
    /// The size of the largest item that it writes.
    pub item_bytes: u64,
    /// How many other resources it joins.
    pub joins: u32,
    /// The consistency levels in use: a bit for each name in [`crate::Notation::levels`].
    pub levels: u32,
    /// Why it is unreadable or destructive, as words that follow "find on shop.orders".
    /// Of a scan, it is what a caller that the database has not accepted may be told.
    #[serde(skip)]
    pub cause: &'static str,
}

impl Facts {
    /// Keeps the worse of each fact, so that one record speaks for many requests.
    #[inline]
    pub fn widen(&mut self, other: &Self) {
        self.flags |= other.flags;
        self.keys = self.keys.max(other.keys);
        self.item_bytes = self.item_bytes.max(other.item_bytes);
        self.joins = self.joins.max(other.joins);
        self.levels |= other.levels;
    }
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
    #[serde(transparent)]
    pub struct Flags: u8 {
        /// Nothing in the request limits how many rows it returns or changes.
        const UNLIMITED = 1;
        /// Values stand in the statement's text instead of being bound.
        const INLINE_LITERALS = 1 << 1;
        /// It appends to an array or collection, and nothing trims it.
        const GROWS_ARRAY = 1 << 2;
        /// A write whose outcome the client does not wait for.
        const UNACKNOWLEDGED = 1 << 3;
        /// A member of a logged batch that spans partitions.
        const LOGGED_ACROSS_PARTITIONS = 1 << 4;
        /// It asks for the next page of an earlier read.
        const LATER_PAGE = 1 << 5;
    }
}

/// How the engine reaches the data, from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    /// It has no plan (an insert, upkeep), or nobody asked for one.
    #[default]
    Unasked,
    /// One row, by its whole key.
    Point,
    /// The rows under one key, or under a list of keys.
    Key,
    /// A bounded range of an index.
    Range,
    /// There is nothing to plan yet, as on a missing collection.
    Unknown,
    /// The probe failed, or the key schema is not known.
    Unverified,
    Scan,
}

impl Access {
    /// Whether it says how the data is reached, and not why that is not known.
    #[inline]
    pub fn is_plan(self) -> bool {
        matches!(self, Self::Point | Self::Key | Self::Range | Self::Scan)
    }
}

/// The particulars of a plan. Protocols build one per probe and share it between requests.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Route {
    /// The indexes that serve the query.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub indexes: Vec<String>,
    /// The fields of the partition key, or of the index where there are no partitions. The values
    /// that a query gives for the leading ones are sampled to find hot keys.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub key: Vec<String>,
    /// How many shards are asked, where the engine says so.
    pub shards: u32,
    /// What is read whole, where that is more than the query's own resource says.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scanned: Vec<Scanned>,
}

/// A resource that a query scans.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scanned {
    pub resource: String,
    /// Set when it is the far side of a join: the field that is looked up, if there is one.
    pub joined_on: Option<String>,
}
