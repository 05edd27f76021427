//! What a query is, which pattern it belongs to, and whether it may run.
//!
//! A protocol writes each request into a [`Request`]. A [`Policy`] turns the spelling of each
//! [`Query`] into an [`Analysis`], which is worth caching, and the analysis gives the [`Verdict`].
//! This crate knows no wire format and does no I/O.

mod analysis;
pub mod check;
mod glob;
pub mod learn;
pub mod map;
pub mod model;
pub mod notation;
pub mod pattern;
pub mod recording;
pub mod report;
pub mod rules;
pub mod units;
pub mod usage;
pub mod yaml;

pub use analysis::{Analysis, Verdict};
pub use map::Policy;
pub use model::{
    Access, Clause, Facts, Flags, Hole, Kind, Operator, Query, Request, Route, Scanned, Shape,
    Term, Traits, Type, Types, Value,
};
pub use notation::{Mistake, Notation, Remedy};
pub use pattern::Pattern;
pub use rules::{Rule, RuleSet};
