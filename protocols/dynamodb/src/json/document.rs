//! A strict, borrowed reading of a request's JSON.
//!
//! Parsers disagree on which of two equal keys counts, so a repeated key is refused, at any depth
//! and however it is escaped.

use std::cmp::Ordering;
use std::ops::Range;

use super::cursor::Cursor;
use super::quoted::{Piece, Quoted};
use crate::error::{Error, Result};

/// The densest request that DynamoDB accepts, 16 MB of one-digit numbers, has 3.4 million.
const MAX_VALUES: usize = 4_000_000;

/// Storage for one parsed body at a time. Once it has grown, parsing allocates nothing.
#[derive(Default)]
pub struct Document {
    /// The entries of each finished container, side by side. Those of an object are sorted.
    nodes: Vec<Node>,
    /// The entries of the containers that are still open.
    open: Vec<Node>,
    /// The text of strings that had escapes.
    unescaped: String,
}

/// A value in a [`Document`].
#[derive(Clone, Copy)]
pub struct Json<'a> {
    source: &'a str,
    document: &'a Document,
    node: &'a Node,
}

#[derive(Clone, Copy)]
struct Node {
    kind: Kind,
    name: Span,
    /// A string's text, or the source of any other value.
    text: Span,
    entries: Span,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Object,
    Array,
    String,
    Scalar,
}

/// As text, offsets past the end of the source continue in [`Document::unescaped`].
#[derive(Clone, Copy, Default)]
struct Span(u32, u32);

impl Document {
    pub fn parse<'a>(&'a mut self, body: &'a [u8]) -> Result<Json<'a>> {
        const MAX_BYTES: usize = u32::MAX as usize / 2;
        if body.len() > MAX_BYTES {
            return Err(Error::TooMany(MAX_BYTES, "bytes"));
        }
        let source = str::from_utf8(body).map_err(|_| Error::Utf8)?;
        self.nodes.clear();
        self.open.clear();
        self.unescaped.clear();
        let mut cursor = Cursor::new(body);
        self.read(source, &mut cursor, Span::default())?;
        cursor.finish()?;
        Ok(Json {
            source,
            document: self,
            node: &self.open[0],
        })
    }

    /// Reads one value onto the end of `open`.
    fn read(&mut self, source: &str, cursor: &mut Cursor, name: Span) -> Result<()> {
        let first_entry = self.open.len();
        if self.nodes.len() + first_entry > MAX_VALUES {
            return Err(Error::TooMany(MAX_VALUES, "JSON values"));
        }
        let first_byte = cursor.peek();
        let start = cursor.position();
        let kind = match first_byte {
            Some(b'"') => {
                let text = self.keep(source, cursor.string()?)?;
                self.open.push(Node {
                    kind: Kind::String,
                    name,
                    text,
                    entries: Span::default(),
                });
                return Ok(());
            }
            Some(b'{') => {
                cursor.object(|cursor, name| {
                    let name = self.keep(source, name)?;
                    self.read(source, cursor, name)
                })?;
                self.sort_members(source, first_entry)
                    .ok_or(Error::DuplicateKey(start))?;
                Kind::Object
            }
            Some(b'[') => {
                cursor.array(|cursor| self.read(source, cursor, Span::default()))?;
                Kind::Array
            }
            _ => cursor.scalar().map(|_| Kind::Scalar)?,
        };
        let first_node = self.nodes.len();
        self.nodes.extend(self.open.drain(first_entry..));
        self.open.push(Node {
            kind,
            name,
            text: Span::of(start..cursor.position()),
            entries: Span::of(first_node..self.nodes.len()),
        });
        Ok(())
    }

    fn keep(&mut self, source: &str, string: Quoted) -> Result<Span> {
        let offset = string.raw.as_ptr().addr() - source.as_ptr().addr();
        if !string.escaped {
            return Ok(Span::of(offset..offset + string.raw.len()));
        }
        let start = source.len() + self.unescaped.len();
        string
            .unescape(|piece| match piece {
                Piece::Plain(range) => self.unescaped.push_str(&source[offset..][range]),
                Piece::Escape(char) => self.unescaped.push(char),
            })
            .ok_or(Error::Json(offset))?;
        Ok(Span::of(start..source.len() + self.unescaped.len()))
    }

    /// Gives `None` if two members have the same name.
    fn sort_members(&mut self, source: &str, first: usize) -> Option<()> {
        let name = |node: &Node| node.name.text(source, &self.unescaped);
        let members = &mut self.open[first..];
        members.sort_unstable_by(|a, b| order(name(a), name(b)));
        members
            .windows(2)
            .all(|pair| name(&pair[0]) != name(&pair[1]))
            .then_some(())
    }
}

impl<'a> Json<'a> {
    /// The member called `name`. DynamoDB takes a null for an absent member.
    pub fn get(self, name: &str) -> Option<Self> {
        let members = if self.is_object() { self.nodes() } else { &[] };
        let found = members.binary_search_by(|member| order(self.text(member.name), name));
        let member = Self {
            node: &members[found.ok()?],
            ..self
        };
        (!member.is_null()).then_some(member)
    }

    /// The member called `name` as `cast` reads it, if it is there. One of another type is an
    /// error, since the server might coerce it.
    pub fn optional<T>(
        self,
        name: &'static str,
        cast: impl FnOnce(Self) -> Option<T>,
    ) -> Result<Option<T>> {
        self.get(name)
            .map(|member| cast(member).ok_or(Error::Member(name)))
            .transpose()
    }

    pub fn required<T>(
        self,
        name: &'static str,
        cast: impl FnOnce(Self) -> Option<T>,
    ) -> Result<T> {
        self.get(name).and_then(cast).ok_or(Error::Member(name))
    }

    /// The members of an object or the elements of an array.
    pub fn entries(self) -> impl ExactSizeIterator<Item = Self> + Clone {
        self.nodes().iter().map(move |node| Self { node, ..self })
    }

    /// Unlike `entries().nth(position)`, it does not walk there.
    pub fn entry(self, position: usize) -> Option<Self> {
        self.nodes().get(position).map(|node| Self { node, ..self })
    }

    /// The name that this value has in its object.
    pub fn name(self) -> &'a str {
        self.text(self.node.name)
    }

    /// A string's text, or the source of any other value.
    pub fn source(self) -> &'a str {
        self.text(self.node.text)
    }

    pub fn object(self) -> Option<Self> {
        self.is_object().then_some(self)
    }

    pub fn array(self) -> Option<Self> {
        (self.node.kind == Kind::Array).then_some(self)
    }

    pub fn string(self) -> Option<&'a str> {
        (self.node.kind == Kind::String).then(|| self.source())
    }

    /// DynamoDB also takes a boolean written as a string, in any of these words.
    pub fn boolean(self) -> Option<bool> {
        let is = |word: &str| word.eq_ignore_ascii_case(self.source());
        if ["true", "t", "yes", "y", "1"].into_iter().any(is) {
            return Some(true);
        }
        (["false", "f", "no", "n", "0"].into_iter().any(is)).then_some(false)
    }

    /// DynamoDB also takes fractional and huge counts.
    pub fn count(self) -> Option<u64> {
        self.source().parse::<f64>().ok().map(|count| count as u64)
    }

    pub fn is_null(self) -> bool {
        self.node.kind == Kind::Scalar && self.source() == "null"
    }

    fn is_object(self) -> bool {
        self.node.kind == Kind::Object
    }

    fn nodes(self) -> &'a [Node] {
        &self.document.nodes[self.node.entries.range()]
    }

    fn text(self, span: Span) -> &'a str {
        span.text(self.source, &self.document.unescaped)
    }
}

impl Span {
    fn of(range: Range<usize>) -> Self {
        Self(range.start as u32, range.end as u32)
    }

    fn range(self) -> Range<usize> {
        self.0 as usize..self.1 as usize
    }

    fn text<'a>(self, source: &'a str, unescaped: &'a str) -> &'a str {
        let Range { start, end } = self.range();
        match start.checked_sub(source.len()) {
            Some(start) => &unescaped[start..end - source.len()],
            None => &source[start..end],
        }
    }
}

/// Length comes first because it mostly settles the matter without reading the names.
fn order(a: &str, b: &str) -> Ordering {
    a.len().cmp(&b.len()).then_with(|| a.cmp(b))
}
