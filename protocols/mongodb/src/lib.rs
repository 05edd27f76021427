//! MongoDB's wire protocol: bytes to the model and back.
//!
//! [`MongodbSession`] is the way in. It frames a request, describes it, asks the server for the
//! plan of a shape that is new, and passes the original bytes on or answers in their place.

mod bson;
mod command;
mod cursors;
mod denial;
mod describe;
mod notation;
mod plan;
mod probe;
mod reply;
mod session;
pub mod topology;
mod wire;

pub use notation::Mongodb;
pub use session::{Cluster, Features, MongodbSession, Worker};

/// Why a request cannot be read, as words that follow "the request".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Unreadable(pub &'static str);

pub(crate) type Reading<T = ()> = Result<T, Unreadable>;
