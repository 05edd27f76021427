//! What expressions, legacy parameters and PartiQL all parse into.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::value::{Origin, Type, Value};

/// Terms in the order in which they end, so that a parent is added after its children.
/// All but long expressions fit on the stack.
#[derive(Default)]
pub struct Tree<'a> {
    nodes: SmallVec<Node<'a>, 32>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Term<'a> {
    And,
    Or,
    Not,
    /// Its children are the subject and then what that is compared with.
    Test(Test),
    Call(Function),
    /// Its children are `Name`s.
    Path,
    /// An attribute's name or a list's index.
    Name(Cow<'a, str>),
    Value(Value<'a>),
    /// A list, set or map that is written out. A map's children are `Entry`s.
    Collection(Type),
    Entry(Cow<'a, str>),
    /// Its children are a path and, unless it removes, a value.
    Change(Action),
    Descending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Between,
    In,
    BeginsWith,
    Contains,
    Exists,
    NotExists,
    HasType,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Size,
    IfNotExists,
    ListAppend,
    SetAdd,
    SetDelete,
    Arithmetic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Set,
    Remove,
    Add,
    Delete,
}

/// A term of a tree, and through it its children.
#[derive(Clone, Copy)]
pub struct Expr<'t> {
    nodes: &'t [Node<'t>],
    id: Id,
}

/// Names a finished term.
#[derive(Clone, Copy)]
pub struct Id(u32);

/// Marks where a term begins: what is added after it becomes the term's children.
#[derive(Clone, Copy, PartialEq)]
pub struct Start(u32);

struct Node<'a> {
    term: Term<'a>,
    start: Start,
    /// The levels of the model below it.
    depth: u8,
    first_child: Option<Id>,
    next_sibling: Option<Id>,
}

impl<'a> Tree<'a> {
    pub fn start(&self) -> Start {
        Start(self.nodes.len() as u32)
    }

    pub fn leaf(&mut self, term: Term<'a>) -> Id {
        self.close(self.start(), term)
    }

    pub fn close(&mut self, start: Start, term: Term<'a>) -> Id {
        let id = Id(self.nodes.len() as u32);
        let (mut end, mut first_child) = (id.0, None);
        let mut depth = 0;
        while end > start.0 {
            let child = &mut self.nodes[end as usize - 1];
            child.next_sibling = first_child.replace(Id(end - 1));
            end = child.start.0;
            let merges = matches!(
                (&term, &child.term),
                (Term::And, Term::And) | (Term::Or, Term::Or)
            );
            depth = child.depth.saturating_add(u8::from(!merges)).max(depth);
        }
        // To the model, a collection is one value.
        if matches!(term, Term::Collection(_) | Term::Entry(_)) {
            depth = 0;
        }
        self.nodes.push(Node {
            term,
            start,
            depth,
            first_child,
            next_sibling: None,
        });
        id
    }

    /// Adds the path of a top-level attribute.
    pub fn attribute(&mut self, name: &'a str) {
        let start = self.start();
        self.leaf(Term::Name(name.into()));
        self.close(start, Term::Path);
    }

    pub fn get(&self, id: Id) -> Expr<'_> {
        Expr {
            nodes: &self.nodes,
            id,
        }
    }

    /// The length of all its names and values, with each placeholder replaced by its JSON.
    pub fn text_bytes(&self) -> usize {
        let length = |node: &Node| match &node.term {
            Term::Value(value) if let Origin::Bound(json) = value.origin => json.len(),
            Term::Name(text) | Term::Value(Value { text, .. }) => text.len(),
            _ => 0,
        };
        self.nodes.iter().map(length).sum()
    }

    pub fn condition_depth(&self) -> u8 {
        self.nodes.iter().map(|node| node.depth).max().unwrap_or(0)
    }

    pub fn has_inline_values(&self) -> bool {
        self.nodes
            .iter()
            .any(|node| matches!(&node.term, Term::Value(value) if value.origin == Origin::Inline))
    }
}

impl<'t> Expr<'t> {
    pub fn term(self) -> &'t Term<'t> {
        &self.node().term
    }

    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        let at = move |id| Self { id, ..self };
        std::iter::successors(self.node().first_child.map(at), move |child| {
            child.node().next_sibling.map(at)
        })
    }

    /// This term and all below it.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.node().start.0..=self.id.0).map(move |id| Self { id: Id(id), ..self })
    }

    /// The segments of a path. Any other term has none.
    pub fn names(self) -> impl Iterator<Item = &'t str> + Clone {
        self.children().filter_map(|child| match child.term() {
            Term::Name(name) => Some(name.as_ref()),
            _ => None,
        })
    }

    /// Whether this is the path of the top-level attribute called `name`.
    pub fn is_attribute(self, name: &str) -> bool {
        self.names().eq([name])
    }

    fn node(self) -> &'t Node<'t> {
        &self.nodes[self.id.0 as usize]
    }
}
