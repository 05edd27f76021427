//! The query language of filters.

use shapegate_policy::rules::operator_injection::is_secret;
use shapegate_policy::{Operator, Type, Value};

use super::{TERM_BYTES, Walker, deeper, near};
use crate::Reading;
use crate::bson::{Document, Element, REGEX};

/// Stands for any operator that is not listed, whose name could be a user's text.
pub(crate) const UNKNOWN_OPERATOR: &str = "$unknown";

/// The query operators, each with its meaning in the model, if it has one there.
#[rustfmt::skip]
pub(crate) const OPERATORS: &[(&str, Option<Operator<&[u8]>>)] = &[
    ("$eq", Some(Operator::Eq)), ("$in", Some(Operator::In)),
    ("$gt", Some(Operator::Gt)), ("$gte", Some(Operator::Ge)),
    ("$lt", Some(Operator::Lt)), ("$lte", Some(Operator::Le)),
    ("$ne", Some(Operator::Ne)), ("$nin", Some(Operator::NotIn)),
    ("$exists", Some(Operator::Exists)), ("$elemMatch", Some(Operator::Element)),
    ("$regex", None), ("$options", None), ("$not", None), ("$all", None), ("$size", None),
    ("$type", None), ("$mod", None), ("$near", None), ("$nearSphere", None), ("$geoNear", None),
    ("$maxDistance", None), ("$minDistance", None), ("$geoWithin", None), ("$within", None),
    ("$geoIntersects", None), ("$bitsAllSet", None), ("$bitsAllClear", None), ("$bitsAnySet", None),
    ("$bitsAnyClear", None), ("$and", None), ("$or", None), ("$nor", None), ("$expr", None),
    ("$text", None), ("$where", None), ("$jsonSchema", None), ("$sampleRate", None),
    ("$comment", None), ("$alwaysTrue", None), ("$alwaysFalse", None), (UNKNOWN_OPERATOR, None),
];

impl<'a> Walker<'_, 'a> {
    /// Writes the tests of a filter into whatever is open. The server applies duplicate keys too.
    #[inline]
    pub(super) fn filter(&mut self, filter: Document<'a>, depth: usize) -> Reading {
        let depth = deeper(depth)?;
        for element in filter.elements() {
            let element = element?;
            self.spend(TERM_BYTES)?;
            if !is_field(element.key) {
                self.pathless(element, depth)?;
            } else if let Some(operators) = element.document().filter(|value| has_operators(*value))
            {
                self.operators(element.key, operators, depth)?;
            } else {
                self.test(element.key, Operator::Eq, element)?;
            }
        }
        Ok(())
    }

    fn pathless(&mut self, element: Element<'a>, depth: usize) -> Reading {
        match (element.key, element.array()) {
            (b"$comment", _) => {}
            (b"$and", Some(filters)) => self.branches(filters, depth)?,
            (b"$or", Some(filters)) => self.alternatives(filters, depth)?,
            (b"$nor", Some(filters)) => {
                self.query.open_not();
                self.alternatives(filters, depth)?;
                self.query.close();
            }
            (b"$expr", _) => {
                self.tests += 1;
                self.query.open_test(b"", Operator::Other(b"$expr"));
                self.expression(element, depth, true)?;
                self.query.close();
            }
            _ => self.other_operator(b"", element, depth)?,
        }
        Ok(())
    }

    fn alternatives(&mut self, filters: Document<'a>, depth: usize) -> Reading {
        self.query.open_any();
        self.branches(filters, depth)?;
        self.query.close();
        Ok(())
    }

    fn branches(&mut self, filters: Document<'a>, depth: usize) -> Reading {
        for filter in filters.elements() {
            self.subfilter(filter?, depth + 1)?;
        }
        Ok(())
    }

    /// A filter as one term. What is no document is the server's to refuse.
    pub(super) fn subfilter(&mut self, filter: Element<'a>, depth: usize) -> Reading {
        self.spend(TERM_BYTES)?;
        let Some(filter) = filter.nested() else {
            return self.constant(filter);
        };
        self.query.open_all();
        self.filter(filter, depth)?;
        self.query.close();
        Ok(())
    }

    fn operators(&mut self, path: &'a [u8], operators: Document<'a>, depth: usize) -> Reading {
        let depth = deeper(depth)?;
        let flags =
            std::cell::LazyCell::new(|| operators.get("$options").and_then(Element::string));
        for element in operators.elements() {
            let element = element?;
            self.spend(TERM_BYTES + path.len())?;
            match (element.key, element.document()) {
                (b"$options", _) => self.exact_class(element),
                (b"$regex", _) => {
                    self.spend(flags.map_or(0, <[u8]>::len))?;
                    self.regex(path, element, *flags);
                }
                (b"$not", negated) => {
                    self.query.open_not();
                    match negated {
                        Some(negated) => self.operators(path, negated, depth)?,
                        None => self.test(path, Operator::Eq, element)?,
                    }
                    self.query.close();
                }
                (b"$elemMatch", Some(conditions)) => {
                    self.query.open_test(path, Operator::Element).open_all();
                    self.element_match(conditions, depth)?;
                    self.query.close().close();
                    self.tests += 1;
                }
                // A string is left as it is, for a pattern's `<bool>`.
                (b"$exists", _) if element.string().is_none() => {
                    self.tests += 1;
                    self.classes.push(element.is_true().into());
                    self.query
                        .open_test(path, Operator::Exists)
                        .value(Value::Bool(element.is_true()))
                        .close();
                }
                _ => self.other_operator(path, element, depth)?,
            }
        }
        Ok(())
    }

    /// Elements are tested as values, unless some key belongs only in a filter.
    ///
    /// The server goes by the first key, but refuses such a key after an operator on values. Going
    /// by all of them, no operator that is unknown here can hide the fields that follow it.
    fn element_match(&mut self, conditions: Document<'a>, depth: usize) -> Reading {
        if conditions.iter().any(|it| is_only_in_filters(it.key)) {
            self.filter(conditions, depth)
        } else {
            self.operators(b"", conditions, depth)
        }
    }

    /// `{$regex: "a"}` and `/a/` are spelled alike: as equality to a regex.
    fn regex(&mut self, path: &'a [u8], regex: Element<'a>, flags: Option<&[u8]>) {
        let (source, own_flags) = regex
            .regex()
            .unwrap_or((regex.string().unwrap_or_default(), b""));
        let flags = flags.filter(|flags| !flags.is_empty());
        self.tests += 1;
        self.regex_class(source, flags.unwrap_or(own_flags));
        self.query
            .open_test(path, Operator::Eq)
            .value(Value::Other(Type::Regex, source))
            .close();
    }

    fn other_operator(&mut self, path: &'a [u8], element: Element<'a>, depth: usize) -> Reading {
        let listed = OPERATORS
            .iter()
            .find(|(name, _)| name.as_bytes() == element.key);
        if listed.is_none() {
            self.unknown.get_or_insert(element.key);
        }
        let (name, meaning) = listed.cloned().unwrap_or((UNKNOWN_OPERATOR, None));
        match meaning {
            // Here a regex is a value to compare with, not one to run.
            Some(Operator::Eq) if element.kind == REGEX => self.classes.push(b'='),
            Some(_) => {}
            None if name == "$type" => self.exact_class(element),
            None if matches!(name, "$near" | "$nearSphere" | "$geoNear") => {
                self.classes.push(near::has_bound(element).into());
                self.inspect(element, depth)?;
            }
            None => {
                self.inspect(element, depth)?;
                // These are compared whole, so a test of a secret in one is brought out for the rules.
                if let Some(secret) = matches!(name, "$jsonSchema" | "$all" | UNKNOWN_OPERATOR)
                    .then(|| tested_secret(element, 0))
                    .flatten()
                {
                    self.query
                        .open_test(secret, Operator::Other(name.as_bytes()))
                        .close();
                }
            }
        }
        self.test(
            path,
            meaning.unwrap_or(Operator::Other(name.as_bytes())),
            element,
        )
    }

    #[inline]
    fn test(&mut self, path: &'a [u8], operator: Operator<&[u8]>, operand: Element<'a>) -> Reading {
        self.tests += 1;
        let names_keys = operator == Operator::In;
        if operand.nested().is_none() {
            self.relation_class(path, operator == Operator::Eq, operand.value());
        }
        self.query.open_test(path, operator);
        match operand.array() {
            Some(items) => {
                let count = self.list(items)?;
                self.query.facts.keys =
                    self.query
                        .facts
                        .keys
                        .max(if names_keys { count } else { 0 });
            }
            None => self.constant(operand)?,
        }
        self.query.close();
        Ok(())
    }
}

/// Any other document, and a DBRef, is a value to compare with.
#[inline]
fn has_operators(value: Document<'_>) -> bool {
    let is_reference = || value.get("$ref").is_some() && value.get("$id").is_some();
    value.first().is_some_and(|first| {
        first.key.starts_with(b"$") && !(is_reference_key(first.key) && is_reference())
    })
}

#[inline]
fn is_field(key: &[u8]) -> bool {
    !key.starts_with(b"$") || is_reference_key(key)
}

fn is_only_in_filters(key: &[u8]) -> bool {
    is_field(key)
        || matches!(
            key,
            b"$and" | b"$or" | b"$nor" | b"$expr" | b"$where" | b"$comment"
        )
}

fn is_reference_key(key: &[u8]) -> bool {
    matches!(key, b"$ref" | b"$id" | b"$db")
}

/// The name of a secret that has a document of tests under it.
fn tested_secret(operand: Element<'_>, depth: usize) -> Option<&[u8]> {
    let depth = deeper(depth).ok()?;
    operand.nested()?.iter().find_map(|child| {
        let is_test = child.document().is_some() || child.kind == REGEX;
        let is_found = is_test && str::from_utf8(child.key).is_ok_and(is_secret);
        is_found
            .then_some(child.key)
            .or_else(|| tested_secret(child, depth))
    })
}
