//! The DynamoDB wire protocol: HTTP requests to the model, and replies to their cost.
//!
//! A [`DynamodbSession`] per connection frames and judges each request, and meters the reply.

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
mod topology;
mod upstream;
mod wire;

pub use notation::DynamoDb;
pub use operation::Service;
pub use prices::Prices;
pub use session::{DynamodbSession, Loss, Need, Surroundings, Worker};
pub use table::Home;
pub use upstream::Upstream;
