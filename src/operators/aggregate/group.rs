//! `GROUP BY` without a window. Readers see nothing until a commit, so each changed key is emitted
//! once, at the barrier.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::buffer::BooleanBuffer;
use arrow::compute::interleave;
use arrow::compute::kernels::cmp::distinct;

use super::Aggregation;
use super::values::{Stored, Values};
use crate::checkpoint::StateEntry;
use crate::data::{Change, ColumnView, Fault, Rows, batch_of};
use crate::error::{Error, Result};
use crate::runtime::{Context, Operator};
use crate::state::{Cache, KeyedState};

pub struct GroupAggregate {
    stored: Stored,
    cache: Cache<Values>,
    cache_bytes: usize,
    /// The results that the dirty slots had before, in runs that follow [`Cache::dirty`].
    before: Vec<(usize, Vec<ArrayRef>)>,
    before_bytes: usize,
    /// Whether anything downstream needs the old row of an update.
    retracts: bool,
}

impl GroupAggregate {
    pub fn new(
        aggregation: Arc<Aggregation>,
        retracts: bool,
        entry: &StateEntry,
        state: &KeyedState,
        cache_bytes: usize,
    ) -> Result<Self> {
        let stored = Stored::new(aggregation, entry);
        let cache = Cache::new(stored.space(0), stored.empty(), !state.namespaces(entry.id)?.is_empty());
        Ok(Self { stored, cache, cache_bytes, before: Vec::new(), before_bytes: 0, retracts })
    }

    /// How these groups differ from what was last emitted for them.
    fn changes(&mut self, run: std::ops::Range<usize>, before: &[ArrayRef]) -> Result<Rows, Fault> {
        const OLD: usize = 0;
        const NEW: usize = 1;
        let slots = self.cache.dirty()[run].to_vec();
        let after = self.cache.values.finish(&slots)?;
        let mut differs = BooleanBuffer::new_unset(slots.len());
        for (old, new) in before.iter().zip(&after) {
            differs = &differs | distinct(old, new)?.values();
        }
        let (mut changes, mut picks) = (Vec::new(), Vec::new());
        for (row, &slot) in slots.iter().enumerate() {
            let exists = self.cache.values.exists(slot);
            let emitted: &[_] =
                match (std::mem::replace(&mut self.cache.values.published[slot as usize], exists), exists) {
                    (false, true) => &[(Change::Insert, NEW)],
                    (true, false) => &[(Change::Delete, OLD)],
                    (true, true) if differs.value(row) && self.retracts => {
                        &[(Change::UpdateBefore, OLD), (Change::UpdateAfter, NEW)]
                    }
                    (true, true) if differs.value(row) => &[(Change::UpdateAfter, NEW)],
                    _ => &[],
                };
            changes.extend(emitted.iter().map(|(change, _)| *change));
            picks.extend(emitted.iter().map(|(_, side)| (*side, row)));
        }
        let mut columns =
            self.stored.aggregation.decode_keys(picks.iter().map(|(_, row)| self.cache.keys.key(slots[*row])))?;
        for (old, new) in before.iter().zip(&after) {
            columns.push(interleave(&[old, new], &picks)?);
        }
        Ok(Rows { batch: batch_of(columns, picks.len())?, changes: Some(changes), origins: None })
    }
}

impl Operator for GroupAggregate {
    fn process(&mut self, _: usize, rows: Rows, cx: &mut Context) -> Result<()> {
        let keys = ColumnView::of(rows.batch.column(0));
        let slots = self.cache.slots((0..rows.len()).map(|row| keys.bytes(row)), cx.state)?;
        let clean = self.cache.dirty().len();
        self.cache.mark_dirty(&slots);
        if let newly_dirty @ [_, ..] = &self.cache.dirty()[clean..] {
            let results = self.cache.values.finish(newly_dirty).map_err(Error::data)?;
            self.before_bytes += results.iter().map(|column| column.get_array_memory_size()).sum::<usize>();
            self.before.push((newly_dirty.len(), results));
        }
        self.cache.values.merge(&slots, &rows.batch.columns()[1..]);
        if self.cache.memory_bytes() + self.before_bytes > self.cache_bytes {
            self.checkpoint(cx)?;
            self.cache.evict(self.stored.empty());
            cx.note_cache_full();
        }
        Ok(())
    }

    fn checkpoint(&mut self, cx: &mut Context) -> Result<()> {
        if self.before.is_empty() {
            return Ok(());
        }
        let mut start = 0;
        for (len, before) in std::mem::take(&mut self.before) {
            cx.emit(self.changes(start..start + len, &before).map_err(Error::data)?);
            start += len;
        }
        self.before_bytes = 0;
        cx.state.write(cx.checkpoint, |delta, state| self.cache.write(delta, state))
    }
}
