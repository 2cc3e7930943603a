//! A model of Kafka's transactions: epochs that fence, timeouts, compaction, and commits that readers see late.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use super::faults::{NoReply, Process};
use super::workers::Output;
use super::{World, invariants};
use crate::checkpoint::{CommitLog, LogRecord, LogState};
use crate::error::{Error, Result};

const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Broker {
    epoch: u64,
    /// Of the current epoch. A commit that arrives again ends nothing more.
    transactions_ended: u64,
    /// The commit topic: each record with its offset, and the time from which readers see it.
    pub log: Vec<(u64, Instant, LogRecord)>,
    next_offset: u64,
    pub output: Vec<Output>,
}

impl Broker {
    /// What a reader finds at a time.
    pub fn state(&self, at: Option<Instant>) -> LogState {
        let mut state = LogState::default();
        let visible = self.log.iter().take_while(|(_, from, _)| at.is_none_or(|at| *from <= at));
        visible.for_each(|(offset, _, record)| state.apply(*offset, record.clone()));
        state
    }

    /// Keeps, of what readers see, only the last record of each key.
    fn compact(&mut self) {
        let visible = self.log.iter().take_while(|(_, from, _)| *from <= Instant::now()).count();
        let keys: Vec<_> = self.log[..visible].iter().map(|(offset, _, record)| (*offset, record.key())).collect();
        self.log.retain(|(offset, _, record)| !keys.iter().any(|(later, key)| later > offset && *key == record.key()));
    }

    pub fn course(&self) -> String {
        format!("{} epochs, {} offsets, retained {:?}", self.epoch, self.next_offset, self.state(None).retained)
    }
}

/// Stands for the shard's writer.
pub struct Producer {
    process: Arc<Process>,
    state: Mutex<ProducerState>,
}

#[derive(Default)]
struct ProducerState {
    epoch: u64,
    transactions_ended: u64,
    /// Each with its checkpoint, and when it was written.
    unsent: Vec<(u64, Instant, Output)>,
}

fn no_reply(_: NoReply) -> Error {
    Error::unavailable("the broker did not answer")
}

impl Producer {
    pub fn new(process: &Arc<Process>) -> Self {
        Self { process: Arc::clone(process), state: Mutex::default() }
    }

    pub fn write(&self, checkpoint: u64, output: Output) {
        self.state.lock().unsent.push((checkpoint, Instant::now(), output));
    }

    fn world(&self) -> Arc<World> {
        Arc::clone(&self.process.world)
    }
}

impl CommitLog for Producer {
    fn read(&self, through_claim: Option<Uuid>) -> BoxFuture<'_, Result<LogState>> {
        Box::pin(async move {
            for _ in 0..20 {
                let world = self.world();
                let state = self
                    .process
                    .request(move || world.broker.lock().state(Some(Instant::now())))
                    .await
                    .map_err(no_reply)?;
                if through_claim.is_none_or(|token| state.has_claim(token)) {
                    return Ok(state);
                }
                sleep(Duration::from_millis(100)).await;
            }
            Err(Error::unavailable("the claim was overtaken"))
        })
    }

    fn fence(&self) -> BoxFuture<'_, Result<()>> {
        let world = self.world();
        let bump = move || {
            let mut broker = world.broker.lock();
            (broker.epoch, broker.transactions_ended) = (broker.epoch + 1, 0);
            broker.epoch
        };
        Box::pin(async move {
            self.process.request(bump).await.map(|epoch| self.state.lock().epoch = epoch).map_err(no_reply)
        })
    }

    fn commit(&self, checkpoint: u64, record: Option<LogRecord>) -> BoxFuture<'_, Result<()>> {
        let (world, mut state) = (self.world(), self.state.lock());
        let output: Vec<_> = state.unsent.extract_if(.., |(of, ..)| *of <= checkpoint).collect();
        if output.is_empty() && record.is_none() {
            return Box::pin(async { Ok(()) });
        }
        let (epoch, number, begun) =
            (state.epoch, state.transactions_ended, output.first().map_or_else(Instant::now, |first| first.1));
        state.transactions_ended += 1;
        let end = move || {
            let mut broker = world.broker.lock();
            if broker.epoch != epoch || broker.transactions_ended != number {
                return false;
            }
            if begun.elapsed() > TRANSACTION_TIMEOUT {
                broker.epoch += 1;
                return false;
            }
            broker.transactions_ended += 1;
            broker.output.extend(output.iter().map(|(.., output)| *output));
            let (offset, lag) =
                (broker.next_offset, world.chance.up_to_ms(if world.chance.strikes(3) { 1500 } else { 3 }));
            broker.log.extend(record.iter().map(|record| (offset, Instant::now() + lag, record.clone())));
            broker.next_offset += 2;
            if world.chance.one_in(3) {
                broker.compact();
            }
            drop(broker);
            invariants::after_a_commit(&world);
            true
        };
        Box::pin(async move {
            self.process.request(end).await.map_err(no_reply)?.then_some(()).ok_or_else(|| Error::unavailable("fenced"))
        })
    }
}
