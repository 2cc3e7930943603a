//! Flink's `avro` format: binary datums with no header, whose schema follows from the table.

mod read;
mod schema;
mod write;

use apache_avro::Schema;
pub use read::Reader;
#[cfg(test)]
pub use schema::derive_schema;
pub use write::Writer;

use crate::data::{Fault, Field};

/// What a schema says about the bytes, and nothing else.
#[derive(Clone, Debug)]
pub enum Shape {
    Boolean,
    /// An `int` or a `long`.
    Varint,
    Float,
    Double,
    /// `bytes` or a `string`.
    Sized,
    /// The union of `null` and a type, in that order.
    Optional(Box<Shape>),
    /// An array, or a map as an array of key and value records.
    Blocks(Box<Shape>),
    Record(Vec<Shape>),
}

impl Shape {
    pub fn of_row(fields: &[Field], legacy_timestamps: bool) -> Result<Self, Fault> {
        Self::of(&schema::derive_schema(fields, legacy_timestamps)?)
    }

    fn of(schema: &Schema) -> Result<Self, Fault> {
        Ok(match schema {
            Schema::Boolean => Self::Boolean,
            Schema::Int
            | Schema::Long
            | Schema::Date
            | Schema::TimeMillis
            | Schema::TimestampMillis
            | Schema::TimestampMicros
            | Schema::LocalTimestampMillis
            | Schema::LocalTimestampMicros => Self::Varint,
            Schema::Float => Self::Float,
            Schema::Double => Self::Double,
            Schema::Bytes | Schema::String | Schema::Decimal(_) => Self::Sized,
            Schema::Union(union) if let [Schema::Null, value] = union.variants() => {
                Self::Optional(Box::new(Self::of(value)?))
            }
            Schema::Array(array) => Self::Blocks(Box::new(Self::of(&array.items)?)),
            Schema::Map(map) => Self::Blocks(Box::new(Self::Record(vec![Self::Sized, Self::of(&map.types)?]))),
            Schema::Record(record) => {
                Self::Record(record.fields.iter().map(|field| Self::of(&field.schema)).collect::<Result<_, _>>()?)
            }
            other => return Err(Fault::new(format_args!("the Avro type {other} is not supported"))),
        })
    }
}
