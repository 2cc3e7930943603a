//! `+ - * / %`, with Flink's result types. Integers never wrap: overflow is a fault.

use arrow::datatypes::i256;

use super::{Call, Function, function, time};
use crate::data::decimal::{self, MAX_PRECISION};
use crate::data::{Fault, Type};
use crate::expr::Scalar;
use crate::expr::coerce::{convert, unify};

pub const ALL: &[Function] = &[
    function(&["+"], 2..=2, |call| binary(call, Operator::Add)),
    function(&["-"], 2..=2, |call| binary(call, Operator::Subtract)),
    function(&["*"], 2..=2, |call| binary(call, Operator::Multiply)),
    function(&["/"], 2..=2, |call| binary(call, Operator::Divide)),
    function(&["MOD"], 2..=2, |call| binary(call, Operator::Modulo)),
    function(&["unary -"], 1..=1, negate),
];

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}

fn is_interval(ty: &Type) -> bool {
    matches!(ty, Type::DayInterval | Type::MonthInterval)
}

fn binary(mut call: Call, operator: Operator) -> Result<Scalar, Fault> {
    use Operator::{Add, Divide, Modulo, Multiply, Subtract};
    for (arg, other) in [(0, 1), (1, 0)] {
        if *call.ty(arg) == Type::Null {
            call.args[arg] = Scalar::null(call.ty(other).clone())?;
        }
    }
    let (left, right) = (call.ty(0).clone(), call.ty(1).clone());
    match operator {
        Modulo if left.is_integer() && right.is_integer() => integers(&call, operator, right),
        _ if left.is_integer() && right.is_integer() => integers(&call, operator, unify(&call.args)?.1),
        _ if let (Some(left), Some(right)) = (left.exact_digits(), right.exact_digits()) => {
            decimals(call, operator, left, right)
        }
        _ if left.is_numeric() && right.is_numeric() => floats(call, operator),
        Add | Subtract if is_interval(&left) && left == right => integers(&call, operator, left),
        Multiply | Divide if is_interval(&left) && right.is_integer() => integers(&call, operator, left),
        Multiply if left.is_integer() && is_interval(&right) => integers(&call, operator, right),
        Add | Subtract if is_interval(&right) => time::add_interval(&call, if operator == Add { 1 } else { -1 }),
        Add if is_interval(&left) => {
            call.args.swap(0, 1);
            time::add_interval(&call, 1)
        }
        _ => Err(call.wrong_types()),
    }
}

fn division_by_zero() -> Fault {
    Fault::new("division by zero")
}

fn integers(call: &Call, operator: Operator, ty: Type) -> Result<Scalar, Fault> {
    call.strict(ty.clone(), move |args, out| {
        let (left, right) = (args.int(0), args.int(1));
        let value = match operator {
            Operator::Add => left.checked_add(right),
            Operator::Subtract => left.checked_sub(right),
            Operator::Multiply => left.checked_mul(right),
            _ if right == 0 => return Err(division_by_zero()),
            Operator::Divide => left.checked_div(right),
            Operator::Modulo => Some(left.wrapping_rem(right)),
        };
        Ok(out.push_int(ty.checked(value)?))
    })
}

fn floats(call: Call, operator: Operator) -> Result<Scalar, Fault> {
    let (args, ty) = unify(&call.args)?;
    Call { args, ..call }.strict(ty.clone(), move |args, out| {
        let (left, right) = (args.float(0), args.float(1));
        Ok(out.push_float(ty.rounded(match operator {
            Operator::Add => left + right,
            Operator::Subtract => left - right,
            Operator::Multiply => left * right,
            Operator::Divide => left / right,
            Operator::Modulo => left % right,
        })))
    })
}

/// Precision and scale of a result. Past 38 digits the fraction gives way, down to six digits.
fn decimal_result(operator: Operator, (p1, s1): (u8, u8), (p2, s2): (u8, u8)) -> (u8, u8) {
    let (whole, scale) = match operator {
        Operator::Add | Operator::Subtract => ((p1 - s1).max(p2 - s2) + 1, s1.max(s2)),
        Operator::Multiply => (p1 - s1 + p2 - s2 + 1, s1 + s2),
        Operator::Divide => (p1 - s1 + s2, (s1 + p2 + 1).max(6)),
        Operator::Modulo if s1 == 0 && s2 == 0 => (p2, 0),
        Operator::Modulo => ((p1 - s1).min(p2 - s2), s1.max(s2)),
    };
    if whole + scale <= MAX_PRECISION {
        return (whole + scale, scale);
    }
    (MAX_PRECISION, MAX_PRECISION.saturating_sub(whole).max(scale.min(6)))
}

fn decimals(mut call: Call, operator: Operator, left: (u8, u8), right: (u8, u8)) -> Result<Scalar, Fault> {
    for (arg, (precision, scale)) in call.args.iter_mut().zip([left, right]) {
        *arg = convert(arg, &Type::Decimal(precision, scale))?;
    }
    let (precision, scale) = decimal_result(operator, left, right);
    let (left_scale, right_scale) = (i32::from(left.1), i32::from(right.1));
    let common = left_scale.max(right_scale);
    // The exact result and its scale. Two values of 38 digits leave room in 256 bits.
    let exact = move |left: i256, right: i256| {
        let aligned = || decimal::shift(left, common - left_scale).zip(decimal::shift(right, common - right_scale));
        Some(match operator {
            Operator::Add => aligned().map(|(left, right)| (left + right, common))?,
            Operator::Subtract => aligned().map(|(left, right)| (left - right, common))?,
            Operator::Modulo => aligned().map(|(left, right)| (left % right, common))?,
            Operator::Multiply => (left * right, left_scale + right_scale),
            Operator::Divide => {
                let by = i32::from(scale) + right_scale - left_scale;
                (decimal::divide(decimal::shift(left, by.max(0))?, decimal::shift(right, (-by).max(0))?), scale.into())
            }
        })
    };
    call.strict(Type::Decimal(precision, scale), move |args, out| {
        if args.decimal(1) == 0 && matches!(operator, Operator::Divide | Operator::Modulo) {
            return Err(division_by_zero());
        }
        let result = exact(args.decimal(0).into(), args.decimal(1).into());
        Ok(out.push_decimal(result.and_then(|(value, from)| decimal::rescale(value, from, precision, scale))))
    })
}

fn negate(call: Call) -> Result<Scalar, Fault> {
    match call.ty(0).clone() {
        ty @ (Type::Float | Type::Double) => call.strict(ty, |args, out| Ok(out.push_float(-args.float(0)))),
        ty @ Type::Decimal(..) => call.strict(ty, |args, out| Ok(out.push_decimal(Some(-args.decimal(0))))),
        ty if ty.is_integer() || is_interval(&ty) => {
            call.strict(ty.clone(), move |args, out| Ok(out.push_int(ty.checked(args.int(0).checked_neg())?)))
        }
        _ => Err(call.wrong_types()),
    }
}
