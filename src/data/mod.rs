//! Flink's types, and rows of them in Arrow columns.

mod builder;
pub mod decimal;
pub mod number;
mod rows;
pub mod temporal;
mod types;
mod view;

pub use builder::ColumnBuilder;
pub use rows::{Change, Origin, Rows, batch_of, isolate_faults};
pub use types::{Field, Layout, Type};
pub use view::ColumnView;

/// Why one value cannot be read or computed. It sets aside its row, not its batch.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Fault(Box<str>);

impl Fault {
    #[cold]
    pub fn new(reason: impl std::fmt::Display) -> Self {
        Self(reason.to_string().into())
    }

    /// `text` is not a value of the kind `wanted`. Only the start of a long text is quoted.
    #[cold]
    pub fn not_a(text: &str, wanted: impl std::fmt::Display) -> Self {
        let start = &text[..text.floor_char_boundary(60)];
        let more = if start.len() < text.len() { "…" } else { "" };
        Self::new(format_args!("{start:?}{more} is not a valid {wanted}"))
    }

    #[cold]
    pub fn within(self, field: &str) -> Self {
        Self::new(format_args!("field `{field}`: {self}"))
    }
}

impl From<arrow::error::ArrowError> for Fault {
    fn from(error: arrow::error::ArrowError) -> Self {
        Self::new(error)
    }
}
