//! The buffers that a protocol writes a request into.

use std::sync::Arc;

use super::spelling::{self, Tag};
use super::{Access, Clause, Facts, Kind, Operator, Route, Shape, Traits, Type, Types, Value};

/// Buffers that hold more than this are given back after use, so that one huge request pins no
/// memory. It is room for a batch of a few thousand members.
const KEPT_BYTES: usize = 4 << 20;

/// The queries in one message: one, or one per member of a batch.
///
/// Keep one per thread and [`clear`](Self::clear) it: describing then allocates nothing.
#[derive(Debug, Default)]
pub struct Request {
    queries: Vec<Query>,
    used: usize,
    /// The footprint of the queries that are not in use.
    idle_bytes: usize,
}

impl Request {
    #[inline]
    pub fn clear(&mut self) {
        self.idle_bytes += self.queries().iter().map(Query::footprint).sum::<usize>();
        if self.idle_bytes > KEPT_BYTES {
            *self = Self::default();
        }
        self.used = 0;
    }

    /// Starts the next query. The parts of `resource` are joined by dots.
    #[inline]
    pub fn begin(&mut self, kind: Kind, operation: &str, resource: &[&[u8]]) -> &mut Query {
        let query = self.next();
        query.reset(kind, operation, resource);
        query
    }

    /// Starts the next query as a copy of one that was described earlier.
    #[inline]
    pub fn repeat(&mut self, described: &Query) -> &mut Query {
        let query = self.next();
        query.copy(described);
        query
    }

    /// Replaces whatever was described by one query that the rule `unreadable` catches.
    pub fn unreadable(&mut self, operation: &str, cause: &'static str) {
        self.clear();
        self.begin(Kind::Admin, operation, &[])
            .mark(Traits::UNREADABLE)
            .facts
            .cause = cause;
    }

    #[inline]
    pub fn queries(&self) -> &[Query] {
        &self.queries[..self.used]
    }

    #[inline]
    pub fn queries_mut(&mut self) -> &mut [Query] {
        &mut self.queries[..self.used]
    }

    #[inline]
    fn next(&mut self) -> &mut Query {
        match self.queries.get(self.used) {
            Some(idle) => self.idle_bytes -= idle.footprint(),
            None => self.queries.push(Query::default()),
        }
        self.used += 1;
        &mut self.queries[self.used - 1]
    }
}

/// One query, written term by term in the order of the request.
///
/// Methods named `open_*` start a term that holds others, and [`close`](Self::close) ends it:
///
/// ```
/// # use shapegate_policy::*;
/// let mut request = Request::default();
/// let query = request.begin(Kind::Read, "find", &[b"shop", b"users"]);
/// query.open_clause(Clause::Filter);
/// query.open_test(b"email", Operator::Eq).value(Value::Text(b"a@example.com")).close();
/// query.close();
/// assert_eq!(query.shape("mongodb").predicates()[0].path, "email");
/// ```
#[derive(Clone, Debug, Default)]
pub struct Query {
    spelling: Vec<u8>,
    values: Vec<Stored>,
    /// For each hole, where its values start.
    slots: Vec<usize>,
    /// The operator and the path of each change.
    changes: Vec<(&'static str, Span)>,
    bytes: Vec<u8>,
    pub facts: Facts,
    pub access: Access,
    pub route: Option<Arc<Route>>,
}

/// A value whose bytes, if it has any, are in [`Query::bytes`]. It is small, since lists are long.
#[derive(Clone, Copy, Debug)]
enum Stored {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(Span),
    Other(Type, Span),
}

/// Each protocol bounds a description far below 4 GiB.
#[derive(Clone, Copy, Debug)]
struct Span(u32, u32);

/// Writing.
impl Query {
    #[inline]
    pub fn mark(&mut self, traits: Traits) -> &mut Self {
        self.spelling[spelling::TRAITS] |= traits.bits();
        self
    }

    /// Names the index that the request is aimed at. Call it outside any clause.
    pub fn on_index(&mut self, name: &[u8]) -> &mut Self {
        self.tag(Tag::Index).text(name)
    }

    /// A clause that is opened twice gets the terms of both.
    #[inline]
    pub fn open_clause(&mut self, clause: Clause) -> &mut Self {
        self.spelling
            .extend_from_slice(&[Tag::Clause as u8, clause as u8]);
        self
    }

    #[inline]
    pub fn open_test(&mut self, path: &[u8], operator: Operator<&[u8]>) -> &mut Self {
        self.spelling
            .extend_from_slice(&[Tag::Test as u8, operator.code()]);
        if let Operator::Other(name) = operator {
            self.text(name);
        }
        self.text(path)
    }

    /// One inside another, or directly inside a clause of predicates, is merged into it.
    #[inline]
    pub fn open_all(&mut self) -> &mut Self {
        self.tag(Tag::All)
    }

    #[inline]
    pub fn open_any(&mut self) -> &mut Self {
        self.tag(Tag::Any)
    }

    /// Several terms inside are negated together.
    #[inline]
    pub fn open_not(&mut self) -> &mut Self {
        self.tag(Tag::Not)
    }

    #[inline]
    pub fn open_sequence(&mut self) -> &mut Self {
        self.tag(Tag::Sequence)
    }

    #[inline]
    pub fn open_call(&mut self, name: &[u8]) -> &mut Self {
        self.tag(Tag::Call).text(name)
    }

    #[inline]
    pub fn close(&mut self) -> &mut Self {
        self.tag(Tag::Close)
    }

    #[inline]
    pub fn order(&mut self, path: &[u8], descending: bool) -> &mut Self {
        self.tag(if descending {
            Tag::Descending
        } else {
            Tag::Ascending
        })
        .text(path)
    }

    #[inline]
    pub fn field(&mut self, path: &[u8]) -> &mut Self {
        self.tag(Tag::Field).text(path)
    }

    #[inline]
    pub fn name(&mut self, name: &[u8]) -> &mut Self {
        self.tag(Tag::Name).text(name)
    }

    /// In a pattern, text such as `<string>` or `CUS#<string>` is read as a placeholder.
    #[inline]
    pub fn value(&mut self, value: Value<'_>) -> &mut Self {
        let types = self.fill([value]);
        self.hole(Tag::Value, types)
    }

    #[inline]
    pub fn list<'a>(&mut self, values: impl IntoIterator<Item = Value<'a>>) -> &mut Self {
        let types = self.fill(values);
        self.hole(Tag::List, types)
    }

    /// A value whose type is no part of the shape, so that `1`, `'a'` and `?` are spelled alike.
    #[inline]
    pub fn untyped_value(&mut self, value: Value<'_>) -> &mut Self {
        self.fill([value]);
        self.hole(Tag::Value, Types::ANY)
    }

    #[inline]
    pub fn untyped_list<'a>(&mut self, values: impl IntoIterator<Item = Value<'a>>) -> &mut Self {
        self.fill(values);
        self.hole(Tag::List, Types::ANY)
    }

    /// Adds an item to the untyped list that was written last, for items that no iterator can lend.
    #[inline]
    pub fn untyped_item(&mut self, value: Value<'_>) -> &mut Self {
        self.store(value);
        self
    }

    /// Notes that an update applies `operator` to `path`. This is no part of the shape.
    #[inline]
    pub fn change(&mut self, operator: &'static str, path: &[u8]) -> &mut Self {
        let path = self.keep(path);
        self.changes.push((operator, path));
        self
    }

    #[inline]
    fn reset(&mut self, kind: Kind, operation: &str, resource: &[&[u8]]) {
        self.spelling.clear();
        self.values.clear();
        self.slots.clear();
        self.changes.clear();
        self.bytes.clear();
        (self.facts, self.access, self.route) = Default::default();
        self.spelling
            .extend_from_slice(&[kind as u8, 0, resource.len() as u8]);
        self.text(operation.as_bytes());
        for part in resource {
            self.text(part);
        }
    }

    #[inline]
    fn copy(&mut self, other: &Self) {
        self.spelling.clone_from(&other.spelling);
        self.values.clone_from(&other.values);
        self.slots.clone_from(&other.slots);
        self.changes.clone_from(&other.changes);
        self.bytes.clone_from(&other.bytes);
        (self.facts, self.access, self.route) = (other.facts, other.access, other.route.clone());
    }

    #[inline]
    fn tag(&mut self, tag: Tag) -> &mut Self {
        self.spelling.push(tag as u8);
        self
    }

    #[inline]
    fn text(&mut self, text: &[u8]) -> &mut Self {
        self.spelling
            .extend_from_slice(&(text.len() as u32).to_le_bytes());
        self.spelling.extend_from_slice(text);
        self
    }

    #[inline]
    fn hole(&mut self, tag: Tag, types: Types) -> &mut Self {
        self.tag(tag)
            .spelling
            .extend_from_slice(&types.0.to_le_bytes());
        self
    }

    #[inline]
    fn fill<'a>(&mut self, values: impl IntoIterator<Item = Value<'a>>) -> Types {
        self.slots.push(self.values.len());
        let mut types = Types::NONE;
        for value in values {
            types = types.union(Types::of(value.kind()));
            self.store(value);
        }
        types
    }

    #[inline(always)]
    fn store(&mut self, value: Value<'_>) {
        let stored = match value {
            Value::Null => Stored::Null,
            Value::Bool(value) => Stored::Bool(value),
            Value::Integer(value) => Stored::Integer(value),
            Value::Float(value) => Stored::Float(value),
            Value::Text(bytes) => Stored::Text(self.keep(bytes)),
            Value::Other(kind, bytes) => Stored::Other(kind, self.keep(bytes)),
        };
        self.values.push(stored);
    }

    #[inline]
    fn keep(&mut self, bytes: &[u8]) -> Span {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        Span(start as u32, self.bytes.len() as u32)
    }
}

/// Reading.
impl Query {
    /// The shape as the client wrote it, in bytes that are cheap to hash: the key of caches.
    #[inline]
    pub fn spelling(&self) -> &[u8] {
        &self.spelling
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        Kind::ALL[usize::from(self.spelling[spelling::KIND])]
    }

    #[inline]
    pub fn traits(&self) -> Traits {
        Traits::from_bits_retain(self.spelling[spelling::TRAITS])
    }

    /// Builds the tree, which allocates.
    pub fn shape(&self, engine: &str) -> Shape {
        spelling::decode(&self.spelling, engine)
    }

    /// How many holes it has.
    pub fn slots(&self) -> u32 {
        self.slots.len() as u32
    }

    /// What was sent for the hole with this [`slot`](super::Hole::slot).
    #[inline]
    pub fn values(&self, slot: u32) -> impl ExactSizeIterator<Item = Value<'_>> {
        let start_of = |slot: usize| self.slots.get(slot).copied().unwrap_or(self.values.len());
        let stored = &self.values[start_of(slot as usize)..start_of(slot as usize + 1)];
        stored.iter().map(|stored| match *stored {
            Stored::Null => Value::Null,
            Stored::Bool(value) => Value::Bool(value),
            Stored::Integer(value) => Value::Integer(value),
            Stored::Float(value) => Value::Float(value),
            Stored::Text(span) => Value::Text(self.kept(span)),
            Stored::Other(kind, span) => Value::Other(kind, self.kept(span)),
        })
    }

    /// The operator and the path of each change.
    #[inline]
    pub fn changes(&self) -> impl Iterator<Item = (&'static str, &[u8])> {
        (self.changes.iter()).map(|&(operator, path)| (operator, self.kept(path)))
    }

    #[inline]
    fn kept(&self, Span(start, end): Span) -> &[u8] {
        self.bytes
            .get(start as usize..end as usize)
            .unwrap_or_default()
    }

    #[inline]
    fn footprint(&self) -> usize {
        size_of::<Self>()
            + self.spelling.capacity()
            + self.bytes.capacity()
            + self.values.capacity() * size_of::<Stored>()
            + self.changes.capacity() * size_of::<(&str, Span)>()
    }
}
