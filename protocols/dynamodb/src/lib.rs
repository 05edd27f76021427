//! The DynamoDB wire protocol: HTTP requests to the model, and replies to their cost.
//!
//! A [`Session`] per connection judges each request, through its thread's [`Reader`], and meters
//! the reply. The HTTP server and client are the caller's.

mod denial;
mod describe;
mod error;
mod json;
mod notation;
mod operation;
mod plan;
mod prices;
mod reading;
mod reply;
mod schema;
mod session;
pub mod signing;
mod size;
mod syntax;
mod table;
#[cfg(test)]
mod testing;
pub mod topology;
mod upstream;
pub mod wire;

pub use denial::Refusal;
pub use error::Error;
pub use notation::DynamoDb;
pub use operation::Service;
pub use prices::Prices;
pub use reading::Reader;
pub use session::{Forward, Session};
pub use table::Home;
pub use upstream::Upstream;
