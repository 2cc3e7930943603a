//! Reading a table: its stored columns, its computed columns and its watermark.

use datafusion_expr::LogicalPlan;
use sqlparser::ast::Expr;

use super::Planner;
use super::bind::{Binder, Bound};
use super::relation::{Column, NodeKind, Relation, Role};
use crate::expr::{Projection, Scalar, convert};
use crate::kafka::source::{self, EventTime};
use crate::sql::connector;
use crate::sql::parse::{ColumnKind, TableDefinition};
use crate::sql::refusal::{At, Refusal};
use crate::sql::resolve;

impl Planner {
    pub(super) fn scan(&mut self, name: &str) -> Result<Relation, Refusal> {
        let named =
            self.catalog.get(name).ok_or_else(|| self.statement.refuse(format_args!("there is no table `{name}`")))?;
        if let Some(relation) = &named.relation {
            return Ok(relation.clone());
        }
        let table =
            named.table.clone().ok_or_else(|| self.statement.refuse(format_args!("`{name}` cannot be read")))?;
        let relation = self.source(&table).map_err(|refusal| refusal.or_at(table.name.span.into()))?;
        self.catalog.entry(name.into()).and_modify(|named| named.relation = Some(relation.clone()));
        Ok(relation)
    }

    /// Binds an expression of the DDL to columns with these names.
    fn over(&mut self, expr: &Expr, names: &[String], columns: &[Column]) -> Result<Scalar, Refusal> {
        match resolve::expressions(vec![expr.clone()], names.to_vec(), &mut self.calls)? {
            LogicalPlan::Projection(select) if matches!(*select.input, LogicalPlan::TableScan(_)) => {
                Ok(Binder::new(select.input.schema(), columns).bind(&select.expr[0])?.scalar)
            }
            _ => Err(At::default().refuse("an aggregate function cannot be used in CREATE TABLE")),
        }
    }

    fn source(&mut self, table: &TableDefinition) -> Result<Relation, Refusal> {
        let (mut source, idle_timeout) = connector::source(table)?;
        // Computed columns see the stored ones in their declared types, so metadata is converted first.
        let (mut names, mut stored) = (Vec::new(), Vec::new());
        for (name, kind) in &table.columns {
            let (ColumnKind::Physical(field) | ColumnKind::Metadata { field, .. }) = kind else { continue };
            let value = match (kind, source.columns[stored.len()]) {
                (ColumnKind::Metadata { key, .. }, Some(source::Column::Metadata(metadata))) => {
                    let read = Scalar::column(stored.len(), metadata.ty(), format!("metadata {key}"));
                    convert(&read, &field.ty).map_err(|fault| At::from(name.span).refuse(fault))?
                }
                _ => Scalar::column(stored.len(), field.ty.clone(), field.name.clone()),
            };
            names.push(name.value.clone());
            stored.push(Bound::plain(value));
        }
        let stored_columns: Vec<_> = stored.iter().map(Bound::column).collect();
        let mut unplaced = stored_columns.iter().enumerate().map(|(index, column)| column.at(index).scalar);
        let mut all = Vec::new();
        for (name, kind) in &table.columns {
            all.extend(match kind {
                ColumnKind::Computed(expr) => {
                    Some(self.over(expr, &names, &stored_columns).map_err(|refusal| refusal.or_at(name.span.into()))?)
                }
                _ => unplaced.next(),
            });
        }
        let mut columns: Vec<_> = all.iter().map(|scalar| Bound::plain(scalar.clone()).column()).collect();
        source.projections = [stored.into_iter().map(|bound| bound.scalar).collect(), all]
            .map(|columns| Projection { filter: None, columns });
        if let Some((name, expr)) = &table.watermark {
            let at = At::from(name.span);
            let names: Vec<_> = table.columns.iter().map(|(name, _)| name.value.clone()).collect();
            let column = names
                .iter()
                .position(|known| *known == name.value)
                .ok_or_else(|| at.refuse(format_args!("there is no column `{}`", name.value)))?;
            let watermark = self.over(expr, &names, &columns).map_err(|refusal| refusal.or_at(at))?;
            for (what, value) in [("event time", &source.projections[1].columns[column]), ("watermark", &watermark)] {
                if value.ty.timestamp_precision().is_none_or(|precision| precision > 3) {
                    return Err(at.refuse(format_args!(
                        "the {what} must be TIMESTAMP or TIMESTAMP_LTZ of a precision up to 3, not {}",
                        value.ty
                    )));
                }
                if value.volatile {
                    return Err(at.unsupported(format_args!("reading the clock for the {what}")));
                }
            }
            columns[column].role = Role::EventTime;
            source.event_time = Some(EventTime { column, watermark, idle_timeout });
        }
        let mut topics = source.topics.clone();
        topics.sort();
        let origin = format!("topic {}", topics.join(", "));
        Ok(Relation {
            node: self.add(NodeKind::Source(Box::new(source)), Vec::new()),
            columns,
            key_parts: None,
            origin,
            filters: Vec::new(),
        })
    }
}
