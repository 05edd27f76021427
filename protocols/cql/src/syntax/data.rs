//! `SELECT`, `INSERT`, `UPDATE`, `DELETE` and batches of them.

use super::lexer::Kind;
use super::parser::{Dialect, Parsed, Parser};
use super::{
    Action, Change, Data, Direction, LiteralKind, Operand, Operator, Ordering, Relation, Selection,
    Statement, Subject, Term, Verb,
};

const OPERATORS: &[(&str, Operator)] = &[
    ("=", Operator::Equal),
    ("in", Operator::In),
    ("<", Operator::Less),
    ("<=", Operator::AtMost),
    (">", Operator::Greater),
    (">=", Operator::AtLeast),
    ("!=", Operator::NotEqual),
    ("is not", Operator::NotEqual),
    ("not in", Operator::NotIn),
    ("like", Operator::Like),
    ("contains key", Operator::ContainsKey),
    ("contains", Operator::Contains),
];

impl Parser<'_> {
    /// The data statement that starts here, if one does.
    pub fn data(&mut self) -> Parsed<Option<Data>> {
        let mut data = Data::default();
        if self.eat("select") {
            self.select(&mut data)?;
        } else if self.eat("insert") {
            self.insert(&mut data)?;
        } else if self.eat("update") {
            self.update(&mut data)?;
        } else if self.eat("delete") {
            self.delete(&mut data)?;
        } else {
            return Ok(None);
        }
        Ok(Some(data))
    }

    /// What follows `BEGIN`.
    pub fn batch(&mut self) -> Parsed<Statement> {
        let logged = !self.eat("unlogged") && !self.eat("counter");
        self.expect("BATCH")?;
        self.using()?;
        let mut members = Vec::new();
        while !self.eat_all("apply batch") {
            let member = if self.is("select") {
                None
            } else {
                self.data()?
            };
            members.push(member.ok_or(self.expected("INSERT, UPDATE, DELETE or APPLY BATCH"))?);
            self.eat(";");
        }
        Ok(Statement::Batch { logged, members })
    }

    fn select(&mut self, data: &mut Data) -> Parsed<()> {
        data.selection = self.selection()?;
        self.expect("FROM")?;
        let fragments = self.eat_all("mutation_fragments (");
        data.table = self.qualified_name()?;
        if fragments {
            self.expect(")")?;
        }
        if self.eat("where") {
            self.where_clause(data)?;
        }
        if self.eat_all("group by") {
            self.separated(",", Self::selector)?;
        }
        if self.eat_all("order by") {
            data.order = self.separated(",", Self::ordering)?;
        }
        if self.eat_all("per partition limit") {
            self.term()?;
        }
        if self.eat("limit") {
            data.limit = Some(self.term()?);
        }
        data.allow_filtering = self.eat_all("allow filtering");
        self.eat_all("bypass cache");
        self.using()
    }

    fn selection(&mut self) -> Parsed<Selection> {
        let json = self.eat_modifier("json");
        self.eat_modifier("distinct");
        if self.eat("*") {
            return Ok(Selection {
                json,
                selectors: Vec::new(),
            });
        }
        let selectors = self.separated(",", |parser| {
            let selector = parser.selector()?;
            if parser.eat("as") {
                parser.name()?;
            }
            Ok(selector)
        })?;
        Ok(Selection { json, selectors })
    }

    /// Takes `JSON` or `DISTINCT`, unless it names a column because no select list follows.
    fn eat_modifier(&mut self, word: &str) -> bool {
        let mut ahead = self.fork();
        let list_follows = ahead.eat(word)
            && match ahead.eat("*") {
                true => ahead.is("from"),
                false if word == "json" && ahead.eat_modifier("distinct") => true,
                false if ahead.eat("as") => !ahead.at_name(),
                false => ahead.selector().is_ok(),
            };
        list_follows && self.eat(word)
    }

    fn ordering(&mut self) -> Parsed<Ordering> {
        let column = self.name()?;
        let nearest = self.eat_all("ann of");
        if nearest {
            self.term()?;
        }
        let direction = match !self.eat("asc") && self.eat("desc") {
            _ if nearest => Direction::Nearest,
            true => Direction::Descending,
            false => Direction::Ascending,
        };
        Ok(Ordering { column, direction })
    }

    fn insert(&mut self, data: &mut Data) -> Parsed<()> {
        data.verb = Verb::Insert;
        self.expect("INTO")?;
        data.table = self.qualified_name()?;
        if self.eat("json") {
            self.value(data)?;
            let _ = self.eat_all("default null") || self.eat_all("default unset");
        } else if self.dialect == Dialect::Traffic || self.is("(") {
            let columns = self.parenthesised(Self::name)?;
            self.expect("VALUES")?;
            let values = self.parenthesised(|parser| parser.value(data))?;
            let change = |(column, value)| Change {
                column,
                action: Action::Set,
                value,
            };
            data.changes = columns.into_iter().zip(values).map(change).collect();
        }
        self.eat_all("if not exists");
        self.using()?;
        self.eat_guardrail_bypass();
        Ok(())
    }

    fn update(&mut self, data: &mut Data) -> Parsed<()> {
        data.verb = Verb::Update;
        data.table = self.qualified_name()?;
        self.using()?;
        self.expect("SET")?;
        if self.dialect == Dialect::Traffic || !self.eat("*") {
            data.changes = self.separated(",", |parser| parser.assignment(data))?;
        }
        self.rows_to_change(data)
    }

    fn assignment(&mut self, data: &mut Data) -> Parsed<Change> {
        let (column, _) = self.column_or_element()?;
        let mut action = if self.eat("+=") {
            Action::Add
        } else if self.eat("-=") {
            Action::Subtract
        } else {
            self.expect("=")?;
            Action::Set
        };
        if action == Action::Set && self.at_column() {
            self.advance();
            // In `hits = hits -1` the minus is part of the number.
            action = if self.eat("+") {
                Action::Add
            } else {
                Action::Subtract
            };
            self.eat("-");
        }
        let is_step =
            action != Action::Set && self.token.kind == Kind::Literal(LiteralKind::Integer);
        let value = if is_step {
            self.term()?
        } else {
            self.value(data)?
        };
        if action == Action::Set && self.eat("+") {
            self.name()?;
            action = Action::Add;
        }
        Ok(Change {
            column,
            action,
            value,
        })
    }

    fn delete(&mut self, data: &mut Data) -> Parsed<()> {
        data.verb = Verb::Delete;
        if !self.is("from") {
            data.changes = self.separated(",", |parser| {
                let (column, _) = parser.column_or_element()?;
                Ok(Change {
                    column,
                    action: Action::Delete,
                    value: Term::Null,
                })
            })?;
        }
        self.expect("FROM")?;
        data.table = self.qualified_name()?;
        self.using()?;
        self.rows_to_change(data)
    }

    /// The `WHERE` and `IF` clauses of an update or a delete.
    fn rows_to_change(&mut self, data: &mut Data) -> Parsed<()> {
        self.expect("WHERE")?;
        self.where_clause(data)?;
        if self.eat("if") {
            // `exists` can also be the column of a condition.
            let mut ahead = self.fork();
            if ahead.relation(&mut Data::default()).is_ok() || !self.eat("exists") {
                let restrictions = data.relations.len();
                self.where_clause(data)?;
                data.relations.truncate(restrictions);
            }
        }
        self.eat_guardrail_bypass();
        Ok(())
    }

    fn eat_guardrail_bypass(&mut self) {
        self.eat_all("bypass large_data_guardrails");
    }

    /// `USING TTL 1 AND TIMESTAMP 2`, and ScyllaDB's `TIMEOUT 3s` and `SERVICE LEVEL name`.
    pub fn using(&mut self) -> Parsed<()> {
        if self.eat("using") {
            self.separated("and", |parser| {
                if parser.eat_all("service level") {
                    parser.advance();
                } else if ["ttl", "timestamp", "timeout"]
                    .iter()
                    .any(|word| parser.eat(word))
                {
                    parser.term()?;
                } else {
                    return Err(parser.expected("TTL, TIMESTAMP or TIMEOUT"));
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// A term that the statement compares or stores.
    fn value(&mut self, data: &mut Data) -> Parsed<Term> {
        let literals = self.literals;
        let term = self.term()?;
        let is_flag = matches!(term, Term::Literal(LiteralKind::Boolean, _));
        data.inline |= self.literals > literals && !is_flag;
        Ok(term)
    }

    /// A column, and whether only an element or a field of it is meant.
    fn column_or_element(&mut self) -> Parsed<(String, bool)> {
        let column = self.name()?;
        let whole = self.token;
        if self.eat("[") {
            self.term()?;
            self.expect("]")?;
        } else if self.eat(".") {
            self.name()?;
        }
        Ok((column, self.token != whole))
    }

    fn where_clause(&mut self, data: &mut Data) -> Parsed<()> {
        self.separated("and", |parser| parser.relation(data))
            .map(drop)
    }

    fn relation(&mut self, data: &mut Data) -> Parsed<()> {
        let subject = if self.eat_all("expr (") {
            let subject = Subject::Index(self.name()?);
            self.expect(",")?;
            let operand = Operand::One(self.value(data)?);
            data.relations.push(Relation {
                subject,
                operator: Operator::Equal,
                operand,
            });
            return self.expect(")");
        } else if self.eat("token") {
            Subject::Token(self.parenthesised(Self::name)?)
        } else if self.fork().parenthesised(Self::name).is_ok() {
            Subject::Tuple(self.parenthesised(Self::name)?)
        } else if self.eat("(") {
            self.nested(|parser| parser.where_clause(data))?;
            return self.expect(")");
        } else {
            match self.column_or_element()? {
                (column, true) => Subject::Element(column),
                (column, false) => Subject::Column(column),
            }
        };
        let operator = if self.eat("between") {
            let operand = Operand::One(self.value(data)?);
            let subject = subject.clone();
            data.relations.push(Relation {
                subject,
                operator: Operator::AtLeast,
                operand,
            });
            self.expect("AND")?;
            Operator::AtMost
        } else {
            let found = OPERATORS
                .iter()
                .find(|(spelling, _)| self.eat_all(spelling));
            found.ok_or(self.expected("an operator"))?.1
        };
        let operand = match operator.takes_list() && self.is("(") {
            true => Operand::List(self.parenthesised(|parser| parser.value(data))?),
            false => Operand::One(self.value(data)?),
        };
        data.relations.push(Relation {
            subject,
            operator,
            operand,
        });
        Ok(())
    }
}
