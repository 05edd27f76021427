//! The native protocol of Cassandra and ScyllaDB, from bytes to the policy's model and back.
//!
//! A [`Cluster`] is shared by all threads, each of which has a [`Worker`] for it. Each connection
//! is a [`CqlSession`]. [`Cql`] reads and writes the `cql:` patterns of a map.

mod cluster;
mod denial;
mod describe;
mod handshake;
mod notation;
mod plan;
mod probe;
mod reply;
mod request;
mod session;
mod statement;
mod syntax;
mod topology;
mod wire;

pub use cluster::{Cluster, Worker};
pub use notation::Cql;
pub use session::CqlSession;
pub use topology::{Doors, Topology};
