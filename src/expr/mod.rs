//! Scalar expressions with Flink's types and arithmetic, built as DataFusion physical expressions.

mod cast;
mod coerce;
mod date_pattern;
mod functions;
mod kernel;
mod projection;
mod scalar;

pub use cast::{Cast, cast};
pub use coerce::{assignable, common_type, convert};
pub use functions::{Function, nested::field_of};
pub use projection::Projection;
pub use scalar::{Scalar, abridged};
