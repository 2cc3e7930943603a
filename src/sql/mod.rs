//! From a Flink SQL script to a stream graph.
//!
//! `parse` reads statements. `resolve` has DataFusion bind a query's names and shape its plan.
//! `lower` gives that plan Flink's types and streaming operators. `assemble` prunes it into a graph.

mod assemble;
mod connector;
mod explain;
mod lower;
mod parse;
mod refusal;
mod resolve;
mod set;

use std::sync::Arc;

pub use explain::explain;

use self::lower::Planner;
use self::parse::Statement;
use self::refusal::{At, Refusal};
use crate::error::{Context, Error, Result};
use crate::expr::Projection;
use crate::graph::StreamGraph;
use crate::kafka::source::SourceTable;
use crate::kafka::{Connection, SinkTable};
use crate::operators::aggregate::Aggregation;

pub const MAX_SCRIPT_BYTES: usize = 1 << 20;
/// The parser and DataFusion recurse over expressions. Only what is used of it is ever mapped.
const PLANNER_STACK_BYTES: usize = 1 << 30;

pub enum Step {
    Source(Arc<SourceTable>),
    Calc(Projection),
    Combine {
        aggregation: Arc<Aggregation>,
        window_offset_ms: i64,
    },
    /// `retracts` if an update must come with its old row.
    Aggregate {
        aggregation: Arc<Aggregation>,
        retracts: bool,
    },
    Sink(Arc<SinkTable>),
}

pub struct Plan {
    pub graph: Arc<StreamGraph<Step>>,
    /// The cluster of the sinks, which also holds the job's own topics.
    pub connection: Connection,
    /// What the script's `SET` statements say, under Semel's keys.
    pub settings: Vec<(String, String)>,
    /// The script without its secrets.
    pub script: String,
}

/// Finds the value of `${NAME}`.
pub type Variables<'a> = &'a (dyn Fn(&str) -> Option<String> + Sync);

/// Plans a script. An error starts with `origin`, the line and the column.
pub fn plan(origin: &str, script: &[u8], variables: Variables) -> Result<Plan> {
    if script.len() > MAX_SCRIPT_BYTES {
        return Err(Error::invalid(format_args!("{origin}: the script is larger than 1 MiB")));
    }
    let script = str::from_utf8(script).or_invalid(format_args!("{origin}: the script must be saved as UTF-8"))?;
    let planned = std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().name("planner".into()).stack_size(PLANNER_STACK_BYTES);
        let thread =
            builder.spawn_scoped(scope, || plan_here(script, variables)).or_unavailable("starting the planner")?;
        thread.join().map_err(|_| Error::internal("the planner panicked"))
    })?;
    planned.map_err(|refusal| Error::invalid(format_args!("{origin}: {refusal}")))
}

fn plan_here(script: &str, variables: Variables) -> Result<Plan, Refusal> {
    let parse::Script { statements, calls, redacted } = parse::script(script, variables)?;
    let mut planner = Planner::new(calls);
    let mut session = set::Session::default();
    for statement in statements {
        match statement {
            Statement::Table(table) => planner.create_table(*table)?,
            Statement::View(view) => planner.create_view(view)?,
            Statement::Insert(insert) => planner.insert(insert)?,
            Statement::Drop { name, if_exists } => planner.drop(&name, if_exists)?,
            Statement::Set(option) => session.set(&option)?,
        }
    }
    let (nodes, connection) = planner.finish();
    let connection =
        connection.ok_or_else(|| At::START.refuse("the script has no INSERT, so there is nothing to run"))?;
    let graph = Arc::new(assemble::graph(nodes, session.idle_timeout)?);
    Ok(Plan { graph, connection, settings: session.settings, script: redacted })
}
