//! Keeps drivers behind the gateway, by rewriting the addresses in each `hello`.

use crate::bson::{Document, Element, Writer};
use crate::reply::is_ok;
use crate::wire::{self, HEADER, Header, Payload};

const LISTS: [&[u8]; 3] = [b"hosts", b"passives", b"arbiters"];

/// The gateway's addresses, as one connection to one member sees them.
pub trait Topology {
    /// Told what the member has said of its set, before any address is asked for.
    fn learn(&self, members: &Members);

    /// Where applications reach a member, which is live from now on. `None` hides the member.
    fn public_address(&self, member: &str) -> Option<String>;
}

/// What a `hello` says of a replica set. Empty for mongos and for a lone server.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Members {
    /// The set's name for the one that answered, which need not be the address that was dialled.
    pub me: Option<String>,
    pub all: Vec<String>,
}

impl Members {
    fn of(hello: Document<'_>) -> Self {
        let lists = hello.iter().filter(|field| LISTS.contains(&field.key));
        Self {
            me: hello.text("me").map(str::to_owned),
            all: lists.flat_map(addresses).map(str::to_owned).collect(),
        }
    }
}

/// The reply with the gateway's addresses in it, or `None` if it has no addresses.
pub(crate) fn rewrite(hello: Document<'_>, topology: &dyn Topology) -> Option<Vec<u8>> {
    let members = Some(Members::of(hello)).filter(|members| *members != Members::default())?;
    topology.learn(&members);
    Some(Writer::build(|body| {
        for field in hello.iter() {
            let mut public = addresses(field).filter_map(|member| topology.public_address(member));
            match field.key {
                b"me" | b"primary" => {
                    _ = public.next().map(|address| body.text(field.key, address))
                }
                key if LISTS.contains(&key) => {
                    _ = body.array(key, public, |list, key, address| {
                        _ = list.text(key, address)
                    })
                }
                _ => _ = body.copy(field),
            }
        }
    }))
}

/// The one string that a field is, or those in its list.
fn addresses(field: Element<'_>) -> impl Iterator<Item = &str> {
    let items = field
        .array()
        .into_iter()
        .flat_map(Document::iter)
        .chain([field]);
    items.filter_map(|item| str::from_utf8(item.string()?).ok())
}

/// What the gateway asks each server when it starts, on a connection of its own.
#[derive(Debug)]
pub struct Survey {
    pub members: Members,
    /// Whether the server answers callers that have not logged in.
    pub is_open: bool,
}

impl Survey {
    /// Both questions, to be sent at once.
    pub fn request() -> Vec<u8> {
        let hello = Writer::build(|body| {
            _ = body
                .int("hello", 1)
                .text("apiVersion", "1")
                .text("$db", "admin")
        });
        let databases = Writer::build(|body| {
            body.int("listDatabases", 1)
                .bool("nameOnly", true)
                .text("apiVersion", "1")
                .text("$db", "admin");
        });
        [wire::request(&hello), wire::request(&databases)].concat()
    }

    /// `None` until both replies are in `bytes`.
    pub fn read(mut bytes: &[u8]) -> Option<Self> {
        let mut next = || {
            let header = Header::read(bytes).ok()??;
            Payload {
                opcode: header.opcode,
                bytes: &bytes.split_off(..header.length)?[HEADER..],
            }
            .reply_body()
        };
        Some(Self {
            members: Members::of(next()?),
            is_open: is_ok(next()?),
        })
    }
}
