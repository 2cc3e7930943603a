//! The `kafka` source. Its partitions are dealt out to the workers, and their offsets are operator state.

mod decode;
mod partition;
mod position;
mod progress;
mod reader;
mod shared;
mod table;

pub use position::Position;
pub use reader::KafkaSource;
pub use shared::SharedSource;
pub use table::{Column, EventTime, Metadata, OffsetSpec, SourceTable};
