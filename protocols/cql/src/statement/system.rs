//! The closed list of reads that drivers make for themselves.

use crate::syntax::{Data, Selector, Verb};
use crate::topology::Listing;

/// How a data statement is treated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It needs a pattern, and the rules apply.
    Ordinary,
    Metadata,
    /// Metadata that tells where the nodes are.
    Topology(Listing),
    /// It computes with the nodes' addresses, which the gateway could then not replace.
    Revealing,
}

impl Standing {
    /// Goes by the table that the names resolve to, never by how they are spelled.
    pub fn of(data: &Data) -> Self {
        if data.verb != Verb::Select {
            return Self::Ordinary;
        }
        // Traces hold the values of other people's queries, so they are free only one at a time.
        let names_a_trace = || {
            data.relations
                .iter()
                .any(|it| it.fixed_column() == Some("session_id"))
        };
        let listing = match (
            data.table.keyspace.as_deref().unwrap_or_default(),
            &*data.table.name,
        ) {
            ("system", "local") => Listing::Local,
            ("system", "peers" | "peers_v2") => Listing::Peers,
            ("system", "client_routes") => Listing::Routes,
            ("system", "prepared_statements" | "scylla_local" | "tablets" | "versions")
            | ("system_schema" | "system_virtual_schema", _) => return Self::Metadata,
            ("system_traces", "sessions" | "events") if names_a_trace() => return Self::Metadata,
            _ => return Self::Ordinary,
        };
        // As `count(*)` does. It has a row even where the list has none.
        let reads_no_column = |selector: &Selector| *selector == Selector::Computed(Vec::new());
        let selectors = &data.selection.selectors;
        if !selectors.is_empty() && selectors.iter().all(reads_no_column) {
            Self::Metadata
        } else if Listing::can_rewrite(&data.selection) {
            Self::Topology(listing)
        } else {
            Self::Revealing
        }
    }
}
