//! Which types Flink converts without being asked.

use super::{Cast, Scalar, cast};
use crate::data::decimal::MAX_PRECISION;
use crate::data::{Fault, Field, Type};

/// The narrowest type that holds the values of both.
pub fn common_type(left: &Type, right: &Type) -> Result<Type, Fault> {
    use Type::{Date, Decimal, Double, Float, Null, Timestamp, TimestampLtz};
    let merge = |left: &Field, right: &Field| Ok(Field::new(&left.name, common_type(&left.ty, &right.ty)?));
    Ok(match (left, right) {
        _ if left == right => left.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (Float, other) | (other, Float) if other.is_integer() => Float,
        (Float | Double, other) | (other, Float | Double) if other.is_numeric() => Double,
        _ if let (Some((left_precision, left_scale)), Some((right_precision, right_scale))) =
            (left.exact_digits(), right.exact_digits()) =>
        {
            if left.is_integer() && right.is_integer() {
                return Ok(if left_precision > right_precision { left } else { right }.clone());
            }
            let whole = (left_precision - left_scale).max(right_precision - right_scale);
            let scale = left_scale.max(right_scale).min(MAX_PRECISION - whole);
            Decimal(whole + scale, scale)
        }

        (Timestamp(left), Timestamp(right)) => Timestamp(*left.max(right)),
        (Timestamp(left) | TimestampLtz(left), Timestamp(right) | TimestampLtz(right)) => {
            TimestampLtz(*left.max(right))
        }
        (Date, other @ (Timestamp(_) | TimestampLtz(_))) | (other @ (Timestamp(_) | TimestampLtz(_)), Date) => {
            other.clone()
        }
        (Type::Array(left), Type::Array(right)) => Type::Array(Box::new(merge(left, right)?)),
        (Type::Map(left), Type::Map(right)) => Type::Map(Box::new(merge(left, right)?)),
        (Type::Row(left), Type::Row(right)) if left.len() == right.len() => {
            Type::Row(left.iter().zip(right).map(|(left, right)| merge(left, right)).collect::<Result<_, Fault>>()?)
        }
        _ => return Err(Fault::new(format_args!("{left} and {right} have no common type; CAST one of them"))),
    })
}

/// Casts all to their common type.
pub fn unify(args: &[Scalar]) -> Result<(Vec<Scalar>, Type), Fault> {
    let ty = args.iter().try_fold(Type::Null, |ty, arg| common_type(&ty, &arg.ty))?;
    Ok((args.iter().map(|arg| convert(arg, &ty)).collect::<Result<_, _>>()?, ty))
}

pub fn convert(value: &Scalar, to: &Type) -> Result<Scalar, Fault> {
    cast(value, &Cast::to(to.clone()))
}

/// Whether an `INSERT` may put a value of one type into a column of the other.
pub fn assignable(from: &Type, to: &Type) -> bool {
    use Type::{Date, Decimal, Double, Float, Null, Time, Timestamp, TimestampLtz};
    match (from, to) {
        (Null, _) => true,
        _ if from.is_integer() && to.is_integer() => from.exact_digits() <= to.exact_digits(),
        (Double, Float) => false,
        (_, Float | Double | Decimal(..)) => from.is_numeric(),
        (Timestamp(_) | TimestampLtz(_), Timestamp(_) | TimestampLtz(_)) | (Timestamp(_), Date | Time) => true,
        _ => {
            let (left, right) = (from.children(), to.children());
            std::mem::discriminant(from) == std::mem::discriminant(to)
                && left.len() == right.len()
                && left.iter().zip(right).all(|(left, right)| assignable(&left.ty, &right.ty))
        }
    }
}
