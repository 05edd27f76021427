use super::{Action, Doc};

pub const DOC: Doc = Doc {
    id: "tombstones",
    default: Action::Warn,
    reports_only: true,
    summary: "The server's own warnings about tombstones and batch sizes.",
    catches: "A reply in which Cassandra warns that a read passed over many deleted cells, or \
        that a batch is too large.",
    fix: "Delete whole partitions or ranges, or bucket by time so that reads skip deleted \
        rows. Keep a batch to one partition.",
};
