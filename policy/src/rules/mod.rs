//! The rules, one to a file, each with its documentation, its test and its explanation.

mod set;

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

pub(crate) use operator_injection::Injection;
pub use set::RuleSet;

use crate::map::Settings;
use crate::{Access, Facts, Mistake, Notation, Pattern, Policy, Route, Shape};

pub mod allow_filtering;
pub mod destructive;
pub mod fan_out;
pub mod hot_key;
pub mod inline_literals;
pub mod join;
pub mod large_item;
pub mod mass_write;
pub mod operator_injection;
pub mod over_budget;
pub mod scan;
pub mod server_js;
pub mod tombstones;
pub mod unbounded_array;
pub mod unbounded_read;
pub mod unmapped;
pub mod unreadable;
pub mod unverified;
pub mod weak_consistency;
pub mod wrong_index;

/// Each module has `DOC`. One that judges requests also has `is_broken` and `explain`.
macro_rules! rules {
    (
        requests { $($judged:ident = $judge:ident),* $(,)? }
        reports { $($reported:ident = $reporter:ident),* $(,)? }
    ) => {
        /// In the order in which they name a denial.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Rule { $($judged,)* $($reported,)* }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$judged,)* $(Self::$reported,)*];

            pub fn doc(self) -> &'static Doc {
                match self {
                    $(Self::$judged => &$judge::DOC,)*
                    $(Self::$reported => &$reporter::DOC,)*
                }
            }

            pub(crate) fn explain(self, case: &Case<'_>) -> String {
                match self {
                    $(Self::$judged => $judge::explain(case),)*
                    _ => format!("{}: {} {}", case.shape, self.doc().summary, self.doc().fix),
                }
            }
        }

        #[inline]
        pub(crate) fn broken_by(case: &Case<'_>) -> RuleSet {
            let mut broken = RuleSet::default();
            $(broken.set(Rule::$judged, $judge::is_broken(case));)*
            broken
        }
    };
}

rules! {
    requests {
        Unreadable = unreadable,
        ServerJs = server_js,
        OperatorInjection = operator_injection,
        Destructive = destructive,
        AllowFiltering = allow_filtering,
        Unmapped = unmapped,
        Scan = scan,
        Unverified = unverified,
        WrongIndex = wrong_index,
        InlineLiterals = inline_literals,
        UnboundedRead = unbounded_read,
        UnboundedArray = unbounded_array,
        LargeItem = large_item,
        FanOut = fan_out,
        Join = join,
        MassWrite = mass_write,
        WeakConsistency = weak_consistency,
    }
    reports {
        HotKey = hot_key,
        Tombstones = tombstones,
        OverBudget = over_budget,
    }
}

/// What `shapegate rules` and the reference say of a rule.
#[derive(Debug)]
pub struct Doc {
    pub id: &'static str,
    pub default: Action,
    /// It is known only after the fact, so it cannot deny.
    pub reports_only: bool,
    /// One line.
    pub summary: &'static str,
    pub catches: &'static str,
    pub fix: &'static str,
}

/// What happens to a query that breaks a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// Refuse it when enforcing, and count it.
    #[serde(alias = "Deny", alias = "DENY")]
    Deny,
    /// Count it.
    #[serde(alias = "Warn", alias = "WARN")]
    Warn,
    /// Do nothing.
    #[serde(alias = "Off", alias = "OFF")]
    Off,
}

/// All that a rule may look at.
#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    pub policy: &'a Policy,
    pub notation: &'a dyn Notation,
    pub shape: &'a Shape,
    pub pattern: Option<&'a Pattern>,
    /// The pattern that would match, given other values.
    pub nearest: Option<&'a Pattern>,
    pub settings: &'a Settings,
    pub injection: Option<&'a Injection>,
    pub item_limit: u64,
    pub facts: &'a Facts,
    pub access: Access,
    pub route: Option<&'a Route>,
}

impl Case<'_> {
    /// The protocol's words for what is wrong, or `general` if it gave none.
    fn cause(&self, general: &'static str) -> &'static str {
        if self.facts.cause.is_empty() {
            general
        } else {
            self.facts.cause
        }
    }
}

impl Rule {
    pub fn id(self) -> &'static str {
        self.doc().id
    }

    /// Whether traffic that breaks it is never taken as proof that the query is meant.
    pub fn may_be_attack(self) -> bool {
        matches!(
            self,
            Self::Unreadable | Self::ServerJs | Self::OperatorInjection
        )
    }
}

impl std::str::FromStr for Rule {
    type Err = Mistake;

    fn from_str(id: &str) -> Result<Self, Mistake> {
        let rules = || Self::ALL.iter().copied();
        (rules().find(|rule| rule.id().eq_ignore_ascii_case(id)))
            .ok_or_else(|| Mistake::unknown("rule", id, rules().map(Self::id)))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.id())
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id())
    }
}

impl<'de> Deserialize<'de> for Rule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(de::Error::custom)
    }
}

impl JsonSchema for Rule {
    fn schema_name() -> Cow<'static, str> {
        "Rule".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let ids: Vec<_> = Self::ALL.iter().map(|rule| rule.id()).collect();
        json_schema!({ "type": "string", "enum": ids })
    }
}
