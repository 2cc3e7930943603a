//! `SUM` and `AVG`. Totals are wider than their values, so only a result can overflow, and visibly.

use std::sync::Arc;

use arrow::array::{ArrayRef, ArrowNativeTypeOp, AsArray, PrimitiveArray};
use arrow::datatypes::{ArrowPrimitiveType, Decimal128Type, Decimal256Type, Float64Type, i256};

use super::accumulator::{Accumulator, Count, decode_int, next};
use super::{Call, Function};
use crate::data::{ColumnBuilder, ColumnView, Fault, Rows, decimal};
use crate::state::key::{read_fixed, read_sized, write_sized};

/// The Arrow type in which values of one layout are totalled.
pub(super) trait Total: ArrowPrimitiveType {
    fn widen(column: &ColumnView, row: usize) -> Self::Native;
    /// Pushes `total / divisor`.
    fn push(total: Self::Native, divisor: i64, call: &Call, out: &mut ColumnBuilder) -> Result<(), Fault>;
    fn encode(total: Self::Native, out: &mut Vec<u8>);
    fn decode(stored: &mut &[u8]) -> Result<Self::Native, Fault>;
}

impl Total for Decimal128Type {
    fn widen(column: &ColumnView, row: usize) -> i128 {
        column.int(row).into()
    }

    fn push(total: i128, divisor: i64, call: &Call, out: &mut ColumnBuilder) -> Result<(), Fault> {
        let value = if divisor == 1 { total } else { total / i128::from(divisor) };
        let overflow = |_| {
            Fault::new(format_args!(
                "{} is {value}, too large for {}: CAST its argument to a wider type",
                call.name, call.result
            ))
        };
        Ok(out.push_int(call.result.checked(i64::try_from(value).ok()).map_err(overflow)?))
    }

    fn encode(total: i128, out: &mut Vec<u8>) {
        decimal::with_shortest_bytes(total, |bytes| write_sized(out, bytes));
    }

    fn decode(stored: &mut &[u8]) -> Result<i128, Fault> {
        decode_int(read_sized(stored)?)
    }
}

impl Total for Decimal256Type {
    fn widen(column: &ColumnView, row: usize) -> i256 {
        column.decimal(row).into()
    }

    fn push(total: i256, divisor: i64, call: &Call, out: &mut ColumnBuilder) -> Result<(), Fault> {
        let [from, to] =
            [&call.argument, &call.result].map(|ty| ty.exact_digits().map_or(0, |(_, scale)| i32::from(scale)));
        let quotient = decimal::shift(total, to - from).map(|total| decimal::divide(total, divisor.into()));
        Ok(out.push_decimal(quotient.and_then(|value| decimal::fit(value, decimal::MAX_PRECISION))))
    }

    fn encode(total: i256, out: &mut Vec<u8>) {
        out.extend_from_slice(&total.to_be_bytes());
    }

    fn decode(stored: &mut &[u8]) -> Result<i256, Fault> {
        read_fixed(stored).map(i256::from_be_bytes)
    }
}

impl Total for Float64Type {
    fn widen(column: &ColumnView, row: usize) -> f64 {
        column.float(row)
    }

    fn push(total: f64, divisor: i64, call: &Call, out: &mut ColumnBuilder) -> Result<(), Fault> {
        Ok(out.push_float(call.result.rounded(total / divisor as f64)))
    }

    fn encode(total: f64, out: &mut Vec<u8>) {
        out.extend_from_slice(&total.to_be_bytes());
    }

    fn decode(stored: &mut &[u8]) -> Result<f64, Fault> {
        read_fixed(stored).map(f64::from_be_bytes)
    }
}

pub(super) struct Sum<T: Total> {
    call: Call,
    totals: Vec<T::Native>,
    counts: Count,
}

impl<T: Total> Sum<T> {
    pub fn new(call: &Call) -> Self {
        Self { call: call.clone(), totals: Vec::new(), counts: Count::default() }
    }
}

impl<T: Total> Accumulator for Sum<T> {
    fn resize(&mut self, len: usize) {
        self.totals.resize(len, T::Native::ZERO);
        self.counts.resize(len);
    }

    fn update(&mut self, slots: &[u32], argument: &ColumnView, rows: &Rows) {
        for (row, &slot) in slots.iter().enumerate().filter(|(row, _)| !argument.is_null(*row)) {
            let (total, value) = (&mut self.totals[slot as usize], T::widen(argument, row));
            *total = if rows.retracts(row) { total.sub_wrapping(value) } else { total.add_wrapping(value) };
        }
        self.counts.update(slots, argument, rows);
    }

    fn export(&self, slots: &[u32], out: &mut Vec<ArrayRef>) -> Result<(), Fault> {
        out.push(Arc::new(PrimitiveArray::<T>::from_iter_values(slots.iter().map(|&slot| self.totals[slot as usize]))));
        self.counts.export(slots, out)
    }

    fn merge(&mut self, slots: &[u32], partials: &mut &[ArrayRef]) {
        for (&slot, partial) in slots.iter().zip(next(partials).as_primitive::<T>().values()) {
            self.totals[slot as usize] = self.totals[slot as usize].add_wrapping(*partial);
        }
        self.counts.merge(slots, partials);
    }

    fn finish(&self, slots: &[u32]) -> Result<ArrayRef, Fault> {
        let mut out = ColumnBuilder::with_capacity(&self.call.result, slots.len());
        for &slot in slots {
            match (self.counts.0[slot as usize], self.call.function) {
                (0, _) => out.push_null(),
                (count, Function::Avg) => T::push(self.totals[slot as usize], count, &self.call, &mut out)?,
                _ => T::push(self.totals[slot as usize], 1, &self.call, &mut out)?,
            }
        }
        out.finish()
    }

    fn is_empty(&self, slot: u32) -> bool {
        self.counts.is_empty(slot)
    }

    fn encode(&self, slot: u32, out: &mut Vec<u8>) {
        T::encode(self.totals[slot as usize], out);
        self.counts.encode(slot, out);
    }

    fn decode(&mut self, slot: u32, mut stored: &[u8]) -> Result<(), Fault> {
        self.totals[slot as usize] = T::decode(&mut stored)?;
        self.counts.decode(slot, stored)
    }

    fn memory_bytes(&self) -> usize {
        self.totals.capacity() * size_of::<T::Native>() + self.counts.memory_bytes()
    }
}
