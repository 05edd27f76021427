//! The engine-neutral description of a request.
//!
//! Protocols state facts here, and rules read them. The hot form is [`Query`], which is written
//! into buffers that are used again. The form to reason about is [`Shape`], a tree that is built
//! only when a spelling is new.

mod facts;
mod mask;
mod predicate;
mod query;
mod shape;
mod spelling;
mod term;
mod value;

pub use facts::{Access, Facts, Flags, Route, Scanned};
pub use mask::{FieldNames, mask_path};
pub use predicate::Predicate;
pub use query::{Query, Request};
pub use shape::{Clause, Kind, Shape, Traits};
pub use term::{Hole, Operator, Term};
pub use value::{Type, Types, Value};
