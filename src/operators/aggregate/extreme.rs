//! `MIN` and `MAX` of input that only inserts.

use std::cmp::Ordering;

use arrow::array::ArrayRef;

use super::accumulator::{Accumulator, next};
use super::{Call, Function};
use crate::data::{ColumnBuilder, ColumnView, Fault, Rows, Type};
use crate::state::key::{damaged, read_fixed};

/// A value of one layout.
pub(super) trait Ranked: Sized {
    fn at(column: &ColumnView, row: usize) -> Self;
    /// How the column's value compares with this one.
    fn rank(&self, column: &ColumnView, row: usize) -> Ordering;
    fn push(&self, out: &mut ColumnBuilder) -> Result<(), Fault>;
    fn encode(&self, out: &mut Vec<u8>);
    fn decode(stored: &[u8]) -> Result<Self, Fault>;
    fn heap_bytes(&self) -> usize {
        0
    }
}

macro_rules! ranked_number {
    ($ty:ty, $read:ident, $compare:ident, $push:expr) => {
        impl Ranked for $ty {
            fn at(column: &ColumnView, row: usize) -> Self {
                column.$read(row)
            }

            fn rank(&self, column: &ColumnView, row: usize) -> Ordering {
                column.$read(row).$compare(self)
            }

            fn push(&self, out: &mut ColumnBuilder) -> Result<(), Fault> {
                Ok($push(out, (*self).into()))
            }

            fn encode(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_be_bytes());
            }

            fn decode(mut stored: &[u8]) -> Result<Self, Fault> {
                read_fixed(&mut stored).map(Self::from_be_bytes)
            }
        }
    };
}

ranked_number!(i64, int, cmp, ColumnBuilder::push_int);
ranked_number!(f64, float, total_cmp, ColumnBuilder::push_float);
ranked_number!(i128, decimal, cmp, ColumnBuilder::push_decimal);

impl Ranked for bool {
    fn at(column: &ColumnView, row: usize) -> Self {
        column.bool(row)
    }

    fn rank(&self, column: &ColumnView, row: usize) -> Ordering {
        column.bool(row).cmp(self)
    }

    fn push(&self, out: &mut ColumnBuilder) -> Result<(), Fault> {
        Ok(out.push_bool(*self))
    }

    fn encode(&self, out: &mut Vec<u8>) {
        out.push((*self).into());
    }

    fn decode(stored: &[u8]) -> Result<Self, Fault> {
        Ok(stored != [0])
    }
}

impl Ranked for Box<[u8]> {
    fn at(column: &ColumnView, row: usize) -> Self {
        column.bytes(row).into()
    }

    fn rank(&self, column: &ColumnView, row: usize) -> Ordering {
        column.bytes(row).cmp(self)
    }

    fn push(&self, out: &mut ColumnBuilder) -> Result<(), Fault> {
        out.push_bytes(self)
    }

    fn encode(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self);
    }

    fn decode(stored: &[u8]) -> Result<Self, Fault> {
        Ok(stored.into())
    }

    /// With what the allocator rounds up.
    fn heap_bytes(&self) -> usize {
        self.len() + self.len() / 8 + 8
    }
}

pub(super) struct Extreme<T> {
    ty: Type,
    /// How a new value must compare to replace the best.
    better: Ordering,
    best: Vec<Option<T>>,
    heap_bytes: usize,
}

impl<T: Ranked> Extreme<T> {
    pub fn new(call: &Call) -> Self {
        let better = if call.function == Function::Max { Ordering::Greater } else { Ordering::Less };
        Self { ty: call.result.clone(), better, best: Vec::new(), heap_bytes: 0 }
    }

    fn set(&mut self, slot: u32, value: T) {
        self.heap_bytes += value.heap_bytes();
        self.heap_bytes -= self.best[slot as usize].replace(value).map_or(0, |old| old.heap_bytes());
    }

    fn offer(&mut self, slots: &[u32], column: &ColumnView) {
        for (row, &slot) in slots.iter().enumerate().filter(|(row, _)| !column.is_null(*row)) {
            if self.best[slot as usize].as_ref().is_none_or(|best| best.rank(column, row) == self.better) {
                self.set(slot, T::at(column, row));
            }
        }
    }
}

impl<T: Ranked> Accumulator for Extreme<T> {
    fn resize(&mut self, len: usize) {
        self.heap_bytes -= self.best.iter().skip(len).flatten().map(T::heap_bytes).sum::<usize>();
        self.best.resize_with(len, || None);
    }

    fn update(&mut self, slots: &[u32], argument: &ColumnView, _: &Rows) {
        self.offer(slots, argument);
    }

    fn export(&self, slots: &[u32], out: &mut Vec<ArrayRef>) -> Result<(), Fault> {
        self.finish(slots).map(|best| out.push(best))
    }

    fn merge(&mut self, slots: &[u32], partials: &mut &[ArrayRef]) {
        self.offer(slots, &ColumnView::of(next(partials)));
    }

    fn finish(&self, slots: &[u32]) -> Result<ArrayRef, Fault> {
        let mut out = ColumnBuilder::with_capacity(&self.ty, slots.len());
        for &slot in slots {
            match &self.best[slot as usize] {
                Some(best) => best.push(&mut out)?,
                None => out.push_null(),
            }
        }
        out.finish()
    }

    fn is_empty(&self, slot: u32) -> bool {
        self.best[slot as usize].is_none()
    }

    fn encode(&self, slot: u32, out: &mut Vec<u8>) {
        if let Some(best) = &self.best[slot as usize] {
            out.push(1);
            best.encode(out);
        }
    }

    fn decode(&mut self, slot: u32, stored: &[u8]) -> Result<(), Fault> {
        match stored {
            [] => Ok(()),
            [1, value @ ..] => T::decode(value).map(|value| self.set(slot, value)),
            _ => Err(damaged()),
        }
    }

    fn memory_bytes(&self) -> usize {
        self.best.capacity() * size_of::<Option<T>>() + self.heap_bytes
    }
}
