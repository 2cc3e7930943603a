//! `GROUP BY`, in two steps: a [`Combiner`] beside each source, and after the exchange a
//! [`GroupAggregate`] or a [`WindowAggregate`] that owns the state.
//!
//! | Rows | Columns |
//! |---|---|
//! | Into the combiner | the keys, the window's end if any, an argument for each call |
//! | Across the exchange | the encoded key, the window's end if any, the accumulators |
//! | Out | the keys, the window's end if any, a result for each call |

mod accumulator;
mod combiner;
mod extreme;
mod group;
mod sum;
mod values;
mod window;

use arrow::array::ArrayRef;
pub use combiner::Combiner;
pub use group::GroupAggregate;
use serde::{Deserialize, Serialize};
pub use window::WindowAggregate;

use crate::data::decimal::MAX_PRECISION;
use crate::data::{ColumnBuilder, Fault, Field, Type};
use crate::state::key;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Function {
    Count,
    Sum,
    Avg,
    Min,
    Max,
}

impl Function {
    pub const ALL: [(&'static str, Self); 5] =
        [("COUNT", Self::Count), ("SUM", Self::Sum), ("AVG", Self::Avg), ("MIN", Self::Min), ("MAX", Self::Max)];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].0
    }

    pub fn result_type(self, argument: &Type) -> Result<Type, Fault> {
        Ok(match (self, argument) {
            (Self::Count, _) => Type::BigInt,
            (Self::Sum, Type::Decimal(_, scale)) => Type::Decimal(MAX_PRECISION, *scale),
            (Self::Avg, Type::Decimal(_, scale)) => Type::Decimal(MAX_PRECISION, (*scale).max(6)),
            (Self::Sum | Self::Avg, _) if argument.is_numeric() => argument.clone(),
            (Self::Min | Self::Max, _) if !argument.is_nested() && *argument != Type::Null => argument.clone(),
            _ => return Err(Fault::new(format_args!("{} cannot be applied to {argument}", self.name()))),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// What it computes, by which its part of the stored state is known.
    pub name: String,
    pub function: Function,
    pub argument: Type,
    pub result: Type,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Aggregation {
    pub keys: Vec<Field>,
    /// The size of its tumbling windows.
    pub window_ms: Option<i64>,
    pub calls: Vec<Call>,
    /// On updating input, the call that counts a group's rows. The group is deleted when none is left.
    pub row_count: Option<usize>,
}

impl Aggregation {
    fn decode_keys<'a>(&self, keys: impl ExactSizeIterator<Item = &'a [u8]>) -> Result<Vec<ArrayRef>, Fault> {
        let start = |field: &Field| (field.ty.layout(), ColumnBuilder::with_capacity(&field.ty, keys.len()));
        let mut columns: Vec<_> = self.keys.iter().map(start).collect();
        for mut encoded in keys {
            columns.iter_mut().try_for_each(|(layout, column)| key::decode(&mut encoded, *layout, column))?;
        }
        columns.iter_mut().map(|(_, column)| column.finish()).collect()
    }
}
