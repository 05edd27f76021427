//! The parser's cursor over tokens, and the names that all statements share.

use std::borrow::Cow;

use super::lexer::{Kind, Lexer, Token};
use super::{Name, Statement, SyntaxError, Tree};

pub(super) type Parsed<T> = Result<T, SyntaxError>;

/// The words that must not be taken for names. The servers reserve more, and not the same ones;
/// accepting those as names is harmless, because the server then refuses the statement.
const RESERVED: &[&str] = &[
    "allow", "and", "apply", "asc", "by", "delete", "desc", "from", "if", "in", "insert", "limit",
    "not", "null", "order", "select", "set", "token", "update", "using", "where",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Traffic,
    /// Also `*` in a table's name, `SET *`, and an `INSERT` that ends after its table.
    Pattern,
}

/// Parses one statement, to the end of the text.
pub fn parse(text: &str, dialect: Dialect) -> Parsed<Tree> {
    let mut parser = Parser::new(text, dialect)?;
    let statement = if parser.eat("use") {
        parser.name()?;
        Statement::Use
    } else if parser.eat("begin") {
        parser.batch()?
    } else if let Some(data) = parser.data()? {
        Statement::Data(Box::new(data))
    } else {
        Statement::Command(parser.command()?)
    };
    while parser.eat(";") {}
    if parser.token.kind != Kind::End || parser.failure.is_some() {
        return Err(parser.expected("the end of the statement"));
    }
    Ok(Tree {
        statement,
        markers: parser.markers,
    })
}

/// A name as it must be written to be read back the same.
pub fn quote_name(name: &str) -> Cow<'_, str> {
    let reads_back = Parser::new(name, Dialect::Traffic).and_then(|mut parser| parser.name());
    if reads_back.is_ok_and(|read| read == name) {
        name.into()
    } else {
        format!("\"{}\"", name.replace('"', "\"\"")).into()
    }
}

pub(super) struct Parser<'a> {
    text: &'a str,
    pub dialect: Dialect,
    lexer: Lexer<'a>,
    /// The next token to be taken.
    pub token: Token,
    /// Why the lexer stopped. From there on every token is [`Kind::End`].
    failure: Option<SyntaxError>,
    pub markers: Vec<Option<String>>,
    /// How many literals were taken.
    pub literals: usize,
    pub depth: usize,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, dialect: Dialect) -> Parsed<Self> {
        let mut lexer = Lexer::new(text.as_bytes());
        let token = lexer.next_token()?;
        Ok(Self {
            text,
            dialect,
            lexer,
            token,
            failure: None,
            markers: Vec::new(),
            literals: 0,
            depth: 0,
        })
    }

    /// A parser that starts at the next token, for looking ahead.
    pub fn fork(&self) -> Self {
        Self {
            lexer: self.lexer.clone(),
            markers: Vec::new(),
            ..*self
        }
    }

    pub fn advance(&mut self) {
        self.literals += usize::from(matches!(self.token.kind, Kind::Literal(_)));
        self.token = self.lexer.next_token().unwrap_or_else(|failure| {
            self.failure = Some(failure);
            Token {
                kind: Kind::End,
                start: failure.offset,
                end: failure.offset,
            }
        });
    }

    pub fn spelling(&self) -> &'a str {
        &self.text[self.token.start..self.token.end]
    }

    /// Whether the next token is this keyword or symbol.
    pub fn is(&self, word: &str) -> bool {
        self.spelling().eq_ignore_ascii_case(word)
    }

    pub fn eat(&mut self, word: &str) -> bool {
        let found = self.is(word);
        if found {
            self.advance();
        }
        found
    }

    /// Takes all the words of the phrase, or none.
    pub fn eat_all(&mut self, phrase: &str) -> bool {
        let mut ahead = self.fork();
        phrase.split(' ').all(|word| ahead.eat(word))
            && phrase.split(' ').all(|word| self.eat(word))
    }

    pub fn expect(&mut self, word: &'static str) -> Parsed<()> {
        if self.eat(word) {
            Ok(())
        } else {
            Err(self.expected(word))
        }
    }

    pub fn expected(&self, what: &'static str) -> SyntaxError {
        self.failure
            .unwrap_or(SyntaxError::at(self.token.start, what))
    }

    /// One or more items with a separator between them.
    pub fn separated<T>(
        &mut self,
        separator: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// `(item, ...)`, which may be empty.
    pub fn parenthesised<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("(")?;
        let items = if self.is(")") {
            Vec::new()
        } else {
            self.separated(",", item)?
        };
        self.expect(")")?;
        Ok(items)
    }

    pub fn at_name(&self) -> bool {
        match self.token.kind {
            Kind::Word => !RESERVED.iter().any(|word| self.is(word)),
            kind => kind == Kind::QuotedName,
        }
    }

    pub fn name(&mut self) -> Parsed<String> {
        if !self.at_name() {
            return Err(self.expected("a name"));
        }
        let spelling = self.spelling();
        self.advance();
        Ok(
            match spelling
                .strip_prefix('"')
                .and_then(|rest| rest.strip_suffix('"'))
            {
                Some(quoted) => quoted.replace("\"\"", "\""),
                None => spelling.to_ascii_lowercase(),
            },
        )
    }

    pub fn qualified_name(&mut self) -> Parsed<Name> {
        let first = self.name_or_glob()?;
        Ok(match self.eat(".") {
            true => Name {
                keyspace: Some(first),
                name: self.name_or_glob()?,
            },
            false => Name {
                keyspace: None,
                name: first,
            },
        })
    }

    /// In a pattern, words and stars that touch are one name: `tenant_*`.
    pub fn name_or_glob(&mut self) -> Parsed<String> {
        let is_part = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '*');
        let rest = &self.text[self.token.start..];
        let glob = &rest[..rest.find(|c| !is_part(c)).unwrap_or(rest.len())];
        if self.dialect == Dialect::Traffic || !glob.contains('*') {
            return self.name();
        }
        // Token by token, so that literals are numbered as in the outline.
        let (start, end) = (self.token.start, self.token.start + glob.len());
        while self.token.end < end && self.token.kind != Kind::End {
            self.advance();
        }
        if self.token.end != end {
            return Err(SyntaxError::at(start, "double quotes around this name"));
        }
        self.advance();
        Ok(glob.to_ascii_lowercase())
    }
}
