//! The base and the deltas since, which together are the job's keyed state.

use crate::state::{Base, Blob, Delta, Snapshot};

/// A restore applies each delta by itself, so their number is bounded as well as their size.
const MOST_DELTAS: usize = if cfg!(test) { 4 } else { 64 };
const FEWEST_DELTA_BYTES: u64 = 64 << 20;

pub struct Lineage {
    base: Snapshot,
    /// In the order in which they were reported, which is their order for any one key.
    deltas: Vec<Delta>,
    /// A newer base, once its files are durable.
    next: Option<Base>,
}

impl Lineage {
    pub fn new(restored: Snapshot) -> Self {
        let deltas = restored.deltas.into_iter().map(|blob| Delta { blob, checkpoint: 0, sequence: 0 }).collect();
        Self { base: Snapshot { base: restored.base, deltas: Vec::new() }, deltas, next: None }
    }

    /// Deltas of a checkpoint that fails stay here, so the next one carries them.
    pub fn add(&mut self, deltas: Vec<Delta>) {
        self.deltas.extend(deltas);
    }

    pub fn wants_base(&self) -> bool {
        let delta_bytes: u64 = self.deltas.iter().map(|delta| delta.blob.bytes).sum();
        self.next.is_none()
            && (self.deltas.len() >= MOST_DELTAS || delta_bytes > FEWEST_DELTA_BYTES.max(self.base.bytes() / 2))
    }

    pub fn offer(&mut self, base: Base) {
        self.next = Some(base);
    }

    /// The state at a barrier that every worker has acknowledged. Barriers are asked for in order.
    pub fn at(&mut self, checkpoint: u64) -> Snapshot {
        if let Some(next) = self.next.take_if(|next| next.first_checkpoint <= checkpoint) {
            self.deltas.retain(|delta| delta.sequence > next.last_sequence);
            self.base = next.snapshot;
        }
        let mut snapshot = self.base.clone();
        snapshot
            .deltas
            .extend(self.deltas.iter().filter(|delta| delta.checkpoint <= checkpoint).map(|delta| delta.blob.clone()));
        snapshot
    }

    /// Every blob that a later checkpoint may name.
    pub fn blobs(&self) -> impl Iterator<Item = &Blob> {
        let next = self.next.iter().flat_map(|next| next.snapshot.blobs());
        self.base.blobs().chain(self.deltas.iter().map(|delta| &delta.blob)).chain(next)
    }
}
