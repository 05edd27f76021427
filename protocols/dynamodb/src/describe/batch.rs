//! Batches and transactions, whose members are described as if each came alone.

use super::{Context, Describer, MAX_MEMBERS};
use crate::error::{Error, Result};
use crate::json::Json;
use crate::operation::Access;

/// The names under which a member may hold an access.
type Choices = [(&'static str, Access)];

pub const TRANSACTED_READS: [(&str, Access); 1] = [("Get", Access::Get)];
pub const TRANSACTED_WRITES: [(&str, Access); 4] = [
    ("ConditionCheck", Access::ConditionCheck),
    ("Put", Access::Put),
    ("Delete", Access::Delete),
    ("Update", Access::Update),
];
const BATCHED_WRITES: [(&str, Access); 2] = [
    ("PutRequest", Access::Put),
    ("DeleteRequest", Access::Delete),
];

impl Describer<'_> {
    pub(super) fn batch_get(&mut self, body: Json) -> Result<()> {
        for table in tables(body)? {
            let target = self.target(table.name(), None)?;
            let terms = Context::Batch.read_terms(table)?;
            for key in table.required("Keys", Json::array)?.entries() {
                self.get(&target, key.object().ok_or(Error::Member("Keys"))?, terms)?;
            }
        }
        Ok(())
    }

    pub(super) fn batch_write(&mut self, body: Json) -> Result<()> {
        for table in tables(body)? {
            let target = self.target(table.name(), None)?;
            for member in table
                .array()
                .ok_or(Error::Member("RequestItems"))?
                .entries()
            {
                let (access, parameters) = choice(member, &BATCHED_WRITES)?;
                self.write(access, &target, parameters, Context::Batch)?;
            }
        }
        Ok(())
    }

    pub(super) fn transaction(&mut self, body: Json, choices: &Choices) -> Result<()> {
        body.required("TransactItems", Json::array)?
            .entries()
            .try_for_each(|member| {
                let (access, parameters) = choice(member, choices)?;
                self.access(access, parameters, Context::Transaction)
            })
    }

    pub(super) fn statements(
        &mut self,
        body: Json,
        list: &'static str,
        context: Context,
    ) -> Result<()> {
        body.required(list, Json::array)?
            .entries()
            .try_for_each(|member| self.statement(member, context))
    }
}

/// Each costs a look-up of its keys, even if it has no members.
fn tables(body: Json<'_>) -> Result<impl Iterator<Item = Json<'_>>> {
    let tables = body.required("RequestItems", Json::object)?.entries();
    if tables.len() > MAX_MEMBERS {
        return Err(Error::TooMany(MAX_MEMBERS, "tables"));
    }
    Ok(tables)
}

fn choice<'a>(member: Json<'a>, choices: &Choices) -> Result<(Access, Json<'a>)> {
    let mut given = choices
        .iter()
        .filter_map(|&(name, access)| Some((name, access, member.get(name)?)));
    match (given.next(), given.next()) {
        (Some((name, access, parameters)), None) => {
            Ok((access, parameters.object().ok_or(Error::Member(name))?))
        }
        (Some((first, ..)), Some((second, ..))) => Err(Error::Conflict(first, second)),
        (None, _) => Err(Error::Member("the action of a member")),
    }
}
