//! Reads Avro datums straight into columns. Every length is checked against the message.

use super::Shape;
use crate::data::{ColumnBuilder, Fault, Field, Type, decimal};

pub struct Reader {
    row: Type,
    shape: Shape,
}

impl Reader {
    pub fn new(fields: &[Field], shape: &Shape) -> Self {
        Self { row: Type::Row(fields.to_vec()), shape: shape.clone() }
    }

    pub fn read(&self, message: &[u8], rows: &mut ColumnBuilder) -> Result<(), Fault> {
        let mut input = Input(message);
        input.read(&self.shape, &self.row, rows)?;
        match input.0.len() {
            0 => Ok(()),
            left => {
                Err(Fault::new(format_args!("{left} bytes follow the Avro record, so its schema is not the table's")))
            }
        }
    }
}

struct Input<'a>(&'a [u8]);

#[cold]
fn cut_off() -> Fault {
    Fault::new("the Avro record is cut off")
}

impl<'a> Input<'a> {
    #[inline]
    fn fixed<const LEN: usize>(&mut self) -> Result<[u8; LEN], Fault> {
        let (bytes, rest) = self.0.split_first_chunk().ok_or_else(cut_off)?;
        self.0 = rest;
        Ok(*bytes)
    }

    #[inline]
    fn varint(&mut self) -> Result<i64, Fault> {
        let mut zigzag = 0u64;
        for shift in (0..64).step_by(7) {
            let [byte] = self.fixed()?;
            zigzag |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 && (shift < 63 || byte < 2) {
                return Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
            }
        }
        Err(Fault::new("an Avro integer is longer than 64 bits"))
    }

    #[inline]
    fn sized(&mut self) -> Result<&'a [u8], Fault> {
        let len = usize::try_from(self.varint()?).map_err(|_| Fault::new("an Avro length is negative"))?;
        self.0.split_off(..len).ok_or_else(cut_off)
    }

    /// A boolean is the byte 0 or 1, and a branch of a two-way union the byte 0 or 2.
    #[inline]
    fn flag(&mut self, set: u8, what: &str) -> Result<bool, Fault> {
        match self.fixed()? {
            [0] => Ok(false),
            [byte] if byte == set => Ok(true),
            [byte] => Err(Fault::new(format_args!("the byte {byte} is not an Avro {what} of the table's schema"))),
        }
    }

    /// Every item takes at least a byte, so a false count ends with the message.
    fn blocks(&mut self, mut item: impl FnMut(&mut Self) -> Result<(), Fault>) -> Result<(), Fault> {
        loop {
            let count = self.varint()?;
            if count == 0 {
                return Ok(());
            }
            if count < 0 {
                let _size_in_bytes = self.varint()?;
            }
            (0..count.unsigned_abs()).try_for_each(|_| item(self))?;
        }
    }

    fn skip(&mut self, shape: &Shape) -> Result<(), Fault> {
        match shape {
            Shape::Boolean => self.flag(1, "boolean").map(drop),
            Shape::Varint => self.varint().map(drop),
            Shape::Float => self.fixed::<4>().map(drop),
            Shape::Double => self.fixed::<8>().map(drop),
            Shape::Sized => self.sized().map(drop),
            Shape::Optional(value) if self.flag(2, "union branch")? => self.skip(value),
            Shape::Optional(_) => Ok(()),
            Shape::Blocks(item) => self.blocks(|input| input.skip(item)),
            Shape::Record(fields) => fields.iter().try_for_each(|field| self.skip(field)),
        }
    }

    fn read(&mut self, shape: &Shape, ty: &Type, out: &mut ColumnBuilder) -> Result<(), Fault> {
        match (shape, ty) {
            (_, Type::Null) => self.skip(shape)?,
            (Shape::Optional(value), _) if self.flag(2, "union branch")? => self.read(value, ty, out)?,
            (Shape::Optional(_), _) => out.push_null(),
            (Shape::Boolean, _) => out.push_bool(self.flag(1, "boolean")?),
            (Shape::Varint, _) => out.push_int(ty.checked(self.varint()?)?),
            (Shape::Float, _) => out.push_float(f32::from_le_bytes(self.fixed()?).into()),
            (Shape::Double, _) => out.push_float(f64::from_le_bytes(self.fixed()?)),
            (Shape::Sized, Type::Decimal(precision, _)) => {
                let value = decimal::from_bytes(self.sized()?).and_then(|value| decimal::fit(value.into(), *precision));
                out.push_decimal(Some(value.ok_or_else(|| Fault::new(format_args!("the value is not a valid {ty}")))?));
            }
            (Shape::Sized, Type::String) => {
                out.push_bytes(str::from_utf8(self.sized()?).map_err(|_| Fault::new("the text is not valid UTF-8"))?)?;
            }
            (Shape::Sized, _) => out.push_bytes(self.sized()?)?,
            (Shape::Blocks(item), _) => {
                self.blocks(|input| input.read(item, &ty.children()[0].ty, &mut out.children[0]))?;
                out.push_nested();
            }
            (Shape::Record(shapes), _) => {
                for ((shape, field), column) in shapes.iter().zip(ty.children()).zip(&mut out.children) {
                    self.read(shape, &field.ty, column).map_err(|fault| fault.within(&field.name))?;
                }
                out.push_nested();
            }
        }
        Ok(())
    }
}
