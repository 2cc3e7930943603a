//! The shard's store, and each worker's view of it.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::RwLock;

use super::backend::Backend;
use super::heap::Heap;
use super::rocks::Rocks;
use super::{Base, Delta, DeltaWriter, KeyGroups, Snapshot, Space, StateDir, StateId, delta};
use crate::error::{Error, Result};
use crate::metrics::StateMetrics;
use crate::settings::BackendKind;

pub struct StateStore {
    backend: Box<dyn Backend>,
    dir: Arc<StateDir>,
    /// Shared while a delta is applied and exclusive for a base, which so knows exactly what it holds.
    applying: RwLock<()>,
    last_sequence: AtomicU64,
    newest_checkpoint: AtomicU64,
}

impl StateStore {
    /// The blobs of `snapshot` must be in `dir`.
    pub fn open(kind: BackendKind, dir: Arc<StateDir>, snapshot: &Snapshot, cache_bytes: usize) -> Result<Self> {
        let backend: Box<dyn Backend> = match kind {
            BackendKind::Rocksdb => Box::new(Rocks::open(&dir, snapshot, cache_bytes)?),
            BackendKind::Heap => Box::new(Heap::open(&dir, snapshot)?),
        };
        Ok(Self { backend, dir, applying: RwLock::new(()), last_sequence: 0.into(), newest_checkpoint: 0.into() })
    }

    /// Applies what `fill` writes, as a delta that belongs to `checkpoint`.
    pub fn write(&self, checkpoint: u64, fill: impl FnOnce(&mut DeltaWriter) -> Result<()>) -> Result<Option<Delta>> {
        let Some(written) = delta::write(&self.dir, self.backend.wants_edits(), fill)? else { return Ok(None) };
        let _applying = self.applying.read();
        self.backend.apply(&written.spare, written.edits)?;
        self.newest_checkpoint.fetch_max(checkpoint, Ordering::Relaxed);
        let sequence = self.last_sequence.fetch_add(1, Ordering::Relaxed) + 1;
        Ok(Some(Delta { blob: written.blob, checkpoint, sequence }))
    }

    pub fn write_base(&self) -> Result<Base> {
        let exclusive = self.applying.write();
        let last_sequence = self.last_sequence.load(Ordering::Relaxed);
        let first_checkpoint = self.newest_checkpoint.load(Ordering::Relaxed);
        let finish = self.backend.snapshot(&self.dir)?;
        drop(exclusive);
        Ok(Base { snapshot: finish()?, last_sequence, first_checkpoint })
    }

    /// Visits the space, key and value of entries in order, until told to stop.
    pub fn scan(
        &self,
        range: Range<Vec<u8>>,
        mut visit: impl FnMut(Space, &[u8], &[u8]) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        self.backend.scan(range, &mut |stored, value| {
            let (space, key) = Space::split(stored).map_err(Error::state)?;
            visit(space, key, value)
        })
    }
}

/// One worker's share of the store: its key groups, and the deltas that it has yet to report.
pub struct KeyedState {
    store: Arc<StateStore>,
    groups: KeyGroups,
    owned: Range<u16>,
    unreported: Vec<Delta>,
    metrics: StateMetrics,
}

impl KeyedState {
    pub fn new(store: Arc<StateStore>, groups: KeyGroups, worker: usize, metrics: StateMetrics) -> Self {
        Self { store, groups, owned: groups.owned_by(worker), unreported: Vec::new(), metrics }
    }

    pub fn groups(&self) -> KeyGroups {
        self.groups
    }

    pub fn store(&self) -> &StateStore {
        &self.store
    }

    /// The stored keys that this worker owns in a space.
    pub fn range(&self, space: Space) -> Range<Vec<u8>> {
        space.range(&self.owned)
    }

    pub fn stored_key(&self, space: Space, key: &[u8]) -> Vec<u8> {
        [&space.prefix(self.groups.group_of(key)), key].concat()
    }

    pub(super) fn get_sorted(&self, keys: &[Vec<u8>], mut found: impl FnMut(usize, &[u8]) -> Result<()>) -> Result<()> {
        self.store.backend.get_sorted(keys, &mut found)
    }

    pub(super) fn count_lookups(&self, all: usize, missed: usize) {
        self.metrics.cache_hits.inc_by((all - missed) as u64);
        self.metrics.cache_misses.inc_by(missed as u64);
    }

    /// The namespaces in which the store has keys of a state, whichever worker owns them.
    pub fn namespaces(&self, state: StateId) -> Result<Vec<i64>> {
        let mut found = Vec::new();
        let mut rest = Space::whole(state);
        loop {
            let mut first = None;
            self.store.scan(rest.clone(), |space, _, _| {
                first = Some(space);
                Ok(ControlFlow::Break(()))
            })?;
            let Some(space) = first else { return Ok(found) };
            found.push(space.namespace);
            rest.start = space.prefix(u16::MAX).into();
        }
    }

    /// Writes a delta that belongs to `checkpoint`.
    pub fn write(&mut self, checkpoint: u64, fill: impl FnOnce(&mut DeltaWriter, &Self) -> Result<()>) -> Result<()> {
        let delta = self.store.write(checkpoint, |delta| fill(delta, self))?;
        self.unreported.extend(delta);
        Ok(())
    }

    /// The deltas up to a checkpoint's barrier.
    pub fn take_deltas(&mut self, checkpoint: u64) -> Vec<Delta> {
        self.unreported.extract_if(.., |delta| delta.checkpoint <= checkpoint).collect()
    }
}
