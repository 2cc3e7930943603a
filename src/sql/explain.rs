//! A plan in words, for `semel check`.

use super::{Plan, Step};
use crate::data::Type;
use crate::expr::Projection;
use crate::graph::{Node, Routing};
use crate::kafka::source::OffsetSpec;

/// Each chain with its steps. Steps are numbered, so that a reader can follow the edges.
pub fn explain(plan: &Plan) -> String {
    let mut lines = Vec::new();
    for (number, chain) in plan.graph.chains().into_iter().enumerate() {
        lines.push(format!("Chain {}", number + 1));
        for id in chain {
            let node = &plan.graph.nodes[id];
            let inputs = node.inputs.iter().map(|edge| match edge.routing {
                Routing::Forward => format!(" ← {}", edge.from + 1),
                Routing::ByKey => format!(" ← {} by key", edge.from + 1),
            });
            lines.push(format!("  {:>2}. {}{}", id + 1, node.name, inputs.collect::<String>()));
            lines.extend(details(node).iter().map(|detail| format!("        {detail}")));
        }
    }
    lines.join("\n")
}

fn columns(projection: &Projection) -> String {
    let used = projection.columns.iter().filter(|column| column.ty != Type::Null);
    used.map(|column| column.lineage.as_str()).collect::<Vec<_>>().join(", ")
}

fn details(node: &Node<Step>) -> Vec<String> {
    match &node.step {
        Step::Source(table) => {
            let place = |spec: &OffsetSpec| match spec {
                OffsetSpec::Earliest => "the earliest offsets".into(),
                OffsetSpec::Latest => "the latest offsets".into(),
                OffsetSpec::GroupOffsets => "the group's offsets".into(),
                OffsetSpec::Timestamp(ms) => crate::data::temporal::describe_ms(*ms),
                OffsetSpec::Specific(offsets) => format!("the offsets {offsets:?}"),
            };
            let end = table.end.as_ref().map_or_else(String::new, |end| format!(" to {}", place(end)));
            let read = [
                format!("topic {}, from {}{end}", table.topics.join(", "), place(&table.start)),
                format!("decodes {}", columns(&table.projections[0])),
            ];
            read.into_iter()
                .chain(table.event_time.iter().map(|time| format!("watermark {}", time.watermark.lineage)))
                .collect()
        }
        Step::Calc(projection @ Projection { filter: Some(filter), .. }) => {
            vec![filter.lineage.clone(), columns(projection)]
        }
        Step::Calc(projection) => vec![columns(projection)],
        Step::Combine { .. } => Vec::new(),
        Step::Aggregate { aggregation, .. } => {
            let lifetime = match aggregation.window_ms {
                Some(_) => "state: an entry for each key in each open window",
                None => "state: an entry for each key, kept for ever",
            };
            node.state
                .iter()
                .flat_map(|state| [state.identity.clone(), state.parts.join(", ")])
                .chain([lifetime.into()])
                .collect()
        }
        Step::Sink(table) => vec![format!("topic {}", table.topic)],
    }
}
