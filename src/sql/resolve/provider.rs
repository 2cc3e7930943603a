//! Presents tables and operations to DataFusion, all without types.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema};
use datafusion_common::config::ConfigOptions;
use datafusion_common::{Column, Result, TableReference, internal_err, plan_datafusion_err};
use datafusion_expr::expr::AggregateFunction;
use datafusion_expr::function::AccumulatorArgs;
use datafusion_expr::planner::{ContextProvider, ExprPlanner, PlannerResult, RawAggregateExpr, RawScalarExpr};
use datafusion_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, ColumnarValue, Expr, HigherOrderUDF, LogicalTableSource,
    ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, TableSource, TypeSignature, Volatility, WindowUDF,
};

use super::{Calls, Literal, Operation, Site, Tables};
use crate::sql::refusal::At;

/// Calls of one operation are equal wherever they stand, so that `GROUP BY` can match them.
#[derive(Debug)]
struct Opaque {
    site: Site,
    name: String,
    signature: Signature,
}

impl Opaque {
    fn new(site: Site) -> Self {
        let signature =
            Signature::one_of(vec![TypeSignature::Nullary, TypeSignature::VariadicAny], Volatility::Immutable);
        let name = match &site.operation {
            Operation::Function(name) => (*name).into(),
            Operation::Aggregate(function) => function.name().into(),
            Operation::Literal(Literal::Number(digits)) => digits.clone(),
            Operation::Cast(cast) => cast.to_string(),
            other => format!("{other:?}"),
        };
        Self { site, name, signature }
    }
}

impl Site {
    /// The operation and the arguments of a call in DataFusion's plan.
    pub fn of(expr: &Expr) -> Option<(&Self, &[Expr])> {
        let (opaque, args) = match expr {
            Expr::ScalarFunction(call) => (call.func.inner().downcast_ref::<Opaque>()?, &call.args),
            Expr::AggregateFunction(call) => (call.func.inner().downcast_ref::<Opaque>()?, &call.params.args),
            Expr::Alias(alias) => return Self::of(&alias.expr),
            _ => return None,
        };
        Some((&opaque.site, args))
    }
}

impl PartialEq for Opaque {
    fn eq(&self, other: &Self) -> bool {
        self.site.operation == other.site.operation
    }
}

impl Eq for Opaque {}

impl Hash for Opaque {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.site.operation.hash(state);
    }
}

impl ScalarUDFImpl for Opaque {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Null)
    }

    fn invoke_with_args(&self, _: ScalarFunctionArgs) -> Result<ColumnarValue> {
        internal_err!("{} is evaluated only once it is lowered", self.name)
    }
}

impl AggregateUDFImpl for Opaque {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Null)
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        internal_err!("{} is evaluated only once it is lowered", self.name)
    }
}

/// Takes calls as they are. DataFusion would alias each by the number under which it was found.
#[derive(Debug)]
struct Verbatim;

impl ExprPlanner for Verbatim {
    fn plan_scalar(
        &self,
        call: RawScalarExpr,
        _: &datafusion_common::DFSchema,
    ) -> Result<PlannerResult<RawScalarExpr>> {
        Ok(PlannerResult::Planned(call.func.call(call.args)))
    }

    fn plan_aggregate(&self, call: RawAggregateExpr) -> Result<PlannerResult<RawAggregateExpr>> {
        let call = AggregateFunction::new_udf(call.func, call.args, false, None, Vec::new(), None);
        Ok(PlannerResult::Planned(Expr::AggregateFunction(call)))
    }

    fn plan_compound_identifier(
        &self,
        field: &Field,
        table: Option<&TableReference>,
        path: &[String],
    ) -> Result<PlannerResult<Vec<Expr>>> {
        let access = |row, name: &String| {
            let site = Site { operation: Operation::Field(name.clone()), at: At::default() };
            ScalarUDF::new_from_impl(Opaque::new(site)).call(vec![row])
        };
        Ok(PlannerResult::Planned(path.iter().fold(Expr::Column(Column::new(table.cloned(), field.name())), access)))
    }
}

pub struct Provider<'a> {
    calls: &'a Calls,
    tables: &'a Tables,
    planners: [Arc<dyn ExprPlanner>; 1],
    options: ConfigOptions,
}

impl<'a> Provider<'a> {
    pub fn new(calls: &'a Calls, tables: &'a Tables) -> Self {
        Self { calls, tables, planners: [Arc::new(Verbatim)], options: ConfigOptions::default() }
    }

    fn call(&self, number: &str, aggregate: bool) -> Option<Opaque> {
        let site = self
            .calls
            .numbered(number)
            .filter(|site| matches!(site.operation, Operation::Aggregate(_)) == aggregate)?;
        Some(Opaque::new(site.clone()))
    }
}

impl ContextProvider for Provider<'_> {
    fn get_table_source(&self, name: TableReference) -> Result<Arc<dyn TableSource>> {
        let table = self.tables.iter().find(|(known, _)| known == name.table());
        let (_, columns) = table.ok_or_else(|| plan_datafusion_err!("there is no table `{name}`"))?;
        let fields: Vec<_> = columns.iter().map(|column| Field::new(column, DataType::Null, true)).collect();
        Ok(Arc::new(LogicalTableSource::new(Arc::new(Schema::new(fields)))))
    }

    fn get_expr_planners(&self) -> &[Arc<dyn ExprPlanner>] {
        &self.planners
    }

    fn get_function_meta(&self, name: &str) -> Option<Arc<ScalarUDF>> {
        self.call(name, false).map(|call| Arc::new(ScalarUDF::new_from_impl(call)))
    }

    fn get_aggregate_meta(&self, name: &str) -> Option<Arc<AggregateUDF>> {
        self.call(name, true).map(|call| Arc::new(AggregateUDF::new_from_impl(call)))
    }

    fn get_higher_order_meta(&self, _: &str) -> Option<Arc<HigherOrderUDF>> {
        None
    }

    fn get_window_meta(&self, _: &str) -> Option<Arc<WindowUDF>> {
        None
    }

    fn get_variable_type(&self, _: &[String]) -> Option<DataType> {
        None
    }

    fn options(&self) -> &ConfigOptions {
        &self.options
    }

    fn udf_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn higher_order_function_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn udaf_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn udwf_names(&self) -> Vec<String> {
        Vec::new()
    }
}
