//! What the coordinator and the workers say to each other.

use futures::future::BoxFuture;

use super::OperatorState;
use crate::error::{Error, Result};
use crate::state::{Base, Delta};

/// Output from before a barrier belongs to its checkpoint, and output after it to a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Barrier {
    pub checkpoint: u64,
    /// Sources stop at this barrier, until they are told to resume.
    pub pause: bool,
}

/// A barrier has passed every operator of a worker, whose output up to it is with the writer.
#[derive(Debug)]
pub struct Acknowledgement {
    pub checkpoint: u64,
    pub worker: usize,
    pub deltas: Vec<Delta>,
    pub operator_state: OperatorState,
    pub wrote_output: bool,
    /// All input had ended, and every window had fired.
    pub ended: bool,
}

#[derive(Debug)]
pub enum Report {
    Acknowledged(Acknowledgement),
    /// Changed state no longer fits the cache, so a checkpoint is due.
    CacheFull,
    /// This worker has nothing more to do.
    Ended,
    Failed(Error),
}

/// The running job, as its coordinator sees it.
pub trait Tasks: Send + Sync {
    fn trigger(&self, barrier: Barrier);
    /// Ends all input where it stands, so that every window fires.
    fn drain(&self);
    fn write_base(&self) -> BoxFuture<'static, Result<Base>>;
}
