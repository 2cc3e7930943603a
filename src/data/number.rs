//! Integers and floating-point numbers as text, spelled as Java spells them.

use std::io::Write;

use super::{Fault, Type};

#[inline]
pub fn write_int(out: &mut Vec<u8>, value: i64) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// `1.0`, `0.001`, `1.0E7`, `NaN`.
pub fn write_float(out: &mut Vec<u8>, value: f64, ty: &Type) {
    if !value.is_finite() {
        let name = if value.is_nan() {
            "NaN"
        } else if value > 0.0 {
            "Infinity"
        } else {
            "-Infinity"
        };
        return out.extend_from_slice(name.as_bytes());
    }
    let start = out.len();
    let plain = value == 0.0 || (1e-3..1e7).contains(&value.abs());
    // Writing to a vector cannot fail.
    let _ = match (ty, plain) {
        (Type::Float, true) => write!(out, "{}", value as f32),
        (Type::Float, false) => write!(out, "{:E}", value as f32),
        (_, true) => write!(out, "{value}"),
        (_, false) => write!(out, "{value:E}"),
    };
    if !out[start..].contains(&b'.') {
        let end = out[start..].iter().position(|&byte| byte == b'E').map_or(out.len(), |at| start + at);
        out.splice(end..end, *b".0");
    }
}

pub fn parse_float(text: &str, ty: &Type) -> Result<f64, Fault> {
    let number = text.trim();
    let value = if *ty == Type::Float { number.parse::<f32>().map(f64::from) } else { number.parse() };
    let named = matches!(number.trim_start_matches(['+', '-']), "NaN" | "Infinity");
    value.ok().filter(|value| value.is_finite() || named).ok_or_else(|| Fault::not_a(text, ty))
}
