//! The operators between sources and sinks.

pub mod aggregate;
mod calc;

pub use calc::Calc;
