//! Has DataFusion resolve a query's names, wildcards, subqueries and grouping.
//!
//! DataFusion's types and coercions are not Flink's. So every operation is first rewritten as a call
//! that is opaque to it, and its plan comes back untyped. The same rewrite refuses all that is not
//! known to run correctly, since DataFusion drops some clauses in silence.

mod expression;
mod operation;
mod provider;
mod query;

use datafusion_common::{DataFusionError, SchemaError};
use datafusion_expr::LogicalPlan;
use datafusion_sql::planner::{ParserOptions, SqlToRel};
pub use operation::{Calls, Literal, Operation, Site, WindowPart};
use sqlparser::ast::{Expr, Ident, Query, SelectItem, Statement};

use self::provider::Provider;
use self::query::Rewriter;
use super::refusal::{At, Refusal};
use crate::error::suggestion;

/// The names of the tables and views, each with the names of its columns.
pub type Tables = Vec<(String, Vec<String>)>;

pub fn query(mut query: Box<Query>, calls: &mut Calls, tables: &Tables) -> Result<LogicalPlan, Refusal> {
    let mut rewriter = Rewriter::new(calls, tables);
    rewriter.query(&mut query)?;
    let identifiers = rewriter.finish();
    let options = ParserOptions::new().with_enable_ident_normalization(false).with_collect_spans(true);
    SqlToRel::new_with_options(&Provider::new(calls, tables), options)
        .sql_statement_to_plan(Statement::Query(query))
        .map_err(|error| explain(&error, &identifiers))
}

/// `SELECT expressions FROM` a table of these columns.
pub fn expressions(expressions: Vec<Expr>, columns: Vec<String>, calls: &mut Calls) -> Result<LogicalPlan, Refusal> {
    let table = Ident::new("table");
    let select = query::select_from(
        expressions.into_iter().map(SelectItem::UnnamedExpr).collect(),
        query::named(table.clone()),
    )?;
    query(select, calls, &vec![(table.value, columns)])
}

fn explain(error: &DataFusionError, identifiers: &[Ident]) -> Refusal {
    let error = error.iter().next().unwrap_or(error);
    let span = error.diagnostic().and_then(|diagnostic| diagnostic.span);
    let at = span.map_or(At::default(), |span| At::new(span.start.line, span.start.column));
    let first_use =
        |name: &str| identifiers.iter().find(|used| used.value == name).map_or(At::default(), |used| used.span.into());
    match error.find_root() {
        DataFusionError::SchemaError(cause, _) => match &**cause {
            SchemaError::FieldNotFound { field, valid_fields } => {
                let hint = suggestion(&field.name, valid_fields.iter().map(|valid| valid.name.as_str()));
                at.or(first_use(&field.name)).refuse(format_args!("there is no column `{}`{hint}", field.flat_name()))
            }
            SchemaError::AmbiguousReference { field } => {
                at.or(first_use(&field.name)).refuse(format_args!("the column `{}` is ambiguous", field.name))
            }
            other => at.refuse(other),
        },
        other => match error.diagnostic() {
            Some(diagnostic) => {
                let column = diagnostic.message.split('\'').nth(1).and_then(|name| name.rsplit('.').next());
                at.or(first_use(column.unwrap_or_default())).refuse(&diagnostic.message)
            }
            None => at.refuse(other.message().lines().next().unwrap_or_default()),
        },
    }
}
