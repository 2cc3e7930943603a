//! Reads a column value by value, having looked at its Arrow type only once.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, StringArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int64Type};

/// Only the accessors of the column's [`Layout`](super::Layout) may be called.
#[derive(Default)]
pub struct ColumnView<'a> {
    nulls: Option<NullBuffer>,
    bools: Option<&'a BooleanBuffer>,
    ints: &'a [i64],
    floats: &'a [f64],
    decimals: &'a [i128],
    offsets: &'a [i32],
    bytes: &'a [u8],
    texts: Option<&'a StringArray>,
    pub children: Vec<ColumnView<'a>>,
}

impl<'a> ColumnView<'a> {
    pub fn of(array: &'a ArrayRef) -> Self {
        let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        let mut view = Self { nulls, ..Self::default() };
        match array.data_type() {
            DataType::Boolean => view.bools = Some(array.as_boolean().values()),
            DataType::Int64 => view.ints = array.as_primitive::<Int64Type>().values(),
            DataType::Float64 => view.floats = array.as_primitive::<Float64Type>().values(),
            DataType::Decimal128(..) => view.decimals = array.as_primitive::<Decimal128Type>().values(),
            DataType::Utf8 => {
                let texts = array.as_string::<i32>();
                (view.offsets, view.bytes) = (texts.value_offsets(), texts.value_data());
                view.texts = Some(texts);
            }
            DataType::Binary => {
                let values = array.as_binary::<i32>();
                (view.offsets, view.bytes) = (values.value_offsets(), values.value_data());
            }
            DataType::List(_) => {
                let lists = array.as_list::<i32>();
                view.offsets = lists.value_offsets();
                view.children = vec![Self::of(lists.values())];
            }
            DataType::Struct(_) => view.children = Self::all(array.as_struct().columns()),
            _ => {}
        }
        view
    }

    pub fn all(arrays: &'a [ArrayRef]) -> Vec<Self> {
        arrays.iter().map(Self::of).collect()
    }

    #[inline]
    pub fn has_nulls(&self) -> bool {
        self.nulls.is_some()
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    #[inline]
    pub fn bool(&self, row: usize) -> bool {
        self.bools.is_some_and(|bools| bools.value(row))
    }

    #[inline]
    pub fn int(&self, row: usize) -> i64 {
        self.ints[row]
    }

    #[inline]
    pub fn float(&self, row: usize) -> f64 {
        self.floats[row]
    }

    #[inline]
    pub fn decimal(&self, row: usize) -> i128 {
        self.decimals[row]
    }

    #[inline]
    pub fn bytes(&self, row: usize) -> &'a [u8] {
        &self.bytes[self.items(row)]
    }

    #[inline]
    pub fn text(&self, row: usize) -> &'a str {
        self.texts.map_or("", |texts| texts.value(row))
    }

    /// The rows of the child column that make up this row's list.
    #[inline]
    pub fn items(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }
}
