//! One thread that runs an instance of every node, and passes events from each to the next.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::dead_letter::Subject;
use super::exchange::{Envelope, Mail, partition};
use super::gate::Gate;
use super::task::{Effects, Event};
use super::workers::Shared;
use super::{Context, DeadLetter, END_OF_TIME, Polled, RawRecord, Task};
use crate::checkpoint::{Acknowledgement, Barrier, OperatorState, Report};
use crate::data::Rows;
use crate::error::Result;
use crate::graph::{NodeId, Routing, StreamGraph};
use crate::state::KeyedState;

/// How long to sleep with nothing to do. Mail and new records end the sleep early.
const IDLE: Duration = Duration::from_millis(200);
/// How long to sleep when waiting for room, which nothing announces.
const HELD: Duration = Duration::from_millis(2);

struct Output {
    node: NodeId,
    /// Across an exchange, the first of a channel for each worker.
    channel: usize,
    routing: Routing,
}

struct Node {
    name: String,
    task: Task,
    gate: Gate,
    outputs: Vec<Output>,
    /// The next barrier that it will see.
    checkpoint: u64,
    /// The last that it emitted.
    watermark: i64,
}

/// What is known of a checkpoint whose barrier has not passed every node.
#[derive(Default)]
struct Gathering {
    nodes_passed: usize,
    nodes_ended: usize,
    operator_state: OperatorState,
    wrote_output: bool,
}

pub(super) struct Worker {
    index: usize,
    shared: Arc<Shared>,
    nodes: Vec<Node>,
    state: KeyedState,
    gathering: BTreeMap<u64, Gathering>,
    /// The source whose batch is passing through.
    reading: NodeId,
    paused: bool,
    reported_end: bool,
}

impl Worker {
    pub fn new<Step>(
        index: usize,
        shared: Arc<Shared>,
        graph: &StreamGraph<Step>,
        tasks: Vec<Task>,
        state: KeyedState,
    ) -> Self {
        let mut nodes: Vec<Node> = Vec::new();
        for (node, task) in graph.nodes.iter().zip(tasks) {
            let mut channels = Vec::new();
            for (input, edge) in node.inputs.iter().enumerate() {
                let output = Output { node: nodes.len(), channel: channels.len(), routing: edge.routing };
                nodes[edge.from].outputs.push(output);
                channels.extend(std::iter::repeat_n(
                    input,
                    if edge.routing == Routing::Forward { 1 } else { shared.mailboxes.len() },
                ));
            }
            let (name, checkpoint) = (node.name.clone(), shared.environment.first_checkpoint);
            nodes.push(Node {
                name,
                task,
                gate: Gate::new(channels),
                outputs: Vec::new(),
                checkpoint,
                watermark: i64::MIN,
            });
        }
        Self { index, shared, nodes, state, gathering: BTreeMap::new(), reading: 0, paused: true, reported_end: false }
    }

    pub fn run(&mut self, inbox: &mpsc::Receiver<Mail>) -> Result<()> {
        loop {
            for mail in inbox.try_iter() {
                match mail {
                    Mail::Deliver(node, envelope) => self.nodes[node].gate.accept(envelope),
                    Mail::Trigger(barrier) => self.inject(barrier)?,
                    Mail::Resume => self.paused = false,
                    Mail::Drain => self.nodes.iter_mut().for_each(|node| {
                        if let Task::Source(source) = &mut node.task {
                            source.drain();
                        }
                    }),
                    Mail::Exit => return Ok(()),
                }
            }
            self.propagate()?;
            match self.make_progress()? {
                Polled::Read => {}
                Polled::HeldBack => std::thread::park_timeout(HELD),
                Polled::Empty => std::thread::park_timeout(IDLE),
            }
        }
    }

    /// Finishes work that was put off before it reads more.
    fn make_progress(&mut self) -> Result<Polled> {
        if self.paused {
            return Ok(Polled::Empty);
        }
        if self.shared.in_flight.is_spent() || self.shared.environment.outlet.is_full() {
            return Ok(Polled::HeldBack);
        }
        let mut best = Polled::Empty;
        for id in (0..self.nodes.len()).rev() {
            if self.call(
                id,
                |task, cx| if let Task::Operator(operator) = task { operator.resume(cx) } else { Ok(false) },
            )? {
                return self.propagate().map(|()| Polled::Read);
            }
        }
        for id in 0..self.nodes.len() {
            if matches!(self.nodes[id].task, Task::Source(_)) {
                self.reading = id;
                best = best.max(self.call(id, |task, cx| {
                    let Task::Source(source) = task else { return Ok(Polled::Empty) };
                    source.poll(cx).inspect(|_| source.advance(cx))
                })?);
                self.propagate()?;
            }
        }
        Ok(best)
    }

    fn inject(&mut self, barrier: Barrier) -> Result<()> {
        let running = !self.paused;
        for id in 0..self.nodes.len() {
            if matches!(self.nodes[id].task, Task::Source(_)) {
                self.call(id, |task, cx| {
                    let Task::Source(source) = task else { return Ok(()) };
                    if running {
                        source.advance(cx);
                    }
                    source.checkpoint(cx)
                })?;
                self.pass_barrier(id, barrier.checkpoint)?;
            }
        }
        self.paused |= barrier.pause;
        Ok(())
    }

    /// Runs every node on what has reached it. One pass is enough, as nodes follow their inputs.
    fn propagate(&mut self) -> Result<()> {
        for id in 0..self.nodes.len() {
            while let Some((input, event)) = self.nodes[id].gate.next() {
                let barrier = if let Event::Barrier(checkpoint) = event { Some(checkpoint) } else { None };
                self.call(id, |task, cx| match (task, event) {
                    (Task::Operator(operator), Event::Rows(rows)) => operator.process(input, rows, cx),
                    (Task::Operator(operator), Event::Watermark(watermark)) => operator.advance(watermark, cx),
                    (Task::Operator(operator), Event::Barrier(_)) => operator.checkpoint(cx),
                    (Task::Source(_), _) => Ok(()),
                })?;
                barrier.map_or(Ok(()), |checkpoint| self.pass_barrier(id, checkpoint))?;
            }
        }
        if !self.reported_end && self.nodes.iter().all(|node| node.watermark == END_OF_TIME) {
            self.reported_end = true;
            self.shared.report(Report::Ended);
        }
        Ok(())
    }

    /// Calls a task, and then deals with all that it did.
    fn call<T>(&mut self, id: NodeId, call: impl FnOnce(&mut Task, &mut Context) -> Result<T>) -> Result<T> {
        let mut effects = Effects::default();
        let node = &mut self.nodes[id];
        let checkpoint = node.checkpoint;
        let result = call(&mut node.task, &mut Context { checkpoint, state: &mut self.state, effects: &mut effects })
            .map_err(|error| error.within(&node.name))?;
        if effects.cache_full {
            self.shared.report(Report::CacheFull);
        }
        if !effects.rejects.is_empty() {
            effects.wrote_output = true;
            self.set_aside(id, &mut effects);
        }
        if effects.wrote_output || !effects.operator_state.is_empty() {
            let gathering = self.gathering.entry(checkpoint).or_default();
            gathering.wrote_output |= effects.wrote_output;
            gathering.operator_state.append(&mut effects.operator_state);
        }
        for event in effects.events {
            if let Event::Watermark(watermark) = event {
                if watermark <= self.nodes[id].watermark {
                    continue;
                }
                self.nodes[id].watermark = watermark;
            }
            self.send(id, event)?;
        }
        Ok(result)
    }

    fn set_aside(&self, id: NodeId, effects: &mut Effects) {
        let node = &self.nodes[id];
        let letters = take(&mut effects.rejects).into_iter().map(|reject| {
            let record = match (reject.subject, &self.nodes[self.reading].task) {
                (Subject::Message(message), Task::Source(source)) => source.recall(message),
                (Subject::Message(_), Task::Operator(_)) => None,
                (Subject::Row(values), _) => Some(RawRecord { value: Some(values.into()), ..RawRecord::default() }),
            };
            let reason = format!("{}: {}", node.name, reject.reason);
            DeadLetter { cause: reject.cause, reason, record: record.unwrap_or_default() }
        });
        self.shared.environment.outlet.set_aside(node.checkpoint, letters.collect());
    }

    fn pass_barrier(&mut self, id: NodeId, checkpoint: u64) -> Result<()> {
        self.send(id, Event::Barrier(checkpoint))?;
        self.nodes[id].checkpoint = checkpoint + 1;
        let gathering = self.gathering.entry(checkpoint).or_default();
        gathering.nodes_passed += 1;
        gathering.nodes_ended += usize::from(self.nodes[id].watermark == END_OF_TIME);
        if gathering.nodes_passed == self.nodes.len()
            && let Some(Gathering { nodes_ended, operator_state, wrote_output, .. }) =
                self.gathering.remove(&checkpoint)
        {
            let (worker, deltas, ended) =
                (self.index, self.state.take_deltas(checkpoint), nodes_ended == self.nodes.len());
            self.shared.report(Report::Acknowledged(Acknowledgement {
                checkpoint,
                worker,
                deltas,
                operator_state,
                wrote_output,
                ended,
            }));
        }
        Ok(())
    }

    fn send(&mut self, from: NodeId, event: Event) -> Result<()> {
        let outputs = take(&mut self.nodes[from].outputs);
        for (output, event) in outputs.iter().zip(std::iter::repeat_n(event, outputs.len())) {
            match (output.routing, event) {
                (Routing::Forward, event) => self.deliver(self.index, output.node, output.channel, event),
                (Routing::ByKey, Event::Rows(rows)) => {
                    for (worker, share) in partition(&Rows { origins: None, ..rows }, self.state.groups())? {
                        self.deliver(worker, output.node, output.channel + self.index, Event::Rows(share));
                    }
                }
                (Routing::ByKey, event) => {
                    for worker in 0..self.shared.mailboxes.len() {
                        self.deliver(worker, output.node, output.channel + self.index, event.clone());
                    }
                }
            }
        }
        self.nodes[from].outputs = outputs;
        Ok(())
    }

    fn deliver(&mut self, worker: usize, node: NodeId, channel: usize, event: Event) {
        // A chained node with one input takes its rows at once. Any other may have to hold them.
        let may_wait = self.nodes[node].gate.has_several_channels();
        let permit = match &event {
            Event::Rows(rows) if may_wait => Some(self.shared.in_flight.take(rows.batch.get_array_memory_size())),
            _ => None,
        };
        let envelope = Envelope { channel, event, _permit: permit };
        if worker == self.index {
            self.nodes[node].gate.accept(envelope);
        } else {
            self.shared.mailboxes[worker].send(Mail::Deliver(node, envelope));
        }
    }
}
