//! `GROUP BY` in tumbling windows. Each window is a namespace of the state, named by its end, so
//! one that opens and fires between two barriers never reaches the store.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use arrow::array::Int64Array;

use super::Aggregation;
use super::values::{Stored, Values};
use crate::checkpoint::StateEntry;
use crate::data::{ColumnView, Fault, Rows, batch_of, isolate_faults};
use crate::error::{Error, Result};
use crate::runtime::{Cause, Context, Operator};
use crate::state::{Cache, KeyedState};

const BATCH_ROWS: usize = 4096;
/// Firing yields after about this many rows, so that a huge window cannot hold up a barrier.
const ROWS_AT_ONCE: usize = 1 << 17;

pub struct WindowAggregate {
    stored: Stored,
    /// Every open window, by its end. One that is only in the store has an empty cache.
    windows: BTreeMap<i64, Cache<Values>>,
    cached_bytes: usize,
    cache_bytes: usize,
    watermark: i64,
    /// The end of the window that is being fired from the store, and its keys that are left.
    firing: Option<(i64, Range<Vec<u8>>)>,
    /// What the next delta deletes.
    fired: Vec<Range<Vec<u8>>>,
}

impl WindowAggregate {
    pub fn new(
        aggregation: Arc<Aggregation>,
        entry: &StateEntry,
        state: &KeyedState,
        cache_bytes: usize,
    ) -> Result<Self> {
        let stored = Stored::new(aggregation, entry);
        let open = |end| (end, Cache::new(stored.space(end), stored.empty(), true));
        let windows = state.namespaces(entry.id)?.into_iter().map(open).collect();
        Ok(Self { stored, windows, cached_bytes: 0, cache_bytes, watermark: i64::MIN, firing: None, fired: Vec::new() })
    }

    /// Fires the next window that is due, or a part of it. Gives the number of rows, or `None` if none is due.
    fn fire_next(&mut self, cx: &mut Context) -> Result<Option<usize>> {
        if let Some((end, rest)) = self.firing.take() {
            return self.fire_stored(end, rest, cx).map(Some);
        }
        let Some(first) = self.windows.first_entry().filter(|first| first.key() - 1 <= self.watermark) else {
            return Ok(None);
        };
        let (end, mut window) = first.remove_entry();
        self.cached_bytes = self.cached_bytes.saturating_sub(window.memory_bytes());
        let range = cx.state.range(self.stored.space(end));
        if !window.is_complete() || window.keys.len() > 2 * ROWS_AT_ONCE {
            if !window.dirty().is_empty() {
                cx.state.write(cx.checkpoint, |delta, state| window.write(delta, state))?;
            }
            return self.fire_stored(end, range, cx).map(Some);
        }
        self.emit(end, &window, cx)?;
        self.fired.extend(window.is_stored().then_some(range));
        Ok(Some(window.keys.len()))
    }

    fn fire_stored(&mut self, end: i64, range: Range<Vec<u8>>, cx: &mut Context) -> Result<usize> {
        let mut part = Cache::new(self.stored.space(end), self.stored.empty(), false);
        let mut stopped_at = None;
        cx.state.store().scan(range.clone(), |space, key, value| {
            if part.keys.len() == ROWS_AT_ONCE || (part.keys.len() > 0 && part.memory_bytes() > self.cache_bytes / 4) {
                stopped_at = Some(cx.state.stored_key(space, key));
                return Ok(ControlFlow::Break(()));
            }
            part.load(key, value).map(ControlFlow::Continue)
        })?;
        self.emit(end, &part, cx)?;
        if part.keys.len() > 0 {
            self.fired.push(range.start..stopped_at.clone().unwrap_or_else(|| range.end.clone()));
        }
        self.firing = stopped_at.map(|next| (end, next..range.end));
        Ok(part.keys.len())
    }

    fn emit(&self, end: i64, window: &Cache<Values>, cx: &mut Context) -> Result<()> {
        let keys_and_end = |slots: &[u32]| {
            let mut columns = self.stored.aggregation.decode_keys(slots.iter().map(|&slot| window.keys.key(slot)))?;
            columns.push(Arc::new(Int64Array::from_value(end, slots.len())));
            Ok::<_, Fault>(columns)
        };
        let results = |slots: &[u32]| {
            let columns = [keys_and_end(slots)?, window.values.finish(slots)?].concat();
            Ok::<_, Fault>(Rows::inserts(batch_of(columns, slots.len())?))
        };
        for slots in (0..window.keys.len() as u32).collect::<Vec<_>>().chunks(BATCH_ROWS) {
            if let Ok(rows) = results(slots) {
                cx.emit(rows);
                continue;
            }
            let groups = Rows::inserts(batch_of(keys_and_end(slots).map_err(Error::state)?, slots.len())?);
            let mut good = slots.to_vec();
            for (row, fault) in
                isolate_faults(0..slots.len(), &mut |part| results(&slots[part]).map(drop)).into_iter().rev()
            {
                cx.reject(&groups, row, Cause::Unevaluable, fault)?;
                good.remove(row);
            }
            cx.emit(results(&good).map_err(Error::data)?);
        }
        Ok(())
    }
}

impl Operator for WindowAggregate {
    fn process(&mut self, _: usize, rows: Rows, cx: &mut Context) -> Result<()> {
        let ends = ColumnView::of(rows.batch.column(1));
        let mut start = 0;
        while start < rows.len() {
            let end = ends.int(start);
            if end - 1 <= self.watermark {
                return Err(Error::internal("rows passed the combiner for a window that has closed"));
            }
            let run = rows.batch.slice(start, (start..rows.len()).take_while(|&row| ends.int(row) == end).count());
            start += run.num_rows();
            let open = || Cache::new(self.stored.space(end), self.stored.empty(), false);
            let window = self.windows.entry(end).or_insert_with(open);
            self.cached_bytes = self.cached_bytes.saturating_sub(window.memory_bytes());
            let keys = ColumnView::of(run.column(0));
            let slots = window.slots((0..run.num_rows()).map(|row| keys.bytes(row)), cx.state)?;
            window.mark_dirty(&slots);
            window.values.merge(&slots, &run.columns()[2..]);
            self.cached_bytes += window.memory_bytes();
        }
        if self.cached_bytes > self.cache_bytes {
            self.checkpoint(cx)?;
            self.windows.values_mut().for_each(|window| window.evict(self.stored.empty()));
            self.cached_bytes = 0;
            cx.note_cache_full();
        }
        Ok(())
    }

    fn advance(&mut self, watermark: i64, cx: &mut Context) -> Result<()> {
        self.watermark = watermark;
        self.resume(cx).map(drop)
    }

    /// The watermark passes only once the windows that it closes are out.
    fn resume(&mut self, cx: &mut Context) -> Result<bool> {
        let mut rows = 0;
        while let Some(fired) = self.fire_next(cx)? {
            // An empty window counts too, or a million of them would not yield.
            rows += fired + 16;
            if rows >= ROWS_AT_ONCE {
                return Ok(true);
            }
        }
        cx.emit_watermark(self.watermark);
        Ok(rows > 0)
    }

    fn checkpoint(&mut self, cx: &mut Context) -> Result<()> {
        if self.fired.is_empty() && self.windows.values().all(|window| window.dirty().is_empty()) {
            return Ok(());
        }
        cx.state.write(cx.checkpoint, |delta, state| {
            self.fired.drain(..).try_for_each(|range| delta.delete_range(range))?;
            self.windows.values_mut().try_for_each(|window| window.write(delta, state))
        })?;
        self.cached_bytes = self.windows.values().filter(|window| window.keys.len() > 0).map(Cache::memory_bytes).sum();
        Ok(())
    }
}
