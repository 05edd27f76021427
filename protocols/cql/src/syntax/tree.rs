//! What the parser keeps of a statement. Names are folded and unquoted, as the server has them.

use super::LiteralKind;

#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    pub statement: Statement,
    /// The name of each bind marker, in order. A `?` has none.
    pub markers: Vec<Option<String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Data(Box<Data>),
    Batch { logged: bool, members: Vec<Data> },
    Use,
    Command(Command),
}

/// A `SELECT`, `INSERT`, `UPDATE` or `DELETE`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Data {
    pub verb: Verb,
    pub table: Name,
    pub selection: Selection,
    /// The `WHERE` clause.
    pub relations: Vec<Relation>,
    pub changes: Vec<Change>,
    pub order: Vec<Ordering>,
    pub limit: Option<Term>,
    pub allow_filtering: bool,
    /// Whether a value that it compares or stores stands in the text.
    pub inline: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verb {
    #[default]
    Select,
    Insert,
    Update,
    Delete,
}

impl Verb {
    pub fn name(self) -> &'static str {
        match self {
            Self::Select => "SELECT",
            Self::Insert => "INSERT",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
        }
    }
}

/// The name of a table, or of another thing in a keyspace.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Name {
    pub keyspace: Option<String>,
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    pub json: bool,
    /// Empty for `*`.
    pub selectors: Vec<Selector>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Selector {
    /// A column as it is stored, whatever its alias.
    Column(String),
    /// Anything else, with the columns that it reads.
    Computed(Vec<String>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Relation {
    pub subject: Subject,
    pub operator: Operator,
    pub operand: Operand,
}

impl Relation {
    /// The column that it fixes to one value or to a list of them, if it does.
    pub fn fixed_column(&self) -> Option<&str> {
        match (&self.subject, self.operator) {
            (Subject::Column(column), Operator::Equal | Operator::In) => Some(column),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Column(String),
    /// `column[key]` or `column.field`.
    Element(String),
    Token(Vec<String>),
    Tuple(Vec<String>),
    /// `expr(index, ...)`.
    Index(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    NotIn,
    Like,
    Contains,
    ContainsKey,
}

impl Operator {
    pub fn takes_list(self) -> bool {
        matches!(self, Self::In | Self::NotIn)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    /// For `IN`, a marker that stands for the whole list.
    One(Term),
    List(Vec<Term>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    /// By its position among the literals of the text.
    Literal(LiteralKind, usize),
    /// By its position among the markers of the text.
    Marker(usize),
    Null,
    /// A list, set, map or user type, written out.
    Collection,
    /// A tuple, a call or arithmetic.
    Computed,
}

impl Operand {
    pub fn terms(&self) -> &[Term] {
        match self {
            Self::One(term) => std::slice::from_ref(term),
            Self::List(terms) => terms,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub column: String,
    pub action: Action,
    pub value: Term,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Set,
    /// Appends or prepends to a collection, or raises a counter.
    Add,
    /// Takes from a collection, or lowers a counter.
    Subtract,
    Delete,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ordering {
    pub column: String,
    pub direction: Direction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Ascending,
    Descending,
    /// `ANN OF`: by distance from a vector.
    Nearest,
}

/// Any other statement. Only its first words are read; the rest may hold passwords.
#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    /// Its first words in their usual spelling, such as `DROP TABLE`.
    pub verb: &'static str,
    pub target: Target,
    pub effect: Effect,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Cluster,
    Keyspace(String),
    /// A table, view or index.
    Named(Name),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Reads the schema, or only adds to it.
    Harmless,
    /// Changes settings, roles, names or code.
    Administers,
    /// Removes data or an index.
    Destroys,
    /// Stores a JavaScript function.
    Scripts,
}
