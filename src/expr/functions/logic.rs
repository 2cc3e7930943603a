//! Comparisons, three-valued logic and conditionals.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray};
use arrow::compute::kernels::zip::zip;
use arrow::compute::{and_kleene, is_null, or_kleene};
use arrow::datatypes::Schema;
use arrow::error::ArrowError;
use datafusion_expr::Operator;
use datafusion_physical_expr::expressions::{BinaryExpr, CaseExpr, InListExpr, IsNullExpr, NotExpr};

use super::{Call, Function, MANY, Takes, function};
use crate::data::{Fault, Layout, Type};
use crate::expr::Scalar;
use crate::expr::coerce::{convert, unify};
use crate::expr::kernel::{batchwise, evaluate, rowwise};

pub const ALL: &[Function] = &[
    function(&["="], 2..=2, |call| compare(call, Operator::Eq, |order| order == Some(Ordering::Equal))),
    function(&["<>"], 2..=2, |call| compare(call, Operator::NotEq, |order| order != Some(Ordering::Equal))),
    function(&["<"], 2..=2, |call| compare(call, Operator::Lt, |order| order.is_some_and(Ordering::is_lt))),
    function(&["<="], 2..=2, |call| compare(call, Operator::LtEq, |order| order.is_some_and(Ordering::is_le))),
    function(&[">"], 2..=2, |call| compare(call, Operator::Gt, |order| order.is_some_and(Ordering::is_gt))),
    function(&[">="], 2..=2, |call| compare(call, Operator::GtEq, |order| order.is_some_and(Ordering::is_ge))),
    function(&["IS DISTINCT FROM"], 2..=2, distinct),
    function(&["BETWEEN"], 3..=3, |call| {
        let bound = |name, arg: usize| Function::call(name, vec![call.args[0].clone(), call.args[arg].clone()]);
        Function::call("AND", vec![bound(">=", 1)?, bound("<=", 2)?])
    }),
    function(&["IN"], 2..=MANY, in_list),
    function(&["AND"], 2..=2, |call| connective(call, false)),
    function(&["OR"], 2..=2, |call| connective(call, true)),
    function(&["NOT"], 1..=1, |call| {
        let call = call.taking(&[Takes::Boolean])?;
        let not = NotExpr::new(call.args[0].physical.clone());
        Scalar::derived(call.name, &call.args, Type::Boolean, Arc::new(not))
    }),
    function(&["IS NULL"], 1..=1, |call| {
        let test = IsNullExpr::new(call.args[0].physical.clone());
        Scalar::derived(call.name, &call.args, Type::Boolean, Arc::new(test))
    }),
    function(&["IS TRUE"], 1..=1, |call| is(call, true)),
    function(&["IS FALSE"], 1..=1, |call| is(call, false)),
    function(&["CASE"], 3..=MANY, case),
    function(&["IF"], 3..=3, case),
    function(&["COALESCE"], 1..=MANY, coalesce),
    function(&["IFNULL"], 2..=2, coalesce),
    function(&["NULLIF"], 2..=2, |call| {
        let equal = Function::call("=", call.args.clone())?;
        Function::call("CASE", vec![equal, Scalar::null(Type::Null)?, call.args[0].clone()])
    }),
    function(&["GREATEST"], 1..=MANY, |call| extreme(call, Ordering::Greater)),
    function(&["LEAST"], 1..=MANY, |call| extreme(call, Ordering::Less)),
];

/// Converts the operands of a comparison to one type. Text beside a date or time is read as one.
fn comparable(mut call: Call) -> Result<(Call, Type), Fault> {
    let temporal = |ty: &Type| matches!(ty, Type::Date | Type::Time) || ty.timestamp_precision().is_some();
    if let Some(ty) = call.args.iter().map(|arg| arg.ty.clone()).find(temporal) {
        for arg in call.args.iter_mut().filter(|arg| arg.ty == Type::String) {
            *arg = convert(arg, &ty)?;
        }
    }
    match unify(&call.args) {
        Ok((args, Type::Null)) => Ok((Call { args, ..call }.taking(&[Takes::Boolean])?, Type::Boolean)),
        Ok((args, ty)) if !ty.is_nested() => Ok((Call { args, ..call }, ty)),
        _ => Err(call.wrong_types()),
    }
}

fn compare(call: Call, operator: Operator, holds: fn(Option<Ordering>) -> bool) -> Result<Scalar, Fault> {
    let (call, ty) = comparable(call)?;
    if ty.layout() == Layout::Float {
        // Arrow orders NaN and negative zero; Java does not.
        return call.strict(Type::Boolean, move |args, out| {
            Ok(out.push_bool(holds(args.float(0).partial_cmp(&args.float(1)))))
        });
    }
    binary(&call, operator)
}

fn binary(call: &Call, operator: Operator) -> Result<Scalar, Fault> {
    let comparison = BinaryExpr::new(call.args[0].physical.clone(), operator, call.args[1].physical.clone());
    Scalar::derived(call.name, &call.args, Type::Boolean, Arc::new(comparison))
}

fn distinct(call: Call) -> Result<Scalar, Fault> {
    binary(&comparable(call)?.0, Operator::IsDistinctFrom)
}

fn in_list(call: Call) -> Result<Scalar, Fault> {
    let (call, ty) = comparable(call)?;
    let (needle, list) = (&call.args[0], &call.args[1..]);
    if ty.layout() != Layout::Float && list.iter().all(|item| item.constant().is_some()) {
        let items = list.iter().filter_map(|item| item.constant().cloned());
        let set = datafusion_common::ScalarValue::iter_to_array(items)?;
        // DataFusion checks the operand's type against a schema, which need hold only its columns.
        let stand_in = Arc::new(datafusion_physical_expr::expressions::Literal::new(ty.arrow().try_into()?));
        let search = Arc::new(InListExpr::try_new_from_array(stand_in, set, false, &Schema::empty())?);
        let operands = call.args.iter().map(|arg| arg.physical.clone()).collect();
        let search = datafusion_physical_expr::PhysicalExpr::with_new_children(search, operands)?;
        return Scalar::derived(call.name, &call.args, Type::Boolean, search);
    }
    any_equal(needle, list)
}

/// Halves the list, so that a long one makes a shallow expression.
fn any_equal(needle: &Scalar, list: &[Scalar]) -> Result<Scalar, Fault> {
    if let [item] = list {
        return Function::call("=", vec![needle.clone(), item.clone()]);
    }
    let (left, right) = list.split_at(list.len() / 2);
    Function::call("OR", vec![any_equal(needle, left)?, any_equal(needle, right)?])
}

/// An operator whose right side counts only in the rows that the left leaves `undecided`, so that
/// `n <> 0 AND x / n > 1` is no fault. Computing all rows is faster, and is tried first.
fn short_circuit(
    call: &Call,
    ty: Type,
    undecided: impl Fn(&ArrayRef) -> Result<BooleanArray, ArrowError> + Send + Sync + 'static,
    combine: impl Fn(&ArrayRef, &ArrayRef) -> Result<ArrayRef, ArrowError> + Send + Sync + 'static,
) -> Result<Scalar, Fault> {
    batchwise(call.name, &call.args, ty, move |args, batch| {
        let left = evaluate(&args[0], batch)?;
        let right = match evaluate(&args[1], batch) {
            Ok(right) => right,
            Err(fault) => {
                let needed = undecided(&left)?;
                if needed.true_count() == needed.len() {
                    return Err(fault);
                }
                args[1].evaluate_selection(batch, &needed)?.into_array(batch.num_rows())?
            }
        };
        Ok(combine(&left, &right)?)
    })
}

/// AND is decided by FALSE, and OR by TRUE.
fn connective(call: Call, decisive: bool) -> Result<Scalar, Fault> {
    let join = if decisive { or_kleene } else { and_kleene };
    short_circuit(
        &call.taking(&[Takes::Boolean])?,
        Type::Boolean,
        move |left| Ok(left.as_boolean().iter().map(|value| Some(value != Some(decisive))).collect()),
        move |left, right| Ok(Arc::new(join(left.as_boolean(), right.as_boolean())?)),
    )
}

fn coalesce(call: Call) -> Result<Scalar, Fault> {
    let (args, ty) = unify(&call.args)?;
    if let [only] = &args[..] {
        return Ok(only.clone());
    }
    let (first, last) = args.split_at(args.len() / 2);
    let args = vec![Function::call("COALESCE", first.to_vec())?, Function::call("COALESCE", last.to_vec())?];
    short_circuit(
        &Call { name: "COALESCE", args },
        ty,
        |left| is_null(left),
        |left, right| zip(&is_null(left)?, right, left),
    )
}

fn is(call: Call, wanted: bool) -> Result<Scalar, Fault> {
    let call = call.taking(&[Takes::Boolean])?;
    rowwise(call.name, &call.args, Type::Boolean, move |args, out| {
        Ok(out.push_bool(!args.is_null(0) && args.columns[0].bool(args.row) == wanted))
    })
}

/// The arguments are pairs of a condition and a result, and then the result for all else.
fn case(call: Call) -> Result<Scalar, Fault> {
    let (branches, otherwise) = call.args.as_chunks::<2>();
    let conditions = branches.iter().map(|[condition, _]| condition.clone()).collect();
    let conditions = Call { name: "WHEN", args: conditions }.taking(&[Takes::Boolean])?.args;
    let results: Vec<_> = branches.iter().map(|[_, result]| result).chain(otherwise).cloned().collect();
    let (results, ty) = unify(&results)?;
    let pairs = conditions.iter().zip(&results).map(|(when, then)| (when.physical.clone(), then.physical.clone()));
    let physical = CaseExpr::try_new(None, pairs.collect(), results.last().map(|last| last.physical.clone()))?;
    Scalar::derived("CASE", &call.args, ty, Arc::new(physical))
}

fn extreme(call: Call, wanted: Ordering) -> Result<Scalar, Fault> {
    let (call, ty) = comparable(call)?;
    let layout = ty.layout();
    call.strict(ty, move |args, out| {
        let order = |left: usize, right: usize| match layout {
            Layout::Bool => args.columns[left].bool(args.row).cmp(&args.columns[right].bool(args.row)),
            Layout::Float => args.float(left).total_cmp(&args.float(right)),
            Layout::Decimal => args.decimal(left).cmp(&args.decimal(right)),
            Layout::Bytes => args.bytes(left).cmp(args.bytes(right)),
            _ => args.int(left).cmp(&args.int(right)),
        };
        let best = (1..args.columns.len()).fold(0, |best, next| if order(next, best) == wanted { next } else { best });
        out.push_from(&args.columns[best], args.row)
    })
}
