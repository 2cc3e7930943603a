//! A batch of rows, each with its kind of change and, until it is combined, its origin.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow::compute::{filter_record_batch, take_record_batch};
use arrow::datatypes::{Field, Schema};
use arrow::error::ArrowError;

use super::Fault;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Insert,
    UpdateBefore,
    UpdateAfter,
    Delete,
}

impl Change {
    pub fn retracts(self) -> bool {
        matches!(self, Self::UpdateBefore | Self::Delete)
    }
}

/// Where a row came from.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    /// Which message of its source's current batch.
    pub message: u32,
    /// The watermark that the row met, by which its lateness is judged.
    pub watermark: i64,
}

#[derive(Clone, Debug)]
pub struct Rows {
    pub batch: RecordBatch,
    /// Absent on a stream that only inserts.
    pub changes: Option<Vec<Change>>,
    pub origins: Option<Vec<Origin>>,
}

/// A batch of columns that are known by position alone.
pub fn batch_of(columns: Vec<ArrayRef>, len: usize) -> Result<RecordBatch, ArrowError> {
    let fields: Vec<_> = columns.iter().map(|column| Field::new("", column.data_type().clone(), true)).collect();
    let options = RecordBatchOptions::new().with_row_count(Some(len));
    RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), columns, &options)
}

impl Rows {
    pub fn inserts(batch: RecordBatch) -> Self {
        Self { batch, changes: None, origins: None }
    }

    pub fn len(&self) -> usize {
        self.batch.num_rows()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn retracts(&self, row: usize) -> bool {
        self.changes.as_ref().is_some_and(|changes| changes[row].retracts())
    }

    pub fn take(&self, rows: Vec<u32>) -> Result<Self, ArrowError> {
        fn pick<T: Copy>(values: &Option<Vec<T>>, rows: &[u32]) -> Option<Vec<T>> {
            values.as_ref().map(|values| rows.iter().map(|&row| values[row as usize]).collect())
        }
        let (changes, origins) = (pick(&self.changes, &rows), pick(&self.origins, &rows));
        Ok(Self { batch: take_record_batch(&self.batch, &UInt32Array::from(rows))?, changes, origins })
    }

    /// Keeps the rows where `keep` is true, not those where it is NULL.
    pub fn filter(&self, keep: &BooleanArray) -> Result<Self, ArrowError> {
        fn pick<T: Copy>(values: &Option<Vec<T>>, keep: &BooleanArray) -> Option<Vec<T>> {
            let kept = |(value, keep): (&T, Option<bool>)| (keep == Some(true)).then_some(*value);
            values.as_ref().map(|values| values.iter().zip(keep).filter_map(kept).collect())
        }
        let batch = filter_record_batch(&self.batch, keep)?;
        Ok(Self { batch, changes: pick(&self.changes, keep), origins: pick(&self.origins, keep) })
    }

    pub fn without(&self, rows: impl IntoIterator<Item = usize>) -> Result<Self, ArrowError> {
        let mut keep = vec![true; self.len()];
        rows.into_iter().for_each(|row| keep[row] = false);
        self.filter(&keep.into())
    }
}

/// Finds the rows that make `attempt` fail, by halving. Good batches never pay for this.
pub fn isolate_faults(
    rows: Range<usize>,
    attempt: &mut impl FnMut(Range<usize>) -> Result<(), Fault>,
) -> Vec<(usize, Fault)> {
    match attempt(rows.clone()) {
        Ok(()) => Vec::new(),
        Err(fault) if rows.len() <= 1 => rows.map(|row| (row, fault.clone())).collect(),
        Err(_) => {
            let middle = rows.start.midpoint(rows.end);
            let mut faults = isolate_faults(rows.start..middle, attempt);
            faults.extend(isolate_faults(middle..rows.end, attempt));
            faults
        }
    }
}
