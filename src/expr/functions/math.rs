//! Rounding and the functions of real numbers.

use arrow::datatypes::i256;

use super::{Call, Function, Takes, function, time};
use crate::data::decimal::{self, MAX_PRECISION};
use crate::data::{Fault, Type};
use crate::expr::Scalar;

pub const ALL: &[Function] = &[
    function(&["ABS"], 1..=1, |call| same_type(call, f64::abs, |value, _| value.abs())),
    function(&["SIGN"], 1..=1, |call| {
        same_type(call, |value| if value == 0.0 { value } else { value.signum() }, |value, one| value.signum() * one)
    }),
    function(&["FLOOR"], 1..=2, |call| whole(call, false)),
    function(&["CEIL", "CEILING"], 1..=2, |call| whole(call, true)),
    function(&["ROUND"], 1..=2, |call| round(&call, true)),
    function(&["TRUNCATE"], 1..=2, |call| round(&call, false)),
    function(&["PI"], 0..=0, |_| Scalar::literal(Type::Double, |out| Ok(out.push_float(std::f64::consts::PI)))),
    function(&["E"], 0..=0, |_| Scalar::literal(Type::Double, |out| Ok(out.push_float(std::f64::consts::E)))),
    function(&["POWER", "POW"], 2..=2, |call| real_pair(call, f64::powf)),
    function(&["ATAN2"], 2..=2, |call| real_pair(call, f64::atan2)),
    function(&["LOG"], 1..=2, |call| match call.args.len() {
        1 => real(call, f64::ln),
        _ => real_pair(call, |base, value| value.ln() / base.ln()),
    }),
    function(&["LN"], 1..=1, |call| real(call, f64::ln)),
    function(&["LOG2"], 1..=1, |call| real(call, |value| value.ln() / std::f64::consts::LN_2)),
    function(&["LOG10"], 1..=1, |call| real(call, f64::log10)),
    function(&["EXP"], 1..=1, |call| real(call, f64::exp)),
    function(&["SQRT"], 1..=1, |call| real(call, f64::sqrt)),
    function(&["SIN"], 1..=1, |call| real(call, f64::sin)),
    function(&["COS"], 1..=1, |call| real(call, f64::cos)),
    function(&["TAN"], 1..=1, |call| real(call, f64::tan)),
    function(&["ASIN"], 1..=1, |call| real(call, f64::asin)),
    function(&["ACOS"], 1..=1, |call| real(call, f64::acos)),
    function(&["ATAN"], 1..=1, |call| real(call, f64::atan)),
    function(&["DEGREES"], 1..=1, |call| real(call, f64::to_degrees)),
    function(&["RADIANS"], 1..=1, |call| real(call, f64::to_radians)),
];

fn real(call: Call, apply: fn(f64) -> f64) -> Result<Scalar, Fault> {
    call.taking(&[Takes::Double])?.strict(Type::Double, move |args, out| Ok(out.push_float(apply(args.float(0)))))
}

fn real_pair(call: Call, apply: fn(f64, f64) -> f64) -> Result<Scalar, Fault> {
    let call = call.taking(&[Takes::Double])?;
    call.strict(Type::Double, move |args, out| Ok(out.push_float(apply(args.float(0), args.float(1)))))
}

/// `exact` gets a scaled integer, and what 1 is at that scale.
fn same_type(call: Call, float: fn(f64) -> f64, exact: fn(i128, i128) -> i128) -> Result<Scalar, Fault> {
    match call.ty(0).clone() {
        ty @ (Type::Float | Type::Double) => call.strict(ty, move |args, out| Ok(out.push_float(float(args.float(0))))),
        ty @ Type::Decimal(precision, scale) => call.strict(ty, move |args, out| {
            Ok(out.push_decimal(decimal::fit(exact(args.decimal(0), 10i128.pow(scale.into())).into(), precision)))
        }),
        ty if ty.is_integer() => call.strict(ty.clone(), move |args, out| {
            Ok(out.push_int(ty.checked(i64::try_from(exact(args.int(0).into(), 1)).ok())?))
        }),
        _ => Err(call.wrong_types()),
    }
}

fn whole(call: Call, up: bool) -> Result<Scalar, Fault> {
    match *call.ty(0) {
        _ if call.args.len() == 2 => time::round_to_unit(&call, up),
        Type::Decimal(precision, scale) => call.strict(Type::Decimal(precision, 0), move |args, out| {
            let (value, one) = (args.decimal(0), 10i128.pow(scale.into()));
            Ok(out.push_decimal(Some(value.div_euclid(one) + i128::from(up && value % one != 0))))
        }),
        _ => same_type(call, if up { f64::ceil } else { f64::floor }, |value, _| value),
    }
}

/// Keeps `places` digits after the point of a value of `scale`, and stays at that scale.
fn round_scaled(value: i128, scale: i32, places: i32, half_up: bool) -> Option<i256> {
    let Some(unit) = decimal::shift(i256::ONE, (scale - places).max(0)) else { return Some(i256::ZERO) };
    let units = if half_up { decimal::divide(value.into(), unit) } else { i256::from(value) / unit };
    units.checked_mul(unit)
}

/// Java rounds the shortest digits that identify a double, not its binary value.
fn round_double(value: f64, places: i32, half_up: bool) -> Option<f64> {
    let text = format!("{value:e}");
    let (mantissa, exponent) = text.split_once('e')?;
    let scale =
        mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32) - exponent.parse::<i32>().ok()?;
    let rounded = round_scaled(mantissa.replace('.', "").parse().ok()?, scale, places, half_up)?;
    format!("{rounded}e{}", -scale).parse().ok()
}

fn round(call: &Call, half_up: bool) -> Result<Scalar, Fault> {
    let places = call.constant_int_or(1, 0)?.clamp(-400, 400) as i32;
    match call.ty(0).clone() {
        ty @ (Type::Float | Type::Double) => call.strict(ty.clone(), move |args, out| {
            Ok(out.push_float(ty.rounded(round_double(args.float(0), places, half_up).unwrap_or(args.float(0)))))
        }),
        Type::Decimal(_, scale) if places >= scale.into() => Ok(call.args[0].clone()),
        Type::Decimal(precision, from) => {
            let scale = places.max(0) as u8;
            let precision = (1 + precision - from + scale).min(MAX_PRECISION);
            call.strict(Type::Decimal(precision, scale), move |args, out| {
                let rounded = round_scaled(args.decimal(0), from.into(), places, half_up);
                Ok(out.push_decimal(rounded.and_then(|value| decimal::rescale(value, from.into(), precision, scale))))
            })
        }
        ty if ty.is_integer() => call.strict(ty.clone(), move |args, out| {
            let rounded = round_scaled(args.int(0).into(), 0, places, half_up).and_then(i256::to_i128);
            Ok(out.push_int(ty.checked(rounded.and_then(|value| i64::try_from(value).ok()))?))
        }),
        _ => Err(call.wrong_types()),
    }
}
