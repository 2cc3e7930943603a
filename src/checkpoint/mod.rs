//! Checkpoints, and the protocol by which a Kafka commit completes one. `docs/commit.md` has the argument.

mod catalog;
mod coordinator;
mod driver;
mod history;
mod inventory;
mod lineage;
mod log;
mod manifest;
mod messages;
pub mod recovery;
mod savepoint;
#[cfg(test)]
mod simulation;
mod store;
mod transfer;

pub use catalog::{Catalog, Consent, Reconciled, StateEntry, StateSpec};
pub use coordinator::Kind;
pub use driver::{Command, Driver, Parts};
pub use history::{History, HistoryView};
pub use log::{CommitLog, LogRecord, LogState};
pub use manifest::{Content, JobIdentity, Manifest, OperatorState};
pub use messages::{Acknowledgement, Barrier, Report, Tasks};
pub use savepoint::{Reservation, Savepoint, SavepointId};
pub use store::Store;
pub use transfer::fetch_state;

/// Names a step of the protocol in the debug log. The fault suite kills the process at each.
fn step(name: &'static str) {
    tracing::debug!(step = name);
}
