//! The fields of a command or a statement that the gateway acts on, found in one pass.

use crate::bson::{Element, Elements};
use crate::describe::javascript;
use crate::{Reading, Unreadable};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Field {
    Filter,
    Update,
    Pipeline,
    Sort,
    Limit,
    Skip,
    Hint,
    Collation,
    Let,
    Min,
    Max,
    Key,
    Multi,
    Remove,
    Tailable,
    SingleBatch,
    Document,
    Documents,
    Updates,
    Deletes,
    Ops,
    NsInfo,
    Explain,
    Verbosity,
    Db,
    ReadPreference,
    ReadConcern,
    WriteConcern,
    Autocommit,
    ApiStrict,
}

const FIELDS: usize = Field::ApiStrict as usize + 1;

#[derive(Clone, Debug, Default)]
pub(crate) struct Fields<'a> {
    /// For each field, one more than its place in `found`.
    places: [u8; FIELDS],
    found: smallvec::SmallVec<Element<'a>, 8>,
    /// Whether there is JavaScript in any field but those that `describe` walks itself.
    pub has_javascript: bool,
}

impl<'a> Fields<'a> {
    /// The filter and the update have other keys in each command.
    #[inline]
    pub fn read(
        elements: Elements<'a>,
        filter_key: Option<&str>,
        update_key: Option<&str>,
    ) -> Reading<Self> {
        let mut fields = Self::default();
        for element in elements {
            let element = element?;
            let is = |key: Option<&str>| key.is_some_and(|key| key.as_bytes() == element.key);
            let field = match element.key {
                _ if is(filter_key) => Some(Field::Filter),
                _ if is(update_key) => Some(Field::Update),
                // Bookkeeping and constants, which the server never evaluates.
                b"lsid" | b"$clusterTime" | b"comment" | b"c" | b"constants" => continue,
                key => Field::named(key),
            };
            if !field.is_some_and(Field::is_walked_or_data) {
                fields.has_javascript |= javascript::is_in(element, 0)?;
            }
            let Some(field) = field else { continue };
            if fields.has(field) {
                return Err(Unreadable("has a field twice"));
            }
            fields.found.push(element);
            fields.places[field as usize] = fields.found.len() as u8;
        }
        Ok(fields)
    }

    #[inline]
    pub fn get(&self, field: Field) -> Option<Element<'a>> {
        self.found
            .get(usize::from(self.places[field as usize]).checked_sub(1)?)
            .copied()
    }

    #[inline]
    pub fn has(&self, field: Field) -> bool {
        self.places[field as usize] != 0
    }

    #[inline]
    pub fn is_true(&self, field: Field) -> bool {
        self.get(field).is_some_and(Element::is_true)
    }

    /// Zero if it is absent, which for a limit means none.
    #[inline]
    pub fn count(&self, field: Field) -> u64 {
        self.get(field).and_then(Element::count).unwrap_or_default()
    }
}

impl Field {
    #[inline]
    fn named(key: &[u8]) -> Option<Self> {
        Some(match key {
            b"pipeline" => Self::Pipeline,
            b"sort" => Self::Sort,
            b"limit" => Self::Limit,
            b"skip" => Self::Skip,
            b"hint" => Self::Hint,
            b"collation" => Self::Collation,
            b"let" => Self::Let,
            b"min" => Self::Min,
            b"max" => Self::Max,
            b"key" => Self::Key,
            b"multi" => Self::Multi,
            b"remove" => Self::Remove,
            b"tailable" => Self::Tailable,
            b"singleBatch" => Self::SingleBatch,
            b"document" => Self::Document,
            b"documents" => Self::Documents,
            b"updates" => Self::Updates,
            b"deletes" => Self::Deletes,
            b"ops" => Self::Ops,
            b"nsInfo" => Self::NsInfo,
            b"explain" => Self::Explain,
            b"verbosity" => Self::Verbosity,
            b"$db" => Self::Db,
            b"$readPreference" => Self::ReadPreference,
            b"readConcern" => Self::ReadConcern,
            b"writeConcern" => Self::WriteConcern,
            b"autocommit" => Self::Autocommit,
            b"apiStrict" => Self::ApiStrict,
            _ => return None,
        })
    }

    /// Parts of these hold data, in which a key such as `$where` is only a key.
    #[inline]
    fn is_walked_or_data(self) -> bool {
        use Field::*;
        matches!(
            self,
            Filter | Update | Pipeline | Document | Documents | Updates | Deletes | Ops
        )
    }
}
