use super::{Action, Doc};

pub const DOC: Doc = Doc {
    id: "over-budget",
    default: Action::Warn,
    reports_only: true,
    summary: "A pattern that costs more than its `budget`.",
    catches: "A p99, or an average of rows, bytes or capacity units per request, past the \
        pattern's `budget`, over a sliding window.",
    fix: "Find what grew, in the data or in the plan. If the cost is right, raise the budget.",
};
