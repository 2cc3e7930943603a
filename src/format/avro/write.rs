//! Writes rows as Avro datums.

use super::Shape;
use crate::data::{ColumnView, Fault, Field, Type, decimal};
use crate::format::null_in_not_null;

pub struct Writer {
    fields: Vec<Field>,
    shapes: Vec<Shape>,
}

impl Writer {
    pub fn new(fields: &[Field], shape: &Shape) -> Self {
        let shapes = match shape {
            Shape::Record(shapes) => shapes.clone(),
            single => vec![single.clone()],
        };
        Self { fields: fields.to_vec(), shapes }
    }

    pub fn write(&self, columns: &[ColumnView], row: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
        write_record(&self.shapes, &self.fields, columns, row, out)
    }
}

fn write_varint(out: &mut Vec<u8>, value: i64) {
    let mut zigzag = ((value << 1) ^ (value >> 63)) as u64;
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}

fn write_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    write_varint(out, bytes.len() as i64);
    out.extend_from_slice(bytes);
}

fn write_record(
    shapes: &[Shape],
    fields: &[Field],
    columns: &[ColumnView],
    row: usize,
    out: &mut Vec<u8>,
) -> Result<(), Fault> {
    shapes.iter().zip(fields).zip(columns).try_for_each(|((shape, field), column)| {
        write_value(shape, &field.ty, column, row, out).map_err(|fault| fault.within(&field.name))
    })
}

fn write_value(shape: &Shape, ty: &Type, column: &ColumnView, row: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
    match (shape, ty) {
        (Shape::Optional(_), _) if column.is_null(row) => write_varint(out, 0),
        (Shape::Optional(value), _) => {
            write_varint(out, 1);
            write_value(value, ty, column, row, out)?;
        }
        _ if column.is_null(row) => return Err(null_in_not_null()),
        (Shape::Boolean, _) => out.push(column.bool(row).into()),
        (Shape::Varint, _) => write_varint(out, column.int(row)),
        (Shape::Float, _) => out.extend_from_slice(&(column.float(row) as f32).to_le_bytes()),
        (Shape::Double, _) => out.extend_from_slice(&column.float(row).to_le_bytes()),
        (Shape::Sized, Type::Decimal(..)) => {
            decimal::with_shortest_bytes(column.decimal(row), |bytes| write_sized(out, bytes))
        }
        (Shape::Sized, _) => write_sized(out, column.bytes(row)),
        (Shape::Blocks(item), _) => {
            let mut items = column.items(row);
            if !items.is_empty() {
                write_varint(out, items.len() as i64);
            }
            items.try_for_each(|row| write_value(item, &ty.children()[0].ty, &column.children[0], row, out))?;
            write_varint(out, 0);
        }
        (Shape::Record(shapes), _) => write_record(shapes, ty.children(), &column.children, row, out)?,
    }
    Ok(())
}
