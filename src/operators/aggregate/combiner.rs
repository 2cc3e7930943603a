//! Aggregates rows where they were read, so that only one partial result for each key is exchanged.
//! It holds nothing across a barrier, and so has no state.

use std::sync::Arc;

use super::Aggregation;
use super::accumulator::{Accumulator, accumulator};
use crate::data::temporal::describe_ms;
use crate::data::{ColumnBuilder, ColumnView, Fault, Layout, Rows, Type, batch_of};
use crate::error::{Error, Result};
use crate::runtime::{Cause, Context, END_OF_TIME, Operator};
use crate::state::{KeyTable, key};

/// Small enough to stay in the processor's cache.
const MOST_KEYS: usize = 8192;
const MOST_BYTES: usize = 2 << 20;

pub struct Combiner {
    aggregation: Arc<Aggregation>,
    key_layouts: Vec<Layout>,
    /// A key here ends with its window, if it has one.
    keys: KeyTable,
    /// The window's end for each slot.
    window_ends: Vec<i64>,
    accumulators: Vec<Box<dyn Accumulator>>,
    /// Windows are aligned to this remainder of their size.
    window_offset_ms: i64,
    watermark: i64,
}

impl Combiner {
    pub fn new(aggregation: Arc<Aggregation>, window_offset_ms: i64) -> Self {
        Self {
            key_layouts: aggregation.keys.iter().map(|key| key.ty.layout()).collect(),
            keys: KeyTable::default(),
            window_ends: Vec::new(),
            accumulators: aggregation.calls.iter().map(accumulator).collect(),
            aggregation,
            window_offset_ms,
            watermark: i64::MIN,
        }
    }

    /// Each row is judged by the watermark that it met, so batches do not change the verdict.
    fn without_late(&self, rows: Rows, cx: &mut Context) -> Result<Rows> {
        let ends = ColumnView::of(rows.batch.column(self.key_layouts.len()));
        let met =
            |row: usize| rows.origins.as_ref().map_or(i64::MIN, |origins| origins[row].watermark).max(self.watermark);
        let late: Vec<_> = (0..rows.len()).filter(|&row| ends.int(row) - 1 <= met(row)).collect();
        for &row in &late {
            let (end, watermark) = (describe_ms(ends.int(row)), describe_ms(met(row)));
            let reason = format_args!(
                "the record is late: its window ended at {end}, and the watermark had reached {watermark}"
            );
            cx.reject(&rows, row, Cause::Late, Fault::new(reason))?;
        }
        Ok(if late.is_empty() { rows.clone() } else { rows.without(late)? })
    }

    fn flush(&mut self, cx: &mut Context) -> Result<()> {
        if self.keys.len() > 0 {
            cx.emit(self.partials().map_err(Error::data)?);
            self.keys.clear();
            self.window_ends.clear();
            self.accumulators.iter_mut().for_each(|accumulator| accumulator.resize(0));
        }
        Ok(())
    }

    /// The rows of a window are together.
    fn partials(&self) -> Result<Rows, Fault> {
        let windowed = self.aggregation.window_ms.is_some();
        let mut slots: Vec<_> = (0..self.keys.len() as u32).collect();
        let mut keys = ColumnBuilder::with_capacity(&Type::Bytes, slots.len());
        let mut ends = ColumnBuilder::new(&Type::BigInt);
        if windowed {
            slots.sort_by_key(|&slot| self.window_ends[slot as usize]);
            slots.iter().for_each(|&slot| ends.push_int(self.window_ends[slot as usize]));
        }
        for key in slots.iter().map(|&slot| self.keys.key(slot)) {
            keys.push_bytes(&key[..key.len() - if windowed { size_of::<i64>() } else { 0 }])?;
        }
        let mut columns = vec![keys.finish()?];
        if windowed {
            columns.push(ends.finish()?);
        }
        self.accumulators.iter().try_for_each(|accumulator| accumulator.export(&slots, &mut columns))?;
        Ok(Rows::inserts(batch_of(columns, slots.len())?))
    }
}

impl Operator for Combiner {
    fn process(&mut self, _: usize, mut rows: Rows, cx: &mut Context) -> Result<()> {
        let windowed = self.aggregation.window_ms.is_some();
        if windowed {
            rows = self.without_late(rows, cx)?;
        }
        let columns = ColumnView::all(rows.batch.columns());
        let (key_columns, rest) = columns.split_at(self.key_layouts.len());
        let (ends, arguments) = rest.split_at(windowed.into());
        let mut encoded = Vec::new();
        let slot_of = |row| {
            encoded.clear();
            for (layout, column) in self.key_layouts.iter().zip(key_columns) {
                key::encode(&mut encoded, *layout, column, row);
            }
            let Some(end) = ends.first().map(|ends| ends.int(row)) else { return self.keys.slot(&encoded) };
            encoded.extend_from_slice(&end.to_le_bytes());
            let slot = self.keys.slot(&encoded);
            if slot as usize == self.window_ends.len() {
                self.window_ends.push(end);
            }
            slot
        };
        let slots: Vec<_> = (0..rows.len()).map(slot_of).collect();
        for (accumulator, argument) in self.accumulators.iter_mut().zip(arguments) {
            accumulator.resize(self.keys.len());
            accumulator.update(&slots, argument, &rows);
        }
        let bytes = self.keys.key_bytes()
            + self.accumulators.iter().map(|accumulator| accumulator.memory_bytes()).sum::<usize>();
        if self.keys.len() >= MOST_KEYS || bytes >= MOST_BYTES { self.flush(cx) } else { Ok(()) }
    }

    /// Passes on only a watermark that closes a window, because each one costs a flush.
    fn advance(&mut self, watermark: i64, cx: &mut Context) -> Result<()> {
        let previous = std::mem::replace(&mut self.watermark, watermark);
        let closed = |watermark: i64, size: i64| {
            (i128::from(watermark) + 1 - i128::from(self.window_offset_ms)).div_euclid(size.into())
        };
        if watermark == END_OF_TIME
            || self.aggregation.window_ms.is_some_and(|size| closed(watermark, size) > closed(previous, size))
        {
            self.flush(cx)?;
            cx.emit_watermark(watermark);
        }
        Ok(())
    }

    fn checkpoint(&mut self, cx: &mut Context) -> Result<()> {
        self.flush(cx)
    }
}
