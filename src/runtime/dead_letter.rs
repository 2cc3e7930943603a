//! Records that are set aside, with where they came from and why.

use arrow::util::display::array_value_to_string;

use crate::data::{Fault, Rows};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Undecodable,
    /// An expression or an aggregate failed on it.
    Unevaluable,
    Late,
    /// The sink cannot take it.
    Unwritable,
}

impl Cause {
    pub const ALL: [Self; 4] = [Self::Undecodable, Self::Unevaluable, Self::Late, Self::Unwritable];

    pub fn name(self) -> &'static str {
        match self {
            Self::Undecodable => "undecodable",
            Self::Unevaluable => "unevaluable",
            Self::Late => "late",
            Self::Unwritable => "unwritable",
        }
    }
}

#[derive(Debug, Default)]
pub struct RawRecord {
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<(String, Option<Vec<u8>>)>,
    /// Named parts of its position, such as its topic and offset.
    pub origin: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct DeadLetter {
    pub cause: Cause,
    pub reason: String,
    pub record: RawRecord,
}

/// Where the shard's output waits for its transaction.
pub trait Outlet: Send + Sync {
    /// Sources pause while this holds. It never blocks what has been read, or a barrier.
    fn is_full(&self) -> bool;

    fn set_aside(&self, checkpoint: u64, letters: Vec<DeadLetter>);
}

pub(super) struct Reject {
    pub cause: Cause,
    pub reason: Fault,
    pub subject: Subject,
}

pub(super) enum Subject {
    /// Of the batch that the worker's source has just emitted.
    Message(u32),
    /// A row that was combined from many messages: a JSON array of its values as text.
    Row(String),
}

impl Reject {
    pub fn of_message(message: u32, cause: Cause, reason: Fault) -> Self {
        Self { cause, reason, subject: Subject::Message(message) }
    }

    pub fn of_row(rows: &Rows, row: usize, cause: Cause, reason: Fault) -> Self {
        if let Some(origins) = &rows.origins {
            return Self::of_message(origins[row].message, cause, reason);
        }
        let text =
            |column: &arrow::array::ArrayRef| array_value_to_string(column, row).ok().filter(|_| column.is_valid(row));
        let values: serde_json::Value = rows.batch.columns().iter().map(text).collect();
        Self { cause, reason, subject: Subject::Row(values.to_string()) }
    }
}
