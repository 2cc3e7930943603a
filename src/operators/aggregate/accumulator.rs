//! The running values of one aggregate call for many groups, each known by its slot.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::datatypes::{Decimal128Type, Decimal256Type, Float64Type, Int64Type};

use super::extreme::Extreme;
use super::sum::Sum;
use super::{Call, Function};
use crate::data::{ColumnView, Fault, Layout, Rows, decimal};
use crate::state::key::damaged;

pub trait Accumulator {
    /// Adds empty values, or drops the last, until there are `len`.
    fn resize(&mut self, len: usize);

    /// Takes in row `i` of `argument` at `slots[i]`, or takes it out again if the row retracts.
    fn update(&mut self, slots: &[u32], argument: &ColumnView, rows: &Rows);

    /// Appends the columns that [`Self::merge`] reads.
    fn export(&self, slots: &[u32], out: &mut Vec<ArrayRef>) -> Result<(), Fault>;

    /// Takes its exported columns off the front of `partials`, and takes in row `i` at `slots[i]`.
    fn merge(&mut self, slots: &[u32], partials: &mut &[ArrayRef]);

    fn finish(&self, slots: &[u32]) -> Result<ArrayRef, Fault>;

    /// Whether it holds no row.
    fn is_empty(&self, slot: u32) -> bool;

    /// The stored form, which is part of the state format.
    fn encode(&self, slot: u32, out: &mut Vec<u8>);

    fn decode(&mut self, slot: u32, stored: &[u8]) -> Result<(), Fault>;

    fn memory_bytes(&self) -> usize;
}

pub fn accumulator(call: &Call) -> Box<dyn Accumulator> {
    match (call.function, call.argument.layout()) {
        (Function::Count, _) => Box::new(Count::default()),
        (Function::Sum | Function::Avg, Layout::Float) => Box::new(Sum::<Float64Type>::new(call)),
        (Function::Sum | Function::Avg, Layout::Decimal) => Box::new(Sum::<Decimal256Type>::new(call)),
        (Function::Sum | Function::Avg, _) => Box::new(Sum::<Decimal128Type>::new(call)),
        (_, Layout::Bool) => Box::new(Extreme::<bool>::new(call)),
        (_, Layout::Float) => Box::new(Extreme::<f64>::new(call)),
        (_, Layout::Decimal) => Box::new(Extreme::<i128>::new(call)),
        (_, Layout::Bytes) => Box::new(Extreme::<Box<[u8]>>::new(call)),
        _ => Box::new(Extreme::<i64>::new(call)),
    }
}

/// The next exported column.
pub(super) fn next<'a>(partials: &mut &'a [ArrayRef]) -> &'a ArrayRef {
    let (first, rest) = partials.split_at(1);
    *partials = rest;
    &first[0]
}

pub(super) fn decode_int<T: TryFrom<i128>>(stored: &[u8]) -> Result<T, Fault> {
    decimal::from_bytes(stored).and_then(|value| value.try_into().ok()).ok_or_else(damaged)
}

/// Counts the values that are not NULL.
#[derive(Default)]
pub(super) struct Count(pub Vec<i64>);

impl Accumulator for Count {
    fn resize(&mut self, len: usize) {
        self.0.resize(len, 0);
    }

    fn update(&mut self, slots: &[u32], argument: &ColumnView, rows: &Rows) {
        for (row, &slot) in slots.iter().enumerate().filter(|(row, _)| !argument.is_null(*row)) {
            self.0[slot as usize] += if rows.retracts(row) { -1 } else { 1 };
        }
    }

    fn export(&self, slots: &[u32], out: &mut Vec<ArrayRef>) -> Result<(), Fault> {
        self.finish(slots).map(|counts| out.push(counts))
    }

    fn merge(&mut self, slots: &[u32], partials: &mut &[ArrayRef]) {
        for (&slot, count) in slots.iter().zip(next(partials).as_primitive::<Int64Type>().values()) {
            self.0[slot as usize] += count;
        }
    }

    fn finish(&self, slots: &[u32]) -> Result<ArrayRef, Fault> {
        Ok(Arc::new(Int64Array::from_iter_values(slots.iter().map(|&slot| self.0[slot as usize]))))
    }

    fn is_empty(&self, slot: u32) -> bool {
        self.0[slot as usize] == 0
    }

    fn encode(&self, slot: u32, out: &mut Vec<u8>) {
        decimal::with_shortest_bytes(self.0[slot as usize].into(), |bytes| out.extend_from_slice(bytes));
    }

    fn decode(&mut self, slot: u32, stored: &[u8]) -> Result<(), Fault> {
        decode_int(stored).map(|count| self.0[slot as usize] = count)
    }

    fn memory_bytes(&self) -> usize {
        self.0.capacity() * size_of::<i64>()
    }
}
