//! What the state layer needs of a sorted store.

use std::ops::{ControlFlow, Range};
use std::path::Path;

use super::delta::Edit;
use super::{Snapshot, StateDir};
use crate::error::Result;

pub type Found<'a> = &'a mut dyn FnMut(usize, &[u8]) -> Result<()>;
pub type Visit<'a> = &'a mut dyn FnMut(&[u8], &[u8]) -> Result<ControlFlow<()>>;
pub type FinishSnapshot<'a> = Box<dyn FnOnce() -> Result<Snapshot> + 'a>;

pub trait Backend: Send + Sync {
    /// Calls `found` with the index and value of each key that exists. The keys are in order.
    fn get_sorted(&self, keys: &[Vec<u8>], found: Found) -> Result<()>;

    /// Visits entries in order, until told to stop.
    fn scan(&self, range: Range<Vec<u8>>, visit: Visit) -> Result<()>;

    /// Whether [`Self::apply`] wants a delta's edits as well as its file.
    fn wants_edits(&self) -> bool;

    fn apply(&self, file: &Path, edits: Vec<Edit>) -> Result<()>;

    /// Captures everything. Writers wait for this call, but not for the closure that it returns.
    fn snapshot<'a>(&'a self, dir: &'a StateDir) -> Result<FinishSnapshot<'a>>;
}
