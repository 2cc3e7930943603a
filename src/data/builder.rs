//! Builds a column value by value. Unlike Arrow's builders it can take back a half-written row.

use std::mem::take;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryArray, BooleanArray, BooleanBufferBuilder, Decimal128Array, Float64Array, Int64Array, ListArray,
    NullArray, StringArray, StructArray,
};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};

use super::{ColumnView, Fault, Field, Layout, Type};

/// Arrow's offsets are 32 bits wide.
const MAX_BYTES: usize = 1 << 30;

/// Only the `push` methods of the type's [`Layout`] may be called.
pub struct ColumnBuilder {
    ty: Type,
    layout: Layout,
    len: usize,
    /// Positions of the NULLs, which are rare.
    nulls: Vec<usize>,
    /// Integers and booleans.
    ints: Vec<i64>,
    floats: Vec<f64>,
    decimals: Vec<i128>,
    /// Where each text or list starts, and where the last one ends.
    offsets: Vec<i32>,
    bytes: Vec<u8>,
    pub children: Vec<ColumnBuilder>,
}

impl ColumnBuilder {
    pub fn new(ty: &Type) -> Self {
        Self {
            ty: ty.clone(),
            layout: ty.layout(),
            len: 0,
            nulls: Vec::new(),
            ints: Vec::new(),
            floats: Vec::new(),
            decimals: Vec::new(),
            offsets: vec![0],
            bytes: Vec::new(),
            children: ty.children().iter().map(|child| Self::new(&child.ty)).collect(),
        }
    }

    pub fn with_capacity(ty: &Type, rows: usize) -> Self {
        let mut builder = Self::new(ty);
        match builder.layout {
            Layout::Bool | Layout::Int => builder.ints.reserve(rows),
            Layout::Float => builder.floats.reserve(rows),
            Layout::Decimal => builder.decimals.reserve(rows),
            Layout::Bytes | Layout::List => builder.offsets.reserve(rows),
            Layout::Null | Layout::Row => {}
        }
        builder
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn push_int(&mut self, value: i64) {
        self.ints.push(value);
        self.len += 1;
    }

    #[inline]
    pub fn push_bool(&mut self, value: bool) {
        self.push_int(value.into());
    }

    #[inline]
    pub fn push_float(&mut self, value: f64) {
        self.floats.push(value);
        self.len += 1;
    }

    /// `None`, a decimal that overflowed, is NULL as in Flink.
    #[inline]
    pub fn push_decimal(&mut self, value: Option<i128>) {
        let Some(value) = value else { return self.push_null() };
        self.decimals.push(value);
        self.len += 1;
    }

    #[inline]
    pub fn push_bytes(&mut self, value: impl AsRef<[u8]>) -> Result<(), Fault> {
        self.push_written(|bytes| bytes.extend_from_slice(value.as_ref()))
    }

    /// Pushes the text or bytes that `write` appends.
    #[inline]
    pub fn push_written(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Result<(), Fault> {
        write(&mut self.bytes);
        if self.bytes.len() > MAX_BYTES {
            return Err(Fault::new("the text is longer than 1 GiB"));
        }
        self.offsets.push(self.bytes.len() as i32);
        self.len += 1;
        Ok(())
    }

    /// Completes a list or row from what was pushed to the children.
    #[inline]
    pub fn push_nested(&mut self) {
        if self.layout == Layout::List {
            self.offsets.push(self.children[0].len as i32);
        }
        self.len += 1;
    }

    pub fn push_null(&mut self) {
        match self.layout {
            Layout::Null => return self.len += 1,
            Layout::Bool | Layout::Int => self.ints.push(0),
            Layout::Float => self.floats.push(0.0),
            Layout::Decimal => self.decimals.push(0),
            Layout::Bytes | Layout::List => self.offsets.push(self.offsets[self.len]),
            Layout::Row => self.children.iter_mut().for_each(Self::push_null),
        }
        self.nulls.push(self.len);
        self.len += 1;
    }

    /// Copies a value from a column of the same layout.
    pub fn push_from(&mut self, column: &ColumnView, row: usize) -> Result<(), Fault> {
        match self.layout {
            _ if column.is_null(row) => self.push_null(),
            Layout::Null => self.push_null(),
            Layout::Bool => self.push_bool(column.bool(row)),
            Layout::Int => self.push_int(column.int(row)),
            Layout::Float => self.push_float(column.float(row)),
            Layout::Decimal => self.push_decimal(Some(column.decimal(row))),
            Layout::Bytes => self.push_bytes(column.bytes(row))?,
            Layout::List => {
                for item in column.items(row) {
                    self.children[0].push_from(&column.children[0], item)?;
                }
                self.push_nested();
            }
            Layout::Row => {
                for (child, from) in self.children.iter_mut().zip(&column.children) {
                    child.push_from(from, row)?;
                }
                self.push_nested();
            }
        }
        Ok(())
    }

    /// Drops everything after the first `len` values, also a nested value that was only begun.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
        self.nulls.truncate(self.nulls.partition_point(|&null| null < len));
        self.ints.truncate(len);
        self.floats.truncate(len);
        self.decimals.truncate(len);
        self.offsets.truncate(len + 1);
        let end = self.offsets[self.offsets.len() - 1] as usize;
        self.bytes.truncate(end);
        let child_len = if self.layout == Layout::List { end } else { self.len };
        self.children.iter_mut().for_each(|child| child.truncate(child_len));
    }

    /// Takes the column, and leaves the builder empty.
    pub fn finish(&mut self) -> Result<ArrayRef, Fault> {
        let mut full = std::mem::replace(self, Self::new(&self.ty));
        let nulls = (!full.nulls.is_empty()).then(|| {
            let mut valid = BooleanBufferBuilder::new(full.len);
            valid.append_n(full.len, true);
            full.nulls.iter().for_each(|&null| valid.set_bit(null, false));
            NullBuffer::new(valid.finish())
        });
        let mut offsets = || OffsetBuffer::new(take(&mut full.offsets).into());
        Ok(match full.layout {
            Layout::Null => Arc::new(NullArray::new(full.len)),
            Layout::Bool => {
                let values = BooleanBuffer::collect_bool(full.len, |row| full.ints[row] != 0);
                Arc::new(BooleanArray::new(values, nulls))
            }
            Layout::Int => Arc::new(Int64Array::new(full.ints.into(), nulls)),
            Layout::Float => Arc::new(Float64Array::new(full.floats.into(), nulls)),
            Layout::Decimal => {
                Arc::new(Decimal128Array::new(full.decimals.into(), nulls).with_data_type(full.ty.arrow()))
            }
            Layout::Bytes if full.ty == Type::String => {
                Arc::new(StringArray::try_new(offsets(), full.bytes.into(), nulls)?)
            }
            Layout::Bytes => Arc::new(BinaryArray::try_new(offsets(), full.bytes.into(), nulls)?),
            Layout::List => {
                let item = full.ty.children()[0].arrow();
                Arc::new(ListArray::try_new(item, offsets(), full.children[0].finish()?, nulls)?)
            }
            Layout::Row => {
                let fields = full.ty.children().iter().map(Field::arrow).collect();
                let columns = full.children.iter_mut().map(Self::finish).collect::<Result<_, _>>()?;
                Arc::new(StructArray::try_new_with_length(fields, columns, nulls, full.len)?)
            }
        })
    }
}
