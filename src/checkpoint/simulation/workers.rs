//! Model workers. Each reads the numbers of one partition, sums them by key, and writes every running sum.

use std::collections::{BTreeMap, VecDeque};
use std::convert::Infallible;
use std::sync::Arc;

use futures::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedSender;
use xxhash_rust::xxh3::Xxh3;

use super::broker::Producer;
use super::faults::Process;
use super::store::at_once;
use crate::checkpoint::{Acknowledgement, Barrier, Manifest, Report, Store, Tasks};
use crate::error::Result;
use crate::state::{Base, Blob, Delta, Snapshot, checksum_of};

pub const PARTITIONS: usize = 2;
pub const NUMBERS: u64 = 16;
pub const KEYS: u64 = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Output {
    pub partition: usize,
    pub number: u64,
    pub sum: u64,
}

/// By partition times [`KEYS`], plus key.
type Sums = BTreeMap<u64, u64>;

#[derive(Default)]
struct Worker {
    next: u64,
    checkpoint: u64,
    running: bool,
    barriers: VecDeque<Barrier>,
    dirty: Sums,
    deltas: Vec<Delta>,
    wrote_output: bool,
    reported_end: bool,
}

#[derive(Default)]
struct Backend {
    sums: Sums,
    last_sequence: u64,
    newest_checkpoint: u64,
}

pub struct Shared {
    process: Arc<Process>,
    local: Store,
    producer: Arc<Producer>,
    reports: UnboundedSender<Report>,
    workers: [Mutex<Worker>; PARTITIONS],
    backend: Mutex<Backend>,
}

#[derive(Clone)]
pub struct ModelWorkers(Arc<Shared>);

impl ModelWorkers {
    pub fn restore(
        last: Option<&Manifest>,
        checkpoint: u64,
        process: &Arc<Process>,
        local: &Store,
        producer: &Arc<Producer>,
        reports: UnboundedSender<Report>,
    ) -> Self {
        let workers = std::array::from_fn(|partition| {
            let next = last.map_or(0, |last| last.content.operator_state[&(partition as u16)][0].as_u64().unwrap());
            Mutex::new(Worker { next, checkpoint, ..Worker::default() })
        });
        let mut backend = Backend::default();
        for blob in last.iter().flat_map(|last| last.content.keyed_state.blobs()) {
            let (_, sums): (u64, Sums) =
                serde_json::from_slice(&at_once(local.get(&blob.checksum)).unwrap().unwrap()).unwrap();
            backend.sums.extend(sums);
        }
        let (process, local, producer) = (Arc::clone(process), local.clone(), Arc::clone(producer));
        Self(Arc::new(Shared { process, local, producer, reports, workers, backend: Mutex::new(backend) }))
    }

    pub fn resume(&self) {
        self.0.workers.iter().for_each(|worker| worker.lock().running = true);
    }

    pub async fn run(&self) -> Infallible {
        let chance = &self.0.process.world.chance;
        let work = |partition| async move {
            loop {
                tokio::time::sleep(chance.up_to_ms(if chance.strikes(20) { 900 } else { 50 })).await;
                self.0.advance(partition);
            }
        };
        join_all((0..PARTITIONS).map(work)).await.remove(0)
    }
}

impl Shared {
    fn advance(&self, partition: usize) {
        let (chance, mut worker) = (&self.process.world.chance, self.workers[partition].lock());
        while let Some(barrier) = worker.barriers.pop_front() {
            self.flush(&mut worker);
            let _ = self.reports.send(Report::Acknowledged(Acknowledgement {
                checkpoint: barrier.checkpoint,
                worker: partition,
                deltas: std::mem::take(&mut worker.deltas),
                operator_state: [(partition as u16, vec![worker.next.into()])].into(),
                wrote_output: std::mem::take(&mut worker.wrote_output),
                ended: worker.next == NUMBERS,
            }));
            worker.checkpoint = barrier.checkpoint + 1;
            worker.running &= !barrier.pause;
        }
        if !worker.running {
            return;
        }
        if worker.next < NUMBERS && !chance.one_in(4) {
            let (number, key) = (worker.next, partition as u64 * KEYS + worker.next % KEYS);
            let sum = number + worker.dirty.get(&key).or(self.backend.lock().sums.get(&key)).copied().unwrap_or(0);
            worker.dirty.insert(key, sum);
            self.producer.write(worker.checkpoint, Output { partition, number, sum });
            (worker.next, worker.wrote_output) = (number + 1, true);
            if chance.one_in(8) {
                self.flush(&mut worker);
                let _ = self.reports.send(Report::CacheFull);
            }
        }
        if worker.next == NUMBERS && !std::mem::replace(&mut worker.reported_end, true) {
            let _ = self.reports.send(Report::Ended);
        }
    }

    fn flush(&self, worker: &mut Worker) {
        if !worker.dirty.is_empty() {
            let (blob, mut backend) = (self.keep(&worker.dirty, true), self.backend.lock());
            backend.sums.append(&mut worker.dirty);
            backend.last_sequence += 1;
            backend.newest_checkpoint = backend.newest_checkpoint.max(worker.checkpoint);
            worker.deltas.push(Delta { blob, checkpoint: worker.checkpoint, sequence: backend.last_sequence });
        }
    }

    /// As with RocksDB, no two deltas have the same bytes, but a file can be in two bases.
    fn keep(&self, sums: &Sums, unique: bool) -> Blob {
        let salt = if unique { self.process.world.chance.below(usize::MAX) } else { 0 };
        let (content, mut hasher) = (serde_json::to_vec(&(salt, sums)).unwrap(), Xxh3::new());
        hasher.update(&content);
        let blob = Blob { checksum: checksum_of(&hasher), bytes: content.len() as u64 };
        at_once(self.local.put(&blob.checksum, content)).unwrap();
        blob
    }
}

impl Tasks for ModelWorkers {
    fn trigger(&self, barrier: Barrier) {
        self.0.workers.iter().for_each(|worker| worker.lock().barriers.push_back(barrier));
    }

    fn drain(&self) {
        unreachable!("the model's input ends by itself")
    }

    fn write_base(&self) -> BoxFuture<'static, Result<Base>> {
        let shared = Arc::clone(&self.0);
        Box::pin(async move {
            shared.process.step().await;
            let base = {
                let backend = shared.backend.lock();
                let file = |partition: u64| {
                    let sums = backend
                        .sums
                        .range(partition * KEYS..(partition + 1) * KEYS)
                        .map(|(key, sum)| (*key, *sum))
                        .collect();
                    (partition.to_string(), shared.keep(&sums, false))
                };
                let snapshot = Snapshot { base: (0..PARTITIONS as u64).map(file).collect(), deltas: Vec::new() };
                Base { snapshot, last_sequence: backend.last_sequence, first_checkpoint: backend.newest_checkpoint }
            };
            shared.process.step().await;
            Ok(base)
        })
    }
}
