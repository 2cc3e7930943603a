//! Flink's SQL types, and how each is laid out in Arrow.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::datatypes::{self as arrow_types, DataType};
use serde::{Deserialize, Serialize};

use super::{Fault, temporal};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    /// The type of a bare `NULL`, and of a column that nothing reads.
    Null,
    Boolean,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Float,
    Double,
    /// Precision and scale.
    Decimal(u8, u8),
    String,
    Bytes,
    /// Days since 1970.
    Date,
    /// Milliseconds since midnight. As in Flink 2.2, text holds whole seconds, whatever precision is declared.
    Time,
    /// Ticks since 1970; see [`temporal::ticks_per_second`].
    Timestamp(u8),
    TimestampLtz(u8),
    /// Milliseconds.
    DayInterval,
    /// Months.
    MonthInterval,
    Array(Box<Field>),
    /// Its entry, a row of a key and a value.
    Map(Box<Field>),
    Row(Vec<Field>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    pub nullable: bool,
}

/// How values are held. Many types share a layout, so each kernel is written once and a wider
/// integer column reads the state of a narrower one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Null,
    Bool,
    Int,
    Float,
    Decimal,
    Bytes,
    List,
    Row,
}

impl Field {
    pub fn new(name: impl Into<String>, ty: Type) -> Self {
        Self { name: name.into(), ty, nullable: true }
    }

    /// Arrow is told that every field is nullable: `NOT NULL` is checked where records enter and leave.
    pub fn arrow(&self) -> arrow_types::FieldRef {
        Arc::new(arrow_types::Field::new(&self.name, self.ty.arrow(), true))
    }
}

impl Type {
    pub fn map(key: Field, value: Field) -> Self {
        Self::Map(Box::new(Field::new("entry", Self::Row(vec![key, value]))))
    }

    pub fn layout(&self) -> Layout {
        match self {
            Self::Null => Layout::Null,
            Self::Boolean => Layout::Bool,
            Self::Float | Self::Double => Layout::Float,
            Self::Decimal(..) => Layout::Decimal,
            Self::String | Self::Bytes => Layout::Bytes,
            Self::Array(_) | Self::Map(_) => Layout::List,
            Self::Row(_) => Layout::Row,
            _ => Layout::Int,
        }
    }

    pub fn arrow(&self) -> DataType {
        match self {
            Self::Null => DataType::Null,
            Self::Boolean => DataType::Boolean,
            Self::Float | Self::Double => DataType::Float64,
            Self::Decimal(precision, scale) => DataType::Decimal128(*precision, *scale as i8),
            Self::String => DataType::Utf8,
            Self::Bytes => DataType::Binary,
            Self::Array(item) | Self::Map(item) => DataType::List(item.arrow()),
            Self::Row(fields) => DataType::Struct(fields.iter().map(Field::arrow).collect()),
            _ => DataType::Int64,
        }
    }

    /// The fields of a row, or the one item field of an array or map.
    pub fn children(&self) -> &[Field] {
        match self {
            Self::Array(item) | Self::Map(item) => std::slice::from_ref(item),
            Self::Row(fields) => fields,
            _ => &[],
        }
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Self::TinyInt | Self::SmallInt | Self::Int | Self::BigInt)
    }

    pub fn is_numeric(&self) -> bool {
        self.is_integer() || matches!(self, Self::Float | Self::Double | Self::Decimal(..))
    }

    pub fn is_nested(&self) -> bool {
        matches!(self.layout(), Layout::List | Layout::Row)
    }

    /// The precision of either kind of timestamp.
    pub fn timestamp_precision(&self) -> Option<u8> {
        match self {
            Self::Timestamp(precision) | Self::TimestampLtz(precision) => Some(*precision),
            _ => None,
        }
    }

    /// The precision and scale of the decimal that holds an exact number of this type.
    pub fn exact_digits(&self) -> Option<(u8, u8)> {
        match self {
            Self::TinyInt => Some((3, 0)),
            Self::SmallInt => Some((5, 0)),
            Self::Int => Some((10, 0)),
            Self::BigInt => Some((19, 0)),
            Self::Decimal(precision, scale) => Some((*precision, *scale)),
            _ => None,
        }
    }

    /// The values that a type of the integer layout can take.
    #[inline]
    pub fn range(&self) -> RangeInclusive<i64> {
        match self {
            Self::TinyInt => i8::MIN.into()..=i8::MAX.into(),
            Self::SmallInt => i16::MIN.into()..=i16::MAX.into(),
            Self::Int | Self::MonthInterval => i32::MIN.into()..=i32::MAX.into(),
            Self::Date => temporal::DAYS,
            Self::Time => 0..=temporal::DAY_MS - 1,
            Self::Timestamp(precision) | Self::TimestampLtz(precision) => temporal::timestamp_range(*precision),
            _ => i64::MIN..=i64::MAX,
        }
    }

    /// The value, if the arithmetic that gave it did not overflow and this type can hold it.
    #[inline]
    pub fn checked(&self, value: impl Into<Option<i64>>) -> Result<i64, Fault> {
        match value.into() {
            Some(value) if self.range().contains(&value) => Ok(value),
            Some(value) => Err(Fault::new(format_args!("{value} is out of range for {self}"))),
            None => Err(Fault::new(format_args!("the value is out of range for {self}"))),
        }
    }

    /// Rounds to what this floating-point type can hold.
    #[inline]
    pub fn rounded(&self, value: f64) -> f64 {
        if matches!(self, Self::Float) { f64::from(value as f32) } else { value }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self {
            Self::Null => "NULL",
            Self::Boolean => "BOOLEAN",
            Self::TinyInt => "TINYINT",
            Self::SmallInt => "SMALLINT",
            Self::Int => "INT",
            Self::BigInt => "BIGINT",
            Self::Float => "FLOAT",
            Self::Double => "DOUBLE",
            Self::String => "STRING",
            Self::Bytes => "BYTES",
            Self::Date => "DATE",
            Self::DayInterval => "INTERVAL DAY TO SECOND",
            Self::MonthInterval => "INTERVAL YEAR TO MONTH",
            Self::Decimal(precision, scale) => return write!(f, "DECIMAL({precision}, {scale})"),
            Self::Time => "TIME",
            Self::Timestamp(precision) => return write!(f, "TIMESTAMP({precision})"),
            Self::TimestampLtz(precision) => return write!(f, "TIMESTAMP_LTZ({precision})"),
            Self::Array(item) => return write!(f, "ARRAY<{}>", item.ty),
            Self::Map(entry) => {
                let parts: Vec<_> = entry.ty.children().iter().map(|part| part.ty.to_string()).collect();
                return write!(f, "MAP<{}>", parts.join(", "));
            }
            Self::Row(fields) => {
                let fields: Vec<_> = fields.iter().map(|field| format!("{} {}", field.name, field.ty)).collect();
                return write!(f, "ROW<{}>", fields.join(", "));
            }
        };
        f.write_str(name)
    }
}
