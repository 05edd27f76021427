//! A partition key, reduced to eight bytes.

use std::iter;

use crate::{Access, Clause, Operator, Query, Shape, Term, Value};

/// The longest partition key that DynamoDB takes. Of a longer value, only the length is added.
const HASHED_BYTES: usize = 2048;

/// The FNV-1a hash of a key's values, which is the same in every process and release.
///
/// A short key can be guessed from it, so it is never shown: see the gateway's keyed hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KeyDigest(pub u64);

impl KeyDigest {
    const EMPTY: Self = Self(0xcbf2_9ce4_8422_2325);
    const PRIME: u64 = 0x0100_0000_01b3;

    /// Of the values of a key's fields, in their order.
    pub fn of<'a>(values: impl IntoIterator<Item = Value<'a>>) -> Self {
        values.into_iter().fold(Self::EMPTY, Self::with)
    }

    /// Of the key that `query`, which is spelled as `shape`, is aimed at. Allocates nothing.
    ///
    /// Where it lists several values for a field, `pick` is given their count and chooses one.
    pub fn of_query(
        shape: &Shape,
        query: &Query,
        mut pick: impl FnMut(usize) -> usize,
    ) -> Option<Self> {
        let value_in = |slot| {
            let count = Some(query.values(slot).len()).filter(|count| *count > 0)?;
            // Values that the protocol did not read would all seem to be one.
            let is_read = |value: &Value<'_>| !matches!(value, Value::Other(_, []));
            query.values(slot).nth(pick(count)).filter(is_read)
        };
        match (&query.route, query.access) {
            (_, Access::Scan) => None,
            (Some(route), _) => {
                let slot_of = |field: &String| equalities(shape).find(|(path, _)| path == field);
                let slots = route.key.iter().map_while(slot_of).map(|(_, slot)| slot);
                Self::of_all(slots.map(value_in))
            }
            // Which fields are the partition key is not known, but they are among these.
            (None, Access::Point | Access::Key) => {
                let after = |last: &(&str, u32)| equalities(shape).filter(|next| next > last).min();
                let by_name = iter::successors(equalities(shape).min(), after);
                Self::of_all(by_name.map(|(_, slot)| slot).map(value_in))
            }
            (None, _) => None,
        }
    }

    /// With the value of the next field.
    ///
    /// Types are left out: a bound CQL value has none, and 7.0 is the same key as 7.
    pub fn with(self, value: Value<'_>) -> Self {
        match value {
            Value::Null => self.with_bytes(&[]),
            Value::Bool(value) => self.with_bytes(&[u8::from(value)]),
            Value::Integer(value) => self.with_bytes(&value.to_be_bytes()),
            Value::Float(value) if value == value as i64 as f64 => {
                self.with(Value::Integer(value as i64))
            }
            Value::Float(value) => self.with_bytes(&value.to_be_bytes()),
            Value::Text(bytes) | Value::Other(_, bytes) => self.with_bytes(bytes),
        }
    }

    fn of_all<'a>(mut values: impl Iterator<Item = Option<Value<'a>>>) -> Option<Self> {
        let first = Self::EMPTY.with(values.next()??);
        values.try_fold(first, |so_far, value| Some(so_far.with(value?)))
    }

    fn with_bytes(self, bytes: &[u8]) -> Self {
        let length = (bytes.len() as u32).to_be_bytes();
        let bytes = bytes.iter().take(HASHED_BYTES).chain(&length);
        Self(bytes.fold(self.0, |hash, &byte| {
            (hash ^ u64::from(byte)).wrapping_mul(Self::PRIME)
        }))
    }
}

/// Each field that must equal a value, or be among a list of them, with the slot of that hole.
fn equalities(shape: &Shape) -> impl Iterator<Item = (&str, u32)> {
    let terms = shape
        .terms(Clause::Filter)
        .iter()
        .chain(shape.terms(Clause::Key));
    terms.filter_map(|term| match term {
        Term::Test {
            path,
            operator: Operator::Eq | Operator::In,
            operands,
        } => match operands[..] {
            [Term::Value(hole) | Term::List(hole)] => Some((path.as_str(), hole.slot)),
            _ => None,
        },
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::{Kind, Request, Route};

    #[test]
    fn a_query_gives_the_values_of_its_key_fields_in_the_order_of_the_key() {
        let mut request = Request::default();
        let query = request.begin(Kind::Read, "SELECT", &[b"blog", b"posts"]);
        query.open_clause(Clause::Filter);
        let days = [1, 2, 3].map(Value::Integer);
        query.open_test(b"day", Operator::In).list(days).close();
        query.open_test(b"at", Operator::Gt).value(days[0]).close();
        let ann = Value::Text(b"ann");
        query.open_test(b"author", Operator::Eq).value(ann).close();
        query.close();

        let mut keyed_by = |fields: &[&str]| {
            let key = fields.iter().map(ToString::to_string).collect();
            query.route = Some(Arc::new(Route {
                key,
                ..Route::default()
            }));
            KeyDigest::of_query(&query.shape("cql"), query, |count| count - 1)
        };
        let expected = KeyDigest::of([ann, Value::Float(3.0)]);
        assert_eq!(keyed_by(&["author", "day"]), Some(expected));
        assert_eq!(
            keyed_by(&["author", "at", "day"]),
            Some(KeyDigest::of([ann]))
        );
        assert_eq!(keyed_by(&["at", "author"]), None);

        (query.route, query.access) = (None, Access::Key);
        let by_name = KeyDigest::of_query(&query.shape("cql"), query, |count| count - 1);
        assert_eq!(by_name, Some(expected));
    }
}
