//! Terms and selectors. They share one grammar, in which only a selector may read columns.

use super::lexer::Kind;
use super::parser::{Parsed, Parser};
use super::{LiteralKind, Selector, Term};

/// Far more than statements nest, and far less than the stack holds.
const MAX_DEPTH: usize = 64;

/// Where a selector notes the columns that it reads. A term has no such place.
type Columns<'c> = Option<&'c mut Vec<String>>;

impl Parser<'_> {
    pub fn term(&mut self) -> Parsed<Term> {
        self.expression(&mut None)
    }

    pub fn selector(&mut self) -> Parsed<Selector> {
        let mut alone = self.fork();
        alone.advance();
        let mut columns = Vec::new();
        self.expression(&mut Some(&mut columns))?;
        Ok(match columns.as_slice() {
            [column] if self.token == alone.token => Selector::Column(column.clone()),
            _ => Selector::Computed(columns),
        })
    }

    /// Whether the next token names a column, and not a function.
    pub fn at_column(&self) -> bool {
        self.at_name() && !self.fork().eat_function_name()
    }

    /// Runs a rule that may come back to itself.
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return Err(self.expected("at most 64 levels of nesting"));
        }
        self.depth += 1;
        let parsed = rule(self);
        self.depth -= 1;
        parsed
    }

    fn expression(&mut self, columns: &mut Columns) -> Parsed<Term> {
        let mut term = self.operand(columns)?;
        while matches!(self.spelling(), "+" | "-" | "*" | "/" | "%") {
            let mut ahead = self.fork();
            // In `list = [1] + list` the term ends before the plus.
            if columns.is_none() && ahead.eat("+") && ahead.at_column() {
                break;
            }
            self.advance();
            self.operand(columns)?;
            term = Term::Computed;
        }
        Ok(term)
    }

    fn operand(&mut self, columns: &mut Columns) -> Parsed<Term> {
        let mut negated = false;
        while self.eat("-") {
            negated = true;
        }
        while self.fork().eat_type_hint() {
            self.eat_type_hint();
        }
        let term = self.nested(|parser| parser.primary(columns))?;
        while columns.is_some() {
            if self.eat(".") {
                self.name()?;
            } else if self.eat("[") {
                self.nested(|parser| parser.elements("]", columns))?;
            } else {
                break;
            }
        }
        Ok(if negated { Term::Computed } else { term })
    }

    fn primary(&mut self, columns: &mut Columns) -> Parsed<Term> {
        if let Kind::Literal(kind) = self.token.kind {
            self.advance();
            return Ok(Term::Literal(kind, self.literals - 1));
        }
        if self.is("?") || self.is(":") {
            let name = if self.eat("?") {
                None
            } else {
                self.expect(":").and(self.name().map(Some))?
            };
            self.markers.push(name);
            return Ok(Term::Marker(self.markers.len() - 1));
        }
        if self.eat("null") {
            return Ok(Term::Null);
        }
        for (open, close) in [("[", "]"), ("{", "}")] {
            if self.eat(open) {
                return self.elements(close, columns).map(|()| Term::Collection);
            }
        }
        if self.is("(") || self.fork().eat_function_name() {
            self.eat_function_name();
            self.expect("(")?;
            self.eat("*");
            return self.elements(")", columns).map(|()| Term::Computed);
        }
        match columns {
            Some(columns) if self.at_name() => columns.push(self.name()?),
            _ => return Err(self.expected("a value")),
        }
        Ok(Term::Computed)
    }

    /// What stands in brackets: a list, a slice, map entries, fields, or the parts of a cast.
    fn elements(&mut self, close: &'static str, columns: &mut Columns) -> Parsed<()> {
        self.eat("..");
        while !self.is(close) {
            if close == "}" && columns.is_none() && self.at_column() {
                self.name()?;
            } else {
                self.expression(columns)?;
            }
            if close == "}" && self.eat(":") {
                self.expression(columns)?;
            } else if close == ")" && self.eat("as") {
                self.name()?;
            }
            if !self.eat(",") && !self.eat("..") {
                break;
            }
        }
        self.expect(close)
    }

    /// Takes `name` or `keyspace.name`, and says whether arguments follow. Try it on a fork.
    fn eat_function_name(&mut self) -> bool {
        let part = |parser: &mut Self| parser.eat("token") || parser.name().is_ok();
        part(self) && (!self.eat(".") || part(self)) && self.is("(")
    }

    /// Takes `(type)`, and says whether a value follows that it could type. Try it on a fork.
    fn eat_type_hint(&mut self) -> bool {
        if !self.eat("(") {
            return false;
        }
        let by_class = self.token.kind == Kind::Literal(LiteralKind::String);
        if by_class {
            self.advance();
        } else if !self.eat("set") && self.qualified_name().is_err() {
            return false;
        }
        let mut open = usize::from(self.eat("<"));
        while open > 0 {
            match self.spelling() {
                "<" => open += 1,
                ">" => open -= 1,
                "" | "(" | ")" | "?" | ":" => return false,
                _ => {}
            }
            self.advance();
        }
        self.eat(")")
            && match self.spelling() {
                "?" | "(" | "[" | "{" => true,
                // `{('key'): value}` is a map.
                ":" => !by_class,
                _ if matches!(self.token.kind, Kind::Literal(_)) || self.is("null") => true,
                _ if self.fork().eat_function_name() => true,
                // Only a selector types a column, and `('text') GROUP BY` is no hint.
                _ => self.at_name() && !by_class && !self.is("as"),
            }
    }
}
