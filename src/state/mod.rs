//! Keyed state: a write-back cache in each worker, over one sorted store for the shard.
//!
//! A stored key is `state id | namespace | key group | key`. Workers own ranges of key groups in
//! the one store, so a change of parallelism moves no data.

mod backend;
mod cache;
mod delta;
mod files;
mod heap;
pub mod key;
mod key_table;
mod rocks;
mod store;
#[cfg(test)]
mod tests;

pub use cache::{Cache, Slots};
pub use delta::DeltaWriter;
pub use files::{Base, Blob, Delta, Snapshot, StateDir, checksum_of};
pub use key::{KeyGroups, Space, StateId};
pub use key_table::KeyTable;
pub use store::{KeyedState, StateStore};
