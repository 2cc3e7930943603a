//! A typed expression over the columns of a batch.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use datafusion_common::{DataFusionError, ScalarValue};
use datafusion_physical_expr::PhysicalExpr;
use datafusion_physical_expr::expressions::{Column, Literal};
use datafusion_physical_expr::utils::collect_columns;

use crate::data::{ColumnBuilder, Fault, Type, batch_of};

pub(super) type Physical = Arc<dyn PhysicalExpr>;

/// Operands that are used twice, as by BETWEEN, can make a short text a huge expression.
const MAX_NODES: usize = 100_000;
const LONGEST_LINEAGE: usize = 200;

#[derive(Clone, Debug)]
pub struct Scalar {
    pub(super) physical: Physical,
    pub ty: Type,
    /// What is computed, in terms of source fields. Aliases and formatting do not change it, so
    /// stored state is recognised by it.
    pub lineage: String,
    /// Reads the clock, so it gives another value when computed again.
    pub volatile: bool,
    /// The column of which this gives distinct values for distinct values, if there is one.
    pub one_to_one_with: Option<usize>,
    nodes: usize,
}

impl From<DataFusionError> for Fault {
    fn from(error: DataFusionError) -> Self {
        match error.find_root() {
            DataFusionError::External(fault) => Self::new(fault),
            other => Self::new(other.message()),
        }
    }
}

impl Scalar {
    pub fn column(index: usize, ty: Type, lineage: String) -> Self {
        Self {
            physical: Arc::new(Column::new("", index)),
            ty,
            lineage,
            volatile: false,
            one_to_one_with: Some(index),
            nodes: 1,
        }
    }

    /// The one value that `push` adds.
    pub fn literal(ty: Type, push: impl FnOnce(&mut ColumnBuilder) -> Result<(), Fault>) -> Result<Self, Fault> {
        let mut builder = ColumnBuilder::new(&ty);
        push(&mut builder)?;
        Self::constant_from(ty, &builder.finish()?)
    }

    pub fn null(ty: Type) -> Result<Self, Fault> {
        Self::literal(ty, |out| Ok(out.push_null()))
    }

    pub fn int(ty: Type, value: i64) -> Result<Self, Fault> {
        let value = ty.checked(value)?;
        Self::literal(ty, |out| Ok(out.push_int(value)))
    }

    pub fn text(value: &str) -> Result<Self, Fault> {
        Self::literal(Type::String, |out| out.push_bytes(value))
    }

    fn constant_from(ty: Type, array: &ArrayRef) -> Result<Self, Fault> {
        let value = ScalarValue::try_from_array(array, 0)?;
        let lineage = match &value {
            ScalarValue::Utf8(Some(text)) => format!("{text:?}"),
            // DataFusion shows only the first bytes.
            ScalarValue::Binary(Some(bytes)) => format!("x'{}'", hex::encode(bytes)),
            ScalarValue::Decimal128(Some(value), _, scale) => format!("{value}e-{scale}"),
            other => other.to_string(),
        };
        Ok(Self {
            physical: Arc::new(Literal::new(value)),
            ty,
            lineage: abridged(lineage),
            volatile: false,
            one_to_one_with: None,
            nodes: 1,
        })
    }

    /// `physical`, an operation on `args`. With constant arguments it is computed here and now.
    pub(super) fn derived(name: &str, args: &[Scalar], ty: Type, physical: Physical) -> Result<Self, Fault> {
        let nodes = 1 + args.iter().map(|arg| arg.nodes).sum::<usize>();
        if nodes > MAX_NODES {
            return Err(Fault::new(format_args!("the expression has more than {MAX_NODES} operations")));
        }
        let operands: Vec<_> = args.iter().map(|arg| arg.lineage.as_str()).collect();
        let lineage = abridged(format!("{name}({})", operands.join(", ")));
        let scalar =
            Self { physical, ty, lineage, volatile: args.iter().any(|arg| arg.volatile), one_to_one_with: None, nodes };
        if args.is_empty() || !args.iter().all(|arg| arg.constant().is_some()) {
            return Ok(scalar);
        }
        let value = scalar.evaluate(&batch_of(Vec::new(), 1)?)?;
        Self::constant_from(scalar.ty, &value)
    }

    pub fn evaluate(&self, batch: &RecordBatch) -> Result<ArrayRef, Fault> {
        Ok(self.physical.evaluate(batch)?.into_array(batch.num_rows())?)
    }

    pub fn constant(&self) -> Option<&ScalarValue> {
        self.physical.downcast_ref::<Literal>().map(Literal::value)
    }

    pub fn constant_int(&self) -> Option<i64> {
        match self.constant()? {
            ScalarValue::Int64(value) => *value,
            _ => None,
        }
    }

    pub fn constant_text(&self) -> Option<&str> {
        self.constant()?.try_as_str()?
    }

    /// The column whose values this passes on unchanged.
    pub fn as_column(&self) -> Option<usize> {
        self.physical.downcast_ref::<Column>().map(Column::index)
    }

    pub fn columns(&self) -> impl Iterator<Item = usize> + use<> {
        collect_columns(&self.physical).into_iter().map(|column| column.index())
    }
}

/// Views upon views would otherwise double a lineage at every step.
pub fn abridged(lineage: String) -> String {
    if lineage.len() <= LONGEST_LINEAGE {
        return lineage;
    }
    let hash = xxhash_rust::xxh3::xxh3_128(lineage.as_bytes());
    format!("{}…#{hash:032x}", &lineage[..lineage.floor_char_boundary(60)])
}
