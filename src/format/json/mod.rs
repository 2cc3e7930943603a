//! Flink's `json` format.

mod read;
mod write;

pub use read::Reader;
pub use write::Writer;

use crate::data::{Fault, Field, Type};

/// The `json.*` table options.
#[derive(Clone, Debug, Default)]
pub struct JsonOptions {
    pub fail_on_missing_field: bool,
    /// A field that cannot be converted reads as NULL.
    pub ignore_parse_errors: bool,
    /// Only writing depends on this: both spellings are read.
    pub iso_timestamps: bool,
    pub plain_decimals: bool,
    pub omit_null_fields: bool,
    pub null_keys: NullKeys,
}

/// What to write for a map entry whose key is NULL.
#[derive(Clone, Debug, Default)]
pub enum NullKeys {
    #[default]
    Fail,
    Drop,
    Literal(String),
}

pub fn check_types(fields: &[Field]) -> Result<(), Fault> {
    fields.iter().try_for_each(|field| {
        let checked = match &field.ty {
            Type::Map(entry) if entry.ty.children()[0].ty != Type::String => {
                Err(Fault::new("the keys of a MAP must be STRING in JSON"))
            }
            other => check_types(other.children()),
        };
        checked.map_err(|fault| fault.within(&field.name))
    })
}
