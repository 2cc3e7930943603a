//! Wraps a closure as a DataFusion physical expression, so that a function is a few lines.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{DataType, Schema};
use datafusion_common::DataFusionError;
use datafusion_expr::ColumnarValue;
use datafusion_physical_expr::PhysicalExpr;

use super::scalar::{Physical, Scalar};
use crate::data::{ColumnBuilder, ColumnView, Fault, Type};

type Body = dyn Fn(&[Physical], &RecordBatch) -> Result<ArrayRef, Fault> + Send + Sync;

#[derive(Clone)]
struct Kernel {
    name: String,
    args: Vec<Physical>,
    data_type: DataType,
    body: Arc<Body>,
}

/// The arguments of a function in one row.
#[derive(Clone, Copy)]
pub struct Args<'a> {
    pub columns: &'a [ColumnView<'a>],
    pub row: usize,
}

impl<'a> Args<'a> {
    #[inline]
    pub fn is_null(self, arg: usize) -> bool {
        self.columns[arg].is_null(self.row)
    }

    #[inline]
    pub fn int(self, arg: usize) -> i64 {
        self.columns[arg].int(self.row)
    }

    pub fn int_or(self, arg: usize, default: i64) -> i64 {
        self.columns.get(arg).map_or(default, |column| column.int(self.row))
    }

    #[inline]
    pub fn float(self, arg: usize) -> f64 {
        self.columns[arg].float(self.row)
    }

    #[inline]
    pub fn decimal(self, arg: usize) -> i128 {
        self.columns[arg].decimal(self.row)
    }

    #[inline]
    pub fn text(self, arg: usize) -> &'a str {
        self.columns[arg].text(self.row)
    }

    pub fn text_or(self, arg: usize, default: &'a str) -> &'a str {
        self.columns.get(arg).map_or(default, |column| column.text(self.row))
    }

    #[inline]
    pub fn bytes(self, arg: usize) -> &'a [u8] {
        self.columns[arg].bytes(self.row)
    }
}

/// A function of whole batches, which evaluates its own arguments.
pub fn batchwise(
    name: &str,
    args: &[Scalar],
    ty: Type,
    body: impl Fn(&[Physical], &RecordBatch) -> Result<ArrayRef, Fault> + Send + Sync + 'static,
) -> Result<Scalar, Fault> {
    let operands = args.iter().map(|arg| Arc::clone(&arg.physical)).collect();
    let kernel = Kernel { name: name.into(), args: operands, data_type: ty.arrow(), body: Arc::new(body) };
    Scalar::derived(name, args, ty, Arc::new(kernel))
}

pub fn evaluate(arg: &Physical, batch: &RecordBatch) -> Result<ArrayRef, Fault> {
    Ok(arg.evaluate(batch)?.into_array(batch.num_rows())?)
}

/// A function of one row that sees NULL arguments. It pushes exactly one value.
pub fn rowwise(
    name: &str,
    args: &[Scalar],
    ty: Type,
    body: impl Fn(Args, &mut ColumnBuilder) -> Result<(), Fault> + Send + Sync + 'static,
) -> Result<Scalar, Fault> {
    over_rows(name, args, ty, false, body)
}

/// A function of one row that is NULL if any argument is. It pushes exactly one value.
pub fn strict(
    name: &str,
    args: &[Scalar],
    ty: Type,
    body: impl Fn(Args, &mut ColumnBuilder) -> Result<(), Fault> + Send + Sync + 'static,
) -> Result<Scalar, Fault> {
    over_rows(name, args, ty, true, body)
}

fn over_rows(
    name: &str,
    args: &[Scalar],
    ty: Type,
    strict: bool,
    body: impl Fn(Args, &mut ColumnBuilder) -> Result<(), Fault> + Send + Sync + 'static,
) -> Result<Scalar, Fault> {
    let (label, result) = (name.to_owned(), ty.clone());
    batchwise(name, args, ty, move |args, batch| {
        let arrays = evaluate_all(args, batch)?;
        let columns = ColumnView::all(&arrays);
        let check_nulls = strict && columns.iter().any(ColumnView::has_nulls);
        let mut out = ColumnBuilder::with_capacity(&result, batch.num_rows());
        for row in 0..batch.num_rows() {
            if check_nulls && columns.iter().any(|column| column.is_null(row)) {
                out.push_null();
            } else if let Err(fault) = body(Args { columns: &columns, row }, &mut out) {
                return Err(Fault::new(format_args!("{label}: {fault}")));
            }
        }
        out.finish()
    })
}

fn evaluate_all(args: &[Physical], batch: &RecordBatch) -> Result<Vec<ArrayRef>, Fault> {
    args.iter().map(|arg| evaluate(arg, batch)).collect()
}

impl PhysicalExpr for Kernel {
    fn data_type(&self, _: &Schema) -> datafusion_common::Result<DataType> {
        Ok(self.data_type.clone())
    }

    fn nullable(&self, _: &Schema) -> datafusion_common::Result<bool> {
        Ok(true)
    }

    fn evaluate(&self, batch: &RecordBatch) -> datafusion_common::Result<ColumnarValue> {
        (self.body)(&self.args, batch)
            .map(ColumnarValue::Array)
            .map_err(|fault| DataFusionError::External(fault.into()))
    }

    fn children(&self) -> Vec<&Physical> {
        self.args.iter().collect()
    }

    fn with_new_children(self: Arc<Self>, args: Vec<Physical>) -> datafusion_common::Result<Physical> {
        Ok(Arc::new(Self { args, ..Self::clone(&self) }))
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple(&self.name).field(&self.args).finish()
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.body, &other.body) && self.args == other.args
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}
