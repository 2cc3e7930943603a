//! Gives DataFusion's untyped plans Flink's types and streaming semantics, as nodes of one shared plan.

mod aggregate;
mod bind;
mod insert;
mod relation;
mod table;

use std::collections::BTreeMap;
use std::rc::Rc;

use datafusion_expr::{Distinct, LogicalPlan};
pub use relation::{Node, NodeKind};
use sqlparser::ast::{Ident, Query};

use self::bind::{Binder, Bound};
use self::relation::{Column, Relation, Role};
use super::parse::{TableDefinition, View};
use super::refusal::{At, Refusal};
use super::resolve::{self, Calls};
use crate::data::Type;
use crate::error::suggestion;
use crate::expr::{Projection, Scalar, abridged, common_type, convert};
use crate::kafka::Connection;

/// A table or a view.
struct Named {
    columns: Vec<String>,
    table: Option<Rc<TableDefinition>>,
    /// A table has this once it has been read. All its readers share the one source.
    relation: Option<Relation>,
}

pub struct Planner {
    calls: Calls,
    catalog: BTreeMap<String, Named>,
    nodes: Vec<Node>,
    sinks: Option<Connection>,
    /// The statement being planned.
    statement: At,
}

impl Planner {
    pub fn new(calls: Calls) -> Self {
        Self { calls, catalog: BTreeMap::new(), nodes: Vec::new(), sinks: None, statement: At::START }
    }

    /// The nodes, and the connection of the sinks if there are any.
    pub fn finish(self) -> (Vec<Node>, Option<Connection>) {
        (self.nodes, self.sinks)
    }

    pub fn create_table(&mut self, table: TableDefinition) -> Result<(), Refusal> {
        let (name, if_not_exists) = (table.name.clone(), table.if_not_exists);
        let columns = table.columns.iter().map(|(name, _)| name.value.clone()).collect();
        self.declare(&name, if_not_exists, Named { columns, table: Some(Rc::new(table)), relation: None })
    }

    pub fn create_view(&mut self, view: View) -> Result<(), Refusal> {
        let (relation, mut columns) = self.query(view.query, view.name.span.into())?;
        if !view.columns.is_empty() {
            if view.columns.len() != columns.len() {
                return Err(self.statement.refuse(format_args!(
                    "the view names {} columns, but its query has {}",
                    view.columns.len(),
                    columns.len()
                )));
            }
            columns = view.columns.into_iter().map(|name| name.value).collect();
        }
        self.declare(&view.name, view.if_not_exists, Named { columns, table: None, relation: Some(relation) })
    }

    pub fn drop(&mut self, name: &Ident, if_exists: bool) -> Result<(), Refusal> {
        if self.catalog.remove(&name.value).is_some() || if_exists { Ok(()) } else { Err(self.unknown(name)) }
    }

    fn declare(&mut self, name: &Ident, if_not_exists: bool, named: Named) -> Result<(), Refusal> {
        if self.catalog.contains_key(&name.value) && !if_not_exists {
            return Err(At::from(name.span).refuse(format_args!("`{}` exists already", name.value)));
        }
        self.catalog.entry(name.value.clone()).or_insert(named);
        Ok(())
    }

    fn unknown(&self, name: &Ident) -> Refusal {
        let hint = suggestion(&name.value, self.catalog.keys().map(String::as_str));
        At::from(name.span).refuse(format_args!("there is no table `{}`{hint}", name.value))
    }

    /// A query's rows, and the names of its columns.
    fn query(&mut self, query: Box<Query>, at: At) -> Result<(Relation, Vec<String>), Refusal> {
        self.statement = at;
        let tables = self.catalog.iter().map(|(name, named)| (name.clone(), named.columns.clone())).collect();
        let lowered = resolve::query(query, &mut self.calls, &tables).and_then(|plan| {
            Ok((self.lower(&plan)?, plan.schema().fields().iter().map(|field| field.name().clone()).collect()))
        });
        lowered.map_err(|refusal| refusal.or_at(at))
    }

    fn lower(&mut self, plan: &LogicalPlan) -> Result<Relation, Refusal> {
        match plan {
            LogicalPlan::TableScan(scan) => self.scan(scan.table_name.table()),
            LogicalPlan::SubqueryAlias(alias) => self.lower(&alias.input),
            LogicalPlan::Projection(projection) => {
                let input = self.lower(&projection.input)?;
                let columns = Binder::new(projection.input.schema(), &input.columns).bind_all(&projection.expr)?;
                Ok(self.calc(&input, None, columns))
            }
            LogicalPlan::Filter(filter) => {
                let input = self.lower(&filter.input)?;
                let condition = Binder::new(filter.input.schema(), &input.columns).condition(&filter.predicate)?;
                Ok(self.calc(&input, Some(condition), input.all_columns()))
            }
            LogicalPlan::Aggregate(aggregate) => {
                let input = self.lower(&aggregate.input)?;
                self.group_by(&input, aggregate)
            }
            LogicalPlan::Distinct(Distinct::All(input)) => {
                let input = self.lower(input)?;
                self.aggregate(&input, input.all_columns(), Vec::new())
            }
            LogicalPlan::Union(union) => {
                let inputs = union.inputs.iter().map(|input| self.lower(input)).collect::<Result<Vec<_>, _>>()?;
                self.union(&inputs)
            }
            other => Err(self.statement.unsupported(format_args!("the step `{}`", other.display()))),
        }
    }

    fn add(&mut self, kind: NodeKind, inputs: Vec<usize>) -> usize {
        self.nodes.push(Node { kind, inputs, at: self.statement });
        self.nodes.len() - 1
    }

    fn calc(&mut self, input: &Relation, filter: Option<Scalar>, columns: Vec<Bound>) -> Relation {
        let describe = |bound: &Bound| Column {
            key_part: bound.scalar.one_to_one_with.and_then(|column| input.columns[column].key_part),
            ..bound.column()
        };
        let mut output = Relation { columns: columns.iter().map(describe).collect(), ..input.clone() };
        output.filters.extend(filter.iter().map(|filter| filter.lineage.clone()));
        let projection = Projection { filter, columns: columns.into_iter().map(|bound| bound.scalar).collect() };
        output.node = self.add(NodeKind::Calc { projection, updating: input.key_parts.is_some() }, vec![input.node]);
        output
    }

    fn union(&mut self, inputs: &[Relation]) -> Result<Relation, Refusal> {
        if inputs.iter().any(|input| input.key_parts.is_some()) {
            return Err(self.statement.unsupported("UNION ALL of an updating result"));
        }
        let at = self.statement;
        let joined =
            |part: &dyn Fn(&Relation) -> String| abridged(inputs.iter().map(part).collect::<Vec<_>>().join(" UNION "));
        let mut columns = Vec::new();
        for index in 0..inputs[0].columns.len() {
            let ty = inputs.iter().try_fold(Type::Null, |ty, input| common_type(&ty, &input.columns[index].ty));
            let ty = ty.map_err(|fault| at.refuse(format_args!("column {} of the UNION ALL: {fault}", index + 1)))?;
            let is_time = inputs.iter().all(|input| input.columns[index].role.is_event_time());
            let lineage = joined(&|input| input.columns[index].lineage.clone());
            columns.push(Column {
                ty,
                lineage,
                role: if is_time { Role::EventTime } else { Role::Plain },
                key_part: None,
            });
        }
        let mut nodes = Vec::new();
        for input in inputs {
            let converted = input
                .all_columns()
                .into_iter()
                .zip(&columns)
                .map(|(from, to)| convert(&from.scalar, &to.ty).map(Bound::plain));
            let converted = converted.collect::<Result<_, _>>().map_err(|fault| at.refuse(fault))?;
            nodes.push(self.calc(input, None, converted).node);
        }
        let filters = vec![joined(&|input| input.filters.join(" AND "))];
        let mut union =
            Relation { node: 0, columns, key_parts: None, origin: joined(&|input| input.origin.clone()), filters };
        let projection =
            Projection { filter: None, columns: union.all_columns().into_iter().map(|bound| bound.scalar).collect() };
        union.node = self.add(NodeKind::Calc { projection, updating: false }, nodes);
        Ok(union)
    }
}
