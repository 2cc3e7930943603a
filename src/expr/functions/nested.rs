//! Building rows and arrays, and reaching into rows, arrays and maps.

use arrow::array::AsArray;

use super::{Call, Function, MANY, Takes, function};
use crate::data::{Fault, Field, Type};
use crate::error::suggestion;
use crate::expr::Scalar;
use crate::expr::coerce::{convert, unify};
use crate::expr::kernel::{batchwise, evaluate, rowwise};

pub const ALL: &[Function] = &[
    function(&["ROW"], 1..=MANY, |call| {
        let fields =
            call.args.iter().enumerate().map(|(index, arg)| Field::new(format!("EXPR${index}"), arg.ty.clone()));
        rowwise(call.name, &call.args, Type::Row(fields.collect()), |args, out| {
            out.children
                .iter_mut()
                .zip(args.columns)
                .try_for_each(|(child, column)| child.push_from(column, args.row))?;
            Ok(out.push_nested())
        })
    }),
    function(&["ARRAY"], 1..=MANY, |call| {
        let (items, ty) = unify(&call.args)?;
        rowwise(call.name, &items, Type::Array(Box::new(Field::new("item", ty))), |args, out| {
            args.columns.iter().try_for_each(|column| out.children[0].push_from(column, args.row))?;
            Ok(out.push_nested())
        })
    }),
    function(&["CARDINALITY"], 1..=1, |call| match call.ty(0) {
        Type::Array(_) | Type::Map(_) => {
            call.strict(Type::Int, |args, out| Ok(out.push_int(args.columns[0].items(args.row).len() as i64)))
        }
        _ => Err(call.wrong_types()),
    }),
    function(&["[]"], 2..=2, element),
];

pub fn field_of(row: &Scalar, name: &str) -> Result<Scalar, Fault> {
    let Type::Row(fields) = &row.ty else {
        return Err(Fault::new(format_args!("a value of type {} has no field `{name}`", row.ty)));
    };
    let index = fields.iter().position(|field| field.name == name).ok_or_else(|| {
        let hint = suggestion(name, fields.iter().map(|field| field.name.as_str()));
        Fault::new(format_args!("{} has no field `{name}`{hint}", row.ty))
    })?;
    // A NULL row has NULL fields, because that is how rows are built.
    batchwise(&format!("field {name}"), std::slice::from_ref(row), fields[index].ty.clone(), move |args, batch| {
        Ok(evaluate(&args[0], batch)?.as_struct().column(index).clone())
    })
}

fn element(mut call: Call) -> Result<Scalar, Fault> {
    match call.ty(0).clone() {
        Type::Array(item) => {
            let index = Call { name: "an array index", args: call.args.split_off(1) }.taking(&[Takes::Integer])?;
            call.args.extend(index.args);
            call.strict(item.ty, |args, out| {
                let skipped = usize::try_from(args.int(1).saturating_sub(1)).ok();
                match skipped.and_then(|skipped| args.columns[0].items(args.row).nth(skipped)) {
                    Some(item) => out.push_from(&args.columns[0].children[0], item),
                    None => Ok(out.push_null()),
                }
            })
        }
        Type::Map(entry)
            if entry.ty.children()[0].ty == Type::String && matches!(call.ty(1), Type::String | Type::Null) =>
        {
            call.args[1] = convert(&call.args[1], &Type::String)?;
            call.strict(entry.ty.children()[1].ty.clone(), |args, out| {
                let parts = &args.columns[0].children[0].children;
                match args.columns[0].items(args.row).rfind(|&entry| parts[0].bytes(entry) == args.bytes(1)) {
                    Some(entry) => out.push_from(&parts[1], entry),
                    None => Ok(out.push_null()),
                }
            })
        }
        _ => Err(call.wrong_types()),
    }
}
