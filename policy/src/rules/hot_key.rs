use super::{Action, Doc};

pub const DOC: Doc = Doc {
    id: "hot-key",
    default: Action::Warn,
    reports_only: true,
    summary: "One partition key that takes an outsized share of a pattern.",
    catches: "A key with more than 10% of a busy pattern's requests (threshold `hot-key`). \
        Keys are sampled, and shown only as a keyed hash.",
    fix: "Spread the key over several by adding a suffix, or cache what is read from it.",
};
