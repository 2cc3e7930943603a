//! `CAST` and `TRY_CAST`. A value that the target cannot hold is a fault, never another number.

use std::fmt;

use super::Scalar;
use super::kernel::strict;
use crate::data::temporal::{self, DAY_SECONDS};
use crate::data::{ColumnBuilder, ColumnView, Fault, Layout, Type, decimal, number};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cast {
    pub to: Type,
    /// The `n` of `VARCHAR(n)` or `CHAR(n)`, to which text is cut.
    pub length: Option<usize>,
    /// `CHAR(n)` also pads.
    pub padded: bool,
    /// `TRY_CAST` gives NULL in place of a fault.
    pub lenient: bool,
}

impl Cast {
    pub fn to(ty: Type) -> Self {
        Self { to: ty, length: None, padded: false, lenient: false }
    }
}

impl fmt::Display for Cast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.lenient { "TRY_CAST AS " } else { "CAST AS " })?;
        match self.length {
            Some(length) => write!(f, "{}CHAR({length})", if self.padded { "" } else { "VAR" }),
            None => self.to.fmt(f),
        }
    }
}

pub fn cast(value: &Scalar, cast: &Cast) -> Result<Scalar, Fault> {
    let (from, to) = (&value.ty, &cast.to);
    if *from == Type::Null {
        return Scalar::null(to.clone());
    }
    let name = cast.to_string();
    if let Some(length) = cast.length {
        let (text, padded) = (self::cast(value, &Cast::to(Type::String))?, cast.padded);
        return strict(&name, &[text], Type::String, move |args, out| match (args.text(0), padded) {
            (text, true) => out.push_bytes(format!("{text:length$.length$}")),
            (text, false) => out.push_bytes(format!("{text:.length$}")),
        });
    }
    if keeps_values(from, to) {
        let mut retyped = value.clone();
        retyped.ty = to.clone();
        return Ok(retyped);
    }
    let (convert, lenient) = (converter(from, to)?, cast.lenient);
    let mut result = strict(&name, std::slice::from_ref(value), to.clone(), move |args, out| {
        match convert(&args.columns[0], args.row, out) {
            Err(_) if lenient => {
                out.truncate(args.row);
                Ok(out.push_null())
            }
            outcome => outcome,
        }
    })?;
    // An integer that does not fit a narrower one is a fault, so no two become the same.
    let exact = from.exact_digits().is_some() || matches!(from, Type::Date | Type::Boolean);
    let keeps_apart = (exact && *to == Type::String) || (from.is_integer() && to.is_integer() && !lenient);
    result.one_to_one_with = value.one_to_one_with.filter(|_| keeps_apart);
    Ok(result)
}

fn keeps_values(from: &Type, to: &Type) -> bool {
    match (from.timestamp_precision(), to.timestamp_precision()) {
        (Some(from), Some(to)) => from <= to && temporal::ticks_per_second(from) == temporal::ticks_per_second(to),
        _ if from.is_integer() && to.is_integer() => from.exact_digits() <= to.exact_digits(),
        _ => from == to || (*from == Type::Float && *to == Type::Double),
    }
}

/// Converts one value that is not NULL.
type Converter = Box<dyn Fn(&ColumnView, usize, &mut ColumnBuilder) -> Result<(), Fault> + Send + Sync>;

fn converter(from: &Type, to: &Type) -> Result<Converter, Fault> {
    let found: Option<Converter> = match (from, to) {
        _ if *from == Type::Null || keeps_values(from, to) => {
            Some(Box::new(|column, row, out| out.push_from(column, row)))
        }
        (_, Type::String) => to_text(from.clone()),
        (Type::String, _) => from_text(to.clone()),
        _ if from.is_nested() && std::mem::discriminant(from) == std::mem::discriminant(to) => nested(from, to)?,
        _ if from.is_numeric() || *from == Type::Boolean => from_number(from, to.clone()),
        _ => from_temporal(from, to.clone()),
    };
    found.ok_or_else(|| {
        let hint = match (from.is_numeric(), to.timestamp_precision()) {
            (true, Some(_)) => "; use TO_TIMESTAMP_LTZ(value, 3) for milliseconds",
            _ => "",
        };
        Fault::new(format_args!("{from} cannot be cast to {to}{hint}"))
    })
}

fn nested(from: &Type, to: &Type) -> Result<Option<Converter>, Fault> {
    if from.children().len() != to.children().len() {
        return Ok(None);
    }
    let pairs = from.children().iter().zip(to.children());
    let children = pairs.map(|(from, to)| converter(&from.ty, &to.ty)).collect::<Result<Vec<_>, _>>()?;
    let is_list = from.layout() == Layout::List;
    Ok(Some(Box::new(move |column, row, out| {
        for ((convert, child), out) in children.iter().zip(&column.children).zip(&mut out.children) {
            for row in if is_list { column.items(row) } else { row..row + 1 } {
                if child.is_null(row) { out.push_null() } else { convert(child, row, out)? }
            }
        }
        Ok(out.push_nested())
    })))
}

fn to_text(from: Type) -> Option<Converter> {
    if from.is_nested() || matches!(from, Type::DayInterval | Type::MonthInterval) {
        return None;
    }
    Some(Box::new(move |column, row, out| {
        out.push_written(|out| match &from {
            Type::Boolean => out.extend_from_slice(if column.bool(row) { b"TRUE" } else { b"FALSE" }),
            Type::Float | Type::Double => number::write_float(out, column.float(row), &from),
            Type::Decimal(_, scale) => decimal::write_plain(out, column.decimal(row), (*scale).into()),
            Type::Bytes => out.extend_from_slice(String::from_utf8_lossy(column.bytes(row)).as_bytes()),
            Type::Date => temporal::write_date(out, column.int(row)),
            Type::Time => temporal::write_time(out, (column.int(row) / 1000, 0), 0),
            Type::Timestamp(precision) | Type::TimestampLtz(precision) => {
                let instant = truncated(temporal::split(column.int(row), *precision), *precision);
                temporal::write_timestamp(out, instant, b' ', *precision);
            }
            _ => number::write_int(out, column.int(row)),
        })
    }))
}

fn truncated((seconds, nanos): (i64, u32), precision: u8) -> (i64, u32) {
    (seconds, nanos - nanos % 10u32.pow(9 - u32::from(precision)))
}

fn push_instant(out: &mut ColumnBuilder, to: &Type, instant: (i64, u32)) -> Result<(), Fault> {
    let value = match to {
        Type::Time => Some(instant.0.rem_euclid(DAY_SECONDS) * 1000),
        Type::Timestamp(precision) | Type::TimestampLtz(precision) => {
            let (seconds, nanos) = truncated(instant, *precision);
            temporal::join(seconds, nanos, *precision)
        }
        _ => Some(instant.0.div_euclid(DAY_SECONDS)),
    };
    Ok(out.push_int(to.checked(value)?))
}

fn from_text(to: Type) -> Option<Converter> {
    if to.is_nested() || matches!(to, Type::DayInterval | Type::MonthInterval) {
        return None;
    }
    Some(Box::new(move |column, row, out| {
        let text = column.text(row);
        match &to {
            Type::Boolean => match text.to_ascii_lowercase().as_str() {
                "t" | "true" | "y" | "yes" | "1" => out.push_bool(true),
                "f" | "false" | "n" | "no" | "0" => out.push_bool(false),
                _ => return Err(Fault::not_a(text, &to)),
            },
            Type::Float | Type::Double => out.push_float(number::parse_float(text, &to)?),
            Type::Decimal(precision, scale) => out.push_decimal(decimal::parse(text, *precision, *scale)?),
            Type::Bytes => out.push_bytes(text)?,
            Type::Date => push_instant(out, &to, temporal::split(temporal::parse_timestamp(text, 3)?, 3))?,
            Type::Time => out.push_int(temporal::parse_time(text)?),
            Type::Timestamp(precision) | Type::TimestampLtz(precision) => {
                push_instant(out, &to, temporal::split(temporal::parse_timestamp(text, *precision)?, *precision))?;
            }
            _ => {
                let (whole, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
                let value = whole.parse::<i64>().ok().filter(|_| fraction.bytes().all(|digit| digit.is_ascii_digit()));
                out.push_int(to.checked(value.ok_or_else(|| Fault::not_a(text, &to))?)?);
            }
        }
        Ok(())
    }))
}

fn from_number(from: &Type, to: Type) -> Option<Converter> {
    if !to.is_numeric() && to != Type::Boolean {
        return None;
    }
    Some(match *from {
        Type::Float | Type::Double => Box::new(move |column, row, out| {
            let value = column.float(row);
            match to {
                Type::Boolean => out.push_bool(value != 0.0),
                Type::Float | Type::Double => out.push_float(to.rounded(value)),
                Type::Decimal(precision, scale) => out.push_decimal(decimal::from_double(value, precision, scale)?),
                _ => out.push_int(to.checked(i64::try_from(value as i128).ok().filter(|_| !value.is_nan()))?),
            }
            Ok(())
        }),
        Type::Decimal(_, scale) => Box::new(move |column, row, out| push_exact(out, &to, column.decimal(row), scale)),
        Type::Boolean => Box::new(move |column, row, out| push_exact(out, &to, column.bool(row).into(), 0)),
        _ => Box::new(move |column, row, out| push_exact(out, &to, column.int(row).into(), 0)),
    })
}

fn push_exact(out: &mut ColumnBuilder, to: &Type, value: i128, scale: u8) -> Result<(), Fault> {
    match *to {
        Type::Boolean => out.push_bool(value != 0),
        Type::Float | Type::Double => out.push_float(to.rounded(decimal::to_double(value, scale))),
        Type::Decimal(precision, to_scale) => {
            out.push_decimal(decimal::rescale(value, scale.into(), precision, to_scale))
        }
        _ => out.push_int(to.checked(i64::try_from(value / 10i128.pow(scale.into())).ok())?),
    }
    Ok(())
}

fn from_temporal(from: &Type, to: Type) -> Option<Converter> {
    use Type::{Date, Time, Timestamp, TimestampLtz};
    Some(match (from, &to) {
        (Date, Timestamp(_) | TimestampLtz(_)) => {
            Box::new(move |column, row, out| push_instant(out, &to, (column.int(row) * DAY_SECONDS, 0)))
        }
        (Time, Timestamp(_) | TimestampLtz(_))
        | (Timestamp(_) | TimestampLtz(_), Date | Time | Timestamp(_) | TimestampLtz(_)) => {
            let precision = from.timestamp_precision().unwrap_or(3);
            Box::new(move |column, row, out| push_instant(out, &to, temporal::split(column.int(row), precision)))
        }
        _ => return None,
    })
}
