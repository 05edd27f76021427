//! One data statement as a query: its shape, its values and the facts about it.

use shapegate_policy::{self as model, Access, Clause, Flags, Kind, Query, Request, Traits};

use super::Finding;
use super::bindings::{Bindings, UNKNOWN};
use crate::plan::{KeyPart, Plan};
use crate::probe::ColumnType;
use crate::statement::Member;
use crate::syntax::{Action, Data, Direction, Operator, Relation, Subject, Term, Verb};
use crate::wire;

/// The rest of a longer list is counted but not kept, and so equals no literal in a pattern.
const MOST_ITEMS: u64 = 100_000;

/// The operator of a vector search.
pub const NEAREST: &str = "ANN OF";

/// Describes a member whose table is as `finding` says. Without one, nobody has asked.
#[inline]
pub fn describe<'r>(
    member: &Member,
    bindings: &Bindings,
    finding: Option<&Finding>,
    plan: Option<&Plan>,
    request: &'r mut Request,
) -> &'r mut Query {
    let data = &member.data;
    let kind = match data.verb {
        Verb::Select => Kind::Read,
        Verb::Insert => Kind::Insert,
        Verb::Update => Kind::Update,
        Verb::Delete => Kind::Delete,
    };
    let query = request.begin(kind, data.verb.name(), &[member.resource.as_bytes()]);
    query.mark(Traits::FIXED_OPERATORS);
    if data.allow_filtering {
        query.mark(Traits::ALLOW_FILTERING);
    }
    filter(data, bindings, plan, query);
    match data.verb {
        Verb::Select => sort(data, query),
        Verb::Insert => plan
            .into_iter()
            .for_each(|plan| inserted_key(plan, bindings, query)),
        Verb::Update | Verb::Delete => changes(data, query),
    }

    let is_limited = match data.limit {
        Some(Term::Marker(marker)) => bindings.bound(marker) != Some(wire::Value::Unset),
        limit => limit.is_some(),
    };
    let flags = &mut query.facts.flags;
    flags.set(Flags::UNLIMITED, data.verb == Verb::Select && !is_limited);
    flags.set(Flags::INLINE_LITERALS, data.inline);
    flags.set(
        Flags::GROWS_ARRAY,
        plan.is_some_and(|plan| plan.grows_collection),
    );
    query.route = plan.map(|plan| plan.route.clone());
    query.access = plan.map_or_else(|| unplanned_access(data, finding), |plan| plan.access);
    query
}

/// What can be said without the table's keys.
fn unplanned_access(data: &Data, finding: Option<&Finding>) -> Access {
    let fixes_nothing = data
        .relations
        .iter()
        .all(|relation| relation.fixed_column().is_none());
    match finding {
        _ if data.verb != Verb::Select => Access::Unasked,
        _ if fixes_nothing => Access::Scan,
        Some(Finding::Missing) => Access::Unknown,
        Some(_) => Access::Unverified,
        None => Access::Unasked,
    }
}

#[inline]
fn filter(data: &Data, bindings: &Bindings, plan: Option<&Plan>, query: &mut Query) {
    query.open_clause(Clause::Filter);
    let mut keys: u64 = 1;
    for (at, relation) in data.relations.iter().enumerate() {
        // Without the table's types, text is the one reading that can be right.
        let column = plan.map_or(ColumnType::Text, |plan| plan.types[at]);
        let count = test(relation, bindings, column, query);
        if plan.is_some_and(|plan| plan.key.contains(&KeyPart::Compared(at))) {
            keys = keys.saturating_mul(count);
        }
    }
    // A vector search chooses rows, so it tells patterns apart as a relation does.
    for order in data
        .order
        .iter()
        .filter(|order| order.direction == Direction::Nearest)
    {
        query
            .open_test(
                order.column.as_bytes(),
                model::Operator::Other(NEAREST.as_bytes()),
            )
            .close();
    }
    query.close();
    query.facts.keys = if plan.is_some_and(|plan| !plan.key.is_empty()) {
        keys
    } else {
        0
    };
}

/// Writes one relation, and returns how many values it compares to.
#[inline]
fn test(relation: &Relation, bindings: &Bindings, column: ColumnType, query: &mut Query) -> u64 {
    let operator = operator(relation.operator);
    let fields = |query: &mut Query, columns: &[String]| {
        columns
            .iter()
            .fold(query, |query, name| query.field(name.as_bytes()))
            .close();
    };
    match &relation.subject {
        Subject::Column(name) => _ = query.open_test(name.as_bytes(), operator),
        Subject::Element(name) => {
            query
                .open_test(name.as_bytes(), model::Operator::Element)
                .open_test(b"", operator);
        }
        Subject::Token(columns) => {
            fields(query.open_test(b"", operator).open_call(b"token"), columns)
        }
        Subject::Tuple(columns) => fields(query.open_test(b"", operator).open_sequence(), columns),
        Subject::Index(name) => _ = query.open_test(b"", operator).name(name.as_bytes()),
    }
    let mut count = 0;
    let is_list = relation.operator.takes_list();
    if is_list {
        query.untyped_list([]);
    }
    bindings.each(relation, column, |value| {
        count += 1;
        match count {
            _ if !is_list => _ = query.untyped_value(value),
            ..MOST_ITEMS => _ = query.untyped_item(value),
            MOST_ITEMS => _ = query.untyped_item(UNKNOWN),
            _ => {}
        }
    });
    if matches!(relation.subject, Subject::Element(_)) {
        query.close();
    }
    query.close();
    count
}

#[inline]
fn operator(operator: Operator) -> model::Operator<&'static [u8]> {
    match operator {
        Operator::Equal => model::Operator::Eq,
        Operator::NotEqual => model::Operator::Ne,
        Operator::Less => model::Operator::Lt,
        Operator::AtMost => model::Operator::Le,
        Operator::Greater => model::Operator::Gt,
        Operator::AtLeast => model::Operator::Ge,
        Operator::In => model::Operator::In,
        Operator::NotIn => model::Operator::NotIn,
        Operator::Contains => model::Operator::Contains,
        Operator::ContainsKey => model::Operator::Other(b"CONTAINS KEY"),
        Operator::Like => model::Operator::Other(b"LIKE"),
    }
}

#[inline]
fn sort(data: &Data, query: &mut Query) {
    for order in data
        .order
        .iter()
        .filter(|order| order.direction != Direction::Nearest)
    {
        let descending = order.direction == Direction::Descending;
        query
            .open_clause(Clause::Sort)
            .order(order.column.as_bytes(), descending)
            .close();
    }
}

/// The partition that an insert goes to, so that hot keys are found among writes too.
fn inserted_key(plan: &Plan, bindings: &Bindings, query: &mut Query) {
    query.open_clause(Clause::Key);
    for (name, part) in plan.table.partition_key.iter().zip(&plan.key) {
        if let KeyPart::Inserted(term, column) = *part {
            query.open_test(name.as_bytes(), model::Operator::Eq);
            bindings.with(term, column, |value| _ = query.untyped_value(value));
            query.close();
        }
    }
    query.close().facts.keys = u64::from(!plan.key.is_empty());
}

fn changes(data: &Data, query: &mut Query) {
    for change in &data.changes {
        let operator = match change.action {
            Action::Set => "set",
            Action::Add => "add",
            Action::Subtract => "subtract",
            Action::Delete => "delete",
        };
        query.change(operator, change.column.as_bytes());
    }
    // So a pattern that deletes one column does not admit deleting the row.
    if data.verb == Verb::Delete && data.changes.is_empty() {
        query.change("delete", b"*");
    }
}
