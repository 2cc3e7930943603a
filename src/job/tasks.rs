//! Makes each worker's instance of each step of the plan.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Job;
use crate::checkpoint::{Catalog, OperatorState, StateEntry};
use crate::error::{Error, Result};
use crate::graph::NodeId;
use crate::kafka::source::{KafkaSource, SharedSource};
use crate::kafka::{Admin, KafkaSink, Writer};
use crate::metrics::Metrics;
use crate::operators::Calc;
use crate::operators::aggregate::{Combiner, GroupAggregate, WindowAggregate};
use crate::runtime::Task;
use crate::sql::Step;
use crate::state::KeyedState;

/// The number of partitions of each sink's topic.
pub(super) type SinkPartitions = BTreeMap<NodeId, i32>;

/// Blocks while it checks that the tables' topics exist, and only then makes the job's own.
pub(super) fn prepare_topics(job: &Job) -> Result<SinkPartitions> {
    let own = Admin::new(&job.plan.connection, &job.names.job)?;
    let (cluster, mut replicas, mut sinks) = (own.cluster_id()?, 1, SinkPartitions::new());
    for (id, node) in job.plan.graph.nodes.iter().enumerate() {
        let connection = match &node.step {
            Step::Source(table) => &table.connection,
            Step::Sink(table) => &table.connection,
            _ => continue,
        };
        let other = (connection.servers() != job.plan.connection.servers())
            .then(|| Admin::new(connection, &job.names.job))
            .transpose()?;
        let admin = other.as_ref().unwrap_or(&own);
        let checked = match &node.step {
            Step::Sink(_) if admin.cluster_id()? != cluster => Err(Error::invalid(
                "it is on another Kafka cluster than the job's first sink, and one transaction cannot span two",
            )),
            Step::Sink(table) => admin.require_sink(&table.topic).map(|topic| {
                replicas = replicas.max(topic.replicas);
                sinks.insert(id, topic.partitions);
            }),
            Step::Source(table) => table.topics.iter().try_for_each(|topic| admin.require(topic).map(drop)),
            _ => Ok(()),
        };
        checked.map_err(|error| error.within(&node.name))?;
    }
    if !job.plan.connection.embedded {
        own.prepare_topics(&job.names, replicas)?;
    }
    // Closing a client waits for its threads.
    std::thread::spawn(move || drop(own));
    Ok(sinks)
}

pub(super) struct Tasks {
    job: Arc<Job>,
    /// By node.
    state: Vec<Vec<StateEntry>>,
    sources: BTreeMap<NodeId, Arc<SharedSource>>,
    sinks: SinkPartitions,
    writer: Arc<Writer>,
    metrics: Arc<Metrics>,
}

impl Tasks {
    /// Blocks while the sources find their offsets.
    pub fn new(
        job: Arc<Job>,
        catalog: &Catalog,
        restored: &OperatorState,
        sinks: SinkPartitions,
        writer: Arc<Writer>,
        metrics: Arc<Metrics>,
    ) -> Result<Self> {
        let mut entries = catalog.entries.iter().cloned();
        let state: Vec<Vec<_>> =
            job.plan.graph.nodes.iter().map(|node| entries.by_ref().take(node.state.len()).collect()).collect();
        let mut sources = BTreeMap::new();
        for (id, node) in job.plan.graph.nodes.iter().enumerate() {
            if let Step::Source(table) = &node.step {
                let ids = state[id].iter().map(|entry| entry.id).collect();
                let source =
                    SharedSource::open(Arc::clone(table), ids, restored, &job.names, &job.settings.source, &metrics);
                sources.insert(id, Arc::new(source.map_err(|error| error.within(&node.name))?));
            }
        }
        Ok(Self { job, state, sources, sinks, writer, metrics })
    }

    pub fn sources(&self) -> Vec<Arc<SharedSource>> {
        self.sources.values().cloned().collect()
    }

    pub fn instantiate(&self, id: NodeId, worker: usize, state: &KeyedState) -> Result<Task> {
        let (nodes, memory, workers) = (&self.job.plan.graph.nodes, &self.job.memory, state.groups().workers);
        let caches = nodes.iter().filter(|node| matches!(node.step, Step::Aggregate { .. })).count().max(1);
        let cache_bytes = memory.state_cache_bytes / workers / caches;
        Ok(Task::Operator(match &nodes[id].step {
            Step::Source(_) => {
                // Each source starts dealing at another worker, so that small topics do not all land on the first.
                let first = (worker + workers - self.sources.range(..id).count() % workers) % workers;
                let prefetch_bytes = memory.prefetch_bytes / workers / self.sources.len();
                let source = KafkaSource::new(
                    Arc::clone(&self.sources[&id]),
                    first,
                    workers,
                    prefetch_bytes,
                    Arc::clone(&self.metrics),
                )?;
                return Ok(Task::Source(Box::new(source)));
            }
            Step::Calc(projection) => Box::new(Calc(projection.clone())),
            Step::Combine { aggregation, window_offset_ms } => {
                Box::new(Combiner::new(Arc::clone(aggregation), *window_offset_ms))
            }
            Step::Aggregate { aggregation, .. } if aggregation.window_ms.is_some() => {
                Box::new(WindowAggregate::new(Arc::clone(aggregation), &self.state[id][0], state, cache_bytes)?)
            }
            Step::Aggregate { aggregation, retracts } => Box::new(GroupAggregate::new(
                Arc::clone(aggregation),
                *retracts,
                &self.state[id][0],
                state,
                cache_bytes,
            )?),
            Step::Sink(table) => Box::new(KafkaSink::new(
                Arc::clone(table),
                worker,
                self.sinks[&id],
                Arc::clone(&self.writer),
                &self.metrics,
            )),
        }))
    }
}
