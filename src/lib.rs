//! Semel runs a Flink SQL script from Kafka to Kafka, exactly once.
//!
//! The modules are layered: each imports only from those listed after it in `docs/architecture.md`.

mod checkpoint;
pub mod cli;
mod data;
mod error;
mod expr;
mod format;
mod graph;
mod job;
mod kafka;
mod metrics;
mod operators;
mod runtime;
mod server;
mod settings;
mod sql;
mod state;

pub use error::{Error, ErrorKind, Result};
