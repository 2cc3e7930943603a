//! Turns the planner's nodes into the stream graph, keeping only what some sink needs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::Step;
use super::lower::{Node, NodeKind};
use super::refusal::Refusal;
use crate::checkpoint::StateSpec;
use crate::data::Fault;
use crate::expr::Projection;
use crate::graph::{self, Edge, NodeId, Routing, StreamGraph};
use crate::kafka::source::SourceTable;

/// What the nodes downstream need of a node.
#[derive(Clone, Default)]
struct Demand {
    columns: BTreeSet<usize>,
    /// The old row of each update.
    retractions: bool,
    watermarks: bool,
    /// The topics that it feeds. With none, it is left out.
    sinks: BTreeSet<String>,
    consumers: usize,
}

pub fn graph(mut nodes: Vec<Node>, idle_timeout: Option<Duration>) -> Result<StreamGraph<Step>, Refusal> {
    let mut demands = vec![Demand::default(); nodes.len()];
    for (id, node) in nodes.iter_mut().enumerate().rev() {
        let upstream = prune(&mut node.kind, &mut demands[id], idle_timeout).map_err(|fault| node.at.refuse(fault))?;
        for &input in node.inputs.iter().filter(|_| !upstream.sinks.is_empty()) {
            let demand = &mut demands[input];
            demand.consumers += 1;
            demand.columns.extend(&upstream.columns);
            demand.sinks.extend(upstream.sinks.iter().cloned());
            demand.retractions |= upstream.retractions;
            demand.watermarks |= upstream.watermarks;
        }
    }
    let mut graph = StreamGraph { nodes: Vec::new() };
    // Each node's last step, and whether anything but its one consumer reads that step.
    let mut placed: Vec<(NodeId, bool)> = Vec::new();
    for (node, demand) in nodes.into_iter().zip(demands) {
        let is_shared = demand.consumers > 1;
        let merged = match (&node.kind, &node.inputs[..]) {
            _ if demand.sinks.is_empty() => Some((0, true)),
            (NodeKind::Calc { projection, .. }, &[input]) => {
                let (step, step_is_shared) = placed[input];
                let is_merged = match &mut graph.nodes[step].step {
                    Step::Calc(earlier) if !step_is_shared => earlier.absorb(projection),
                    _ => passes_through(projection, &demand),
                };
                is_merged.then_some((step, step_is_shared || is_shared))
            }
            _ => None,
        };
        let inputs =
            node.inputs.iter().map(|&input| Edge { from: placed[input].0, routing: Routing::Forward }).collect();
        placed.push(match merged {
            Some(merged) => merged,
            None => (place(&mut graph, node.kind, inputs, &demand).map_err(|fault| node.at.refuse(fault))?, is_shared),
        });
    }
    Ok(graph)
}

/// Drops what is not demanded of a node, and gives what it demands of its inputs.
fn prune(kind: &mut NodeKind, demand: &mut Demand, idle_timeout: Option<Duration>) -> Result<Demand, Fault> {
    let mut upstream = demand.clone();
    match kind {
        NodeKind::Source(table) => prune_source(table, upstream.clone(), idle_timeout)?,
        NodeKind::Calc { projection, updating } => {
            upstream.columns = projection.prune(&demand.columns)?;
            upstream.retractions |= projection.filter.is_some();
            if *updating && upstream.retractions && projection.scalars().any(|scalar| scalar.volatile) {
                return Err(Fault::new(
                    "reading the clock is not supported here: an updated row could not be taken back as it was given",
                ));
            }
        }
        NodeKind::Aggregate { aggregation, .. } => {
            upstream.columns =
                (0..aggregation.keys.len() + usize::from(aggregation.window_ms.is_some()) + aggregation.calls.len())
                    .collect();
            (upstream.retractions, upstream.watermarks) = (true, aggregation.window_ms.is_some());
        }
        NodeKind::Sink { table, retracts } => {
            demand.sinks.insert(table.topic.clone());
            upstream = Demand { columns: (0..table.columns.len()).collect(), retractions: *retracts, ..demand.clone() };
        }
    }
    Ok(upstream)
}

fn prune_source(table: &mut SourceTable, demand: Demand, idle_timeout: Option<Duration>) -> Result<(), Fault> {
    let mut needed = demand.columns;
    table.event_time = table.event_time.take().filter(|_| demand.watermarks);
    if let Some(time) = &mut table.event_time {
        needed.extend(time.watermark.columns().chain([time.column]));
        time.idle_timeout = time.idle_timeout.or(idle_timeout);
    }
    let read = table.projections.iter_mut().try_rfold(needed, |needed, projection| projection.prune(&needed))?;
    table
        .columns
        .iter_mut()
        .enumerate()
        .filter(|(index, _)| !read.contains(index))
        .for_each(|(_, column)| *column = None);
    Ok(())
}

/// Adds the steps of a node, and gives the last.
fn place(graph: &mut StreamGraph<Step>, kind: NodeKind, inputs: Vec<Edge>, demand: &Demand) -> Result<NodeId, Fault> {
    let mut add = |name: String, step, inputs, state| {
        graph.nodes.push(graph::Node { name, step, inputs, state });
        graph.nodes.len() - 1
    };
    Ok(match kind {
        NodeKind::Source(table) => {
            let offsets = |topic| StateSpec {
                identity: format!("the offsets in topic {topic}"),
                clues: vec![table.name.clone(), table.connection.servers().into()],
                parts: Vec::new(),
                follows: None,
                schema: serde_json::Value::Null,
            };
            let state = table.topics.iter().map(offsets).collect();
            add(format!("source `{}`", table.name), Step::Source(Arc::new(*table)), inputs, state)
        }
        NodeKind::Calc { projection, .. } => match inputs[..] {
            [_] if projection.filter.is_some() => add("filter".into(), Step::Calc(projection), inputs, Vec::new()),
            [_] => add("projection".into(), Step::Calc(projection), inputs, Vec::new()),
            _ => add("union".into(), Step::Calc(projection), inputs, Vec::new()),
        },
        NodeKind::Aggregate { aggregation, window_offset_ms, identity, filters, follows } => {
            let parts: Vec<_> = aggregation.calls.iter().map(|call| call.name.clone()).collect();
            let sinks: Vec<_> = demand.sinks.iter().map(String::as_str).collect();
            let schema = serde_json::to_value(&aggregation).map_err(Fault::new)?;
            let state =
                StateSpec { identity, clues: vec![sinks.join(" "), filters, parts.join(" ")], parts, follows, schema };
            let name = if aggregation.window_ms.is_some() { "window aggregate" } else { "aggregate" };
            let aggregation = Arc::new(aggregation);
            let from = add(
                format!("partial {name}"),
                Step::Combine { aggregation: Arc::clone(&aggregation), window_offset_ms },
                inputs,
                Vec::new(),
            );
            let step = Step::Aggregate { aggregation, retracts: demand.retractions };
            add(name.into(), step, vec![Edge { from, routing: Routing::ByKey }], vec![state])
        }
        NodeKind::Sink { table, .. } => {
            add(format!("sink `{}`", table.name), Step::Sink(Arc::new(*table)), inputs, Vec::new())
        }
    })
}

/// Every column that is used stays where it is. No step minds further columns.
fn passes_through(projection: &Projection, demand: &Demand) -> bool {
    projection.filter.is_none()
        && demand.columns.iter().all(|&index| projection.columns[index].as_column() == Some(index))
}
