//! A request as a command: its name, its database, and the statements in it.

mod fields;
mod names;
mod statements;

pub(crate) use fields::{Field, Fields};
pub(crate) use names::{ADMIN_COMMANDS, Class, Verb, known};
pub(crate) use statements::{Operation, Statement};

use crate::bson::{Document, Element};
use crate::wire::{Message, Sequence, Sequences};
use crate::{Reading, Unreadable};

#[derive(Debug)]
pub(crate) struct Command<'a> {
    pub verb: Verb,
    /// The value of its first key: often the collection.
    pub subject: Element<'a>,
    pub body: Document<'a>,
    pub db: &'a [u8],
    pub fields: Fields<'a>,
    /// The body of the message. For an `explain` that executes, `body` is the command inside it.
    pub envelope: Document<'a>,
    pub is_answered: bool,
    sequences: Sequences<'a>,
}

impl<'a> Command<'a> {
    #[inline]
    pub fn read(message: Message<'a>) -> Reading<Self> {
        let mut command = Self::of(message.body, message.sequences)?;
        command.is_answered = message.is_answered;
        if message.is_legacy {
            let is_handshake = matches!(command.verb.class, Class::Hello | Class::Login)
                || command.verb.name == "buildInfo";
            return is_handshake
                .then_some(command)
                .ok_or(Unreadable("is an OP_QUERY, but no handshake"));
        }
        command.db = command
            .fields
            .get(Field::Db)
            .and_then(Element::string)
            .ok_or(Unreadable("names no database"))?;
        if !message
            .sequences
            .iter()
            .flatten()
            .all(|sequence| command.takes(sequence))
        {
            // The server ignores some of these, so that a `filter` sent this way matches everything.
            return Err(Unreadable(
                "has a document sequence that its command does not take",
            ));
        }
        if command.verb.class == Class::Explain {
            command.explained()
        } else {
            Ok(command)
        }
    }

    /// The bytes of its body and of its sequences.
    #[inline]
    pub fn size(&self) -> usize {
        let sequences = self.sequences.iter().flatten();
        sequences.fold(self.envelope.bytes().len(), |size, sequence| {
            size + sequence.documents.len()
        })
    }

    /// Whether it is part of a transaction.
    pub fn is_in_transaction(&self) -> bool {
        self.fields.has(Field::Autocommit)
    }

    #[inline]
    fn of(body: Document<'a>, sequences: Sequences<'a>) -> Reading<Self> {
        let mut elements = body.elements();
        let subject = elements.next().ok_or(Unreadable("is empty"))??;
        let mut verb =
            known(subject.key).ok_or(Unreadable("is a command that the gateway does not know"))?;
        let fields = Fields::read(elements, verb.class.filter_key(), verb.class.update_key())?;
        if verb.class == Class::Aggregate && fields.is_true(Field::Explain) {
            verb = Verb {
                name: "explain",
                class: Class::Upkeep,
            };
        }
        // Shells ask for these on connecting. The other logs hold values of queries.
        if verb.name == "getLog" && subject.string() == Some(b"startupWarnings") {
            verb.class = Class::Upkeep;
        }
        Ok(Self {
            verb,
            subject,
            body,
            db: b"admin",
            fields,
            envelope: body,
            is_answered: true,
            sequences,
        })
    }

    /// An `explain` runs its command, unless it is told only to plan.
    fn explained(self) -> Reading<Self> {
        let named = self.subject.document().and_then(Document::first);
        let is_script = named
            .and_then(|name| known(name.key))
            .is_some_and(|verb| verb.class == Class::MapReduce);
        if self.fields.get(Field::Verbosity).and_then(Element::string) == Some(b"queryPlanner")
            && !is_script
        {
            return Ok(self);
        }
        let body = self
            .subject
            .document()
            .ok_or(Unreadable("explains no command"))?;
        let mut inner = Self::of(body, Sequences::default())?;
        if !inner.verb.class.needs_pattern() {
            return Ok(self);
        }
        inner.fields.has_javascript |= self.fields.has_javascript;
        Ok(Self {
            db: self.db,
            envelope: self.body,
            is_answered: self.is_answered,
            ..inner
        })
    }

    fn takes(&self, sequence: &Sequence<'_>) -> bool {
        let field = match (self.verb.class, sequence.name) {
            (Class::Insert, b"documents") => Field::Documents,
            (Class::Update, b"updates") => Field::Updates,
            (Class::Delete, b"deletes") => Field::Deletes,
            (Class::BulkWrite, b"ops") => Field::Ops,
            (Class::BulkWrite, b"nsInfo") => Field::NsInfo,
            _ => return false,
        };
        !self.fields.has(field)
            && self
                .sequences
                .iter()
                .flatten()
                .filter(|other| other.name == sequence.name)
                .count()
                == 1
    }

    /// The documents of a batch, whether they are in the body or in a sequence.
    pub fn batch(
        &self,
        field: Field,
        name: &str,
    ) -> impl Iterator<Item = Reading<Document<'a>>> + use<'a> {
        let sequence = self
            .sequences
            .iter()
            .flatten()
            .find(|sequence| sequence.name == name.as_bytes());
        let mut rest = sequence.map_or(&[][..], |sequence| sequence.documents);
        let in_sequence = std::iter::from_fn(move || {
            let bytes = Some(std::mem::take(&mut rest)).filter(|bytes| !bytes.is_empty())?;
            Some(Document::split(bytes).map(|(document, after)| {
                rest = after;
                document
            }))
        });
        let in_body = self
            .fields
            .get(field)
            .and_then(Element::nested)
            .unwrap_or(Document::EMPTY)
            .elements();
        in_sequence.chain(in_body.map(|element| {
            element?
                .nested()
                .ok_or(Unreadable("has a batch of other things than documents"))
        }))
    }
}
