//! Turns messages into columns and back, as Flink's formats do.

mod avro;
mod json;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use arrow::array::{ArrayRef, NullArray};

pub use json::{JsonOptions, NullKeys};

use crate::data::{ColumnBuilder, ColumnView, Fault, Field, Type};

#[derive(Clone, Debug)]
pub enum Format {
    Json(JsonOptions),
    /// Binary Avro with no header. The schema follows from the columns.
    Avro {
        legacy_timestamps: bool,
    },
}

/// A format bound to the fields of a key or a value.
#[derive(Clone, Debug)]
pub struct Codec {
    fields: Vec<Field>,
    scheme: Scheme,
}

#[derive(Clone, Debug)]
enum Scheme {
    Json(JsonOptions),
    Avro(avro::Shape),
}

impl Codec {
    /// Fails, naming the field, if the format cannot carry one of the types.
    pub fn new(format: &Format, fields: Vec<Field>) -> Result<Self, Fault> {
        let scheme = match format {
            Format::Json(options) => {
                json::check_types(&fields)?;
                Scheme::Json(options.clone())
            }
            Format::Avro { legacy_timestamps } => Scheme::Avro(avro::Shape::of_row(&fields, *legacy_timestamps)?),
        };
        Ok(Self { fields, scheme })
    }

    /// A decoder that skips the fields that are not `read`, and gives NULL columns for them.
    pub fn decoder(&self, read: impl Fn(usize) -> bool) -> Decoder {
        let fields: Vec<_> = (self.fields.iter().enumerate())
            .map(|(index, field)| if read(index) { field.clone() } else { Field::new(&field.name, Type::Null) })
            .collect();
        let reader = match &self.scheme {
            Scheme::Json(options) => Reader::Json(json::Reader::new(&fields, options)),
            Scheme::Avro(shape) => Reader::Avro(avro::Reader::new(&fields, shape)),
        };
        Decoder { reader, rows: ColumnBuilder::new(&Type::Row(fields)) }
    }

    pub fn encoder(&self) -> Encoder {
        Encoder(match &self.scheme {
            Scheme::Json(options) => Writer::Json(json::Writer::new(&self.fields, options)),
            Scheme::Avro(shape) => Writer::Avro(avro::Writer::new(&self.fields, shape)),
        })
    }
}

enum Reader {
    Json(json::Reader),
    Avro(avro::Reader),
}

/// Decodes messages one by one, straight into columns.
pub struct Decoder {
    reader: Reader,
    rows: ColumnBuilder,
}

impl Decoder {
    /// Appends the message's rows. A bad message leaves nothing behind, so it harms no other.
    #[inline]
    pub fn decode(&mut self, message: &[u8]) -> Result<(), Fault> {
        let before = self.rows.len();
        let outcome = match &mut self.reader {
            Reader::Json(reader) => reader.read(message, &mut self.rows),
            Reader::Avro(reader) => reader.read(message, &mut self.rows),
        };
        outcome.inspect_err(|_| self.rows.truncate(before))
    }

    pub fn push_nulls(&mut self) {
        self.rows.push_null();
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn truncate(&mut self, len: usize) {
        self.rows.truncate(len);
    }

    pub fn finish(&mut self) -> Result<Vec<ArrayRef>, Fault> {
        let len = self.len();
        // Nothing was pushed for a field that is skipped.
        let finish = |column: &mut ColumnBuilder| {
            column.finish().map(|array| if array.data_type().is_null() { Arc::new(NullArray::new(len)) } else { array })
        };
        let columns = self.rows.children.iter_mut().map(finish).collect();
        self.rows.truncate(0);
        columns
    }
}

enum Writer {
    Json(json::Writer),
    Avro(avro::Writer),
}

pub struct Encoder(Writer);

impl Encoder {
    /// Appends one row as a message. After a fault, what was appended is of no use.
    #[inline]
    pub fn encode(&self, columns: &[ColumnView], row: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
        match &self.0 {
            Writer::Json(writer) => writer.write(columns, row, out),
            Writer::Avro(writer) => writer.write(columns, row, out),
        }
    }
}

fn null_in_not_null() -> Fault {
    Fault::new("it is NULL, but declared NOT NULL")
}
