//! Operations on a whole table.

use shapegate_policy::{Access, Kind, Request, Traits};

use crate::error::{Error, Result};
use crate::json::Json;
use crate::operation::Effect;

/// The lists of updates in which a `Delete` removes an index or a replica.
const REMOVALS: [&str; 3] = [
    "GlobalSecondaryIndexUpdates",
    "VectorIndexUpdates",
    "ReplicaUpdates",
];

pub(super) fn describe(
    request: &mut Request,
    operation: &str,
    effect: Effect,
    resource: &str,
    body: Json,
) -> Result<()> {
    let destruction = match effect {
        Effect::Destroy => Some("removes data wholesale"),
        Effect::Alter => removal(body)?,
        _ => None,
    };
    let drops_protection =
        body.optional("DeletionProtectionEnabled", Json::boolean)? == Some(false);
    if effect == Effect::Alter && destruction.is_none() && !drops_protection {
        request.begin(Kind::Upkeep, operation, &[]);
        return Ok(());
    }
    let query = request.begin(kind(effect), operation, &[resource.as_bytes()]);
    if effect == Effect::Export {
        query.access = Access::Scan;
    }
    if let Some(cause) = destruction {
        query.mark(Traits::DESTRUCTIVE).facts.cause = cause;
    }
    Ok(())
}

pub fn kind(effect: Effect) -> Kind {
    match effect {
        Effect::Export | Effect::Watch => Kind::Read,
        Effect::Destroy | Effect::Alter | Effect::Administer => Kind::Admin,
    }
}

fn removal(body: Json) -> Result<Option<&'static str>> {
    for list in REMOVALS {
        for update in body
            .optional(list, Json::array)?
            .into_iter()
            .flat_map(Json::entries)
        {
            if update
                .object()
                .ok_or(Error::Member(list))?
                .get("Delete")
                .is_some()
            {
                return Ok(Some("deletes an index or a replica"));
            }
        }
    }
    let recovery = body.optional("PointInTimeRecoverySpecification", Json::object)?;
    let kept =
        recovery.map(|recovery| recovery.required("PointInTimeRecoveryEnabled", Json::boolean));
    Ok((kept.transpose()? == Some(false)).then_some("discards the table's continuous backups"))
}
