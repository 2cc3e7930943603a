//! The thread that owns the shard's one producer. It alone decides which transaction a record enters.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rdkafka::error::RDKafkaErrorCode;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

use super::native::{CallError, Message, Producer};
use super::{Connection, Names};
use crate::checkpoint::Report;
use crate::error::{Context, Error, Result};
use crate::runtime::{Allowance, Permit};
use crate::settings::Guarantee;

/// No message that Semel writes is larger.
pub const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// Blocking calls wait in steps of this, to notice a stop.
const STEP: Duration = Duration::from_millis(200);
/// The most that one transaction of at-least-once output waits for more.
const EAGER_COMMIT: Duration = Duration::from_millis(20);

/// Encoded messages for one topic.
#[derive(Default)]
pub struct Outgoing {
    pub topic: Arc<str>,
    /// With none, the key chooses.
    pub partition: Option<i32>,
    pub bytes: Vec<u8>,
    /// Where each key and value is in `bytes`.
    pub records: Vec<[Option<Range<u32>>; 2]>,
    /// Either empty, or some for each record.
    pub headers: Vec<Vec<(String, Option<Vec<u8>>)>>,
}

impl Outgoing {
    pub fn to(topic: &Arc<str>, partition: Option<i32>) -> Self {
        Self { topic: Arc::clone(topic), partition, ..Self::default() }
    }

    pub fn push(&mut self, key: Option<&[u8]>, value: Option<&[u8]>) {
        let record = [key, value].map(|part| {
            let start = self.bytes.len() as u32;
            self.bytes.extend_from_slice(part?);
            Some(start..self.bytes.len() as u32)
        });
        self.records.push(record);
    }

    pub fn part(&self, range: &Option<Range<u32>>) -> Option<&[u8]> {
        range.as_ref().map(|range| &self.bytes[range.start as usize..range.end as usize])
    }

    fn memory_bytes(&self) -> usize {
        let headers =
            self.headers.iter().flatten().map(|(name, value)| 64 + name.len() + value.as_ref().map_or(0, Vec::len));
        self.bytes.capacity() + size_of_val(&self.records[..]) + headers.sum::<usize>()
    }
}

enum Order {
    Write(u64, Outgoing, Permit),
    Fence(oneshot::Sender<Result<()>>),
    Commit(u64, Option<Outgoing>, oneshot::Sender<Result<()>>),
}

pub struct WriterOptions {
    pub transaction_timeout: Duration,
    pub guarantee: Guarantee,
    pub output_bytes: usize,
}

pub struct Writer {
    orders: mpsc::Sender<Order>,
    waiting: Arc<Allowance>,
    stopping: Arc<AtomicBool>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Writer {
    /// Writes nothing, and fences nobody, until it is told to.
    pub fn start(
        connection: &Connection,
        names: &Names,
        options: &WriterOptions,
        reports: UnboundedSender<Report>,
    ) -> Result<Self> {
        let queue_kib = ((options.output_bytes / 2).max(MAX_MESSAGE_BYTES) / 1024 + 1024).to_string();
        let (timeout_ms, largest) =
            (options.transaction_timeout.as_millis().to_string(), (MAX_MESSAGE_BYTES + 4096).to_string());
        // Java's partitioner, so that a key lands where Flink would put it.
        let defaults = [
            ("partitioner", "murmur2_random"),
            ("compression.type", "lz4"),
            ("linger.ms", "20"),
            ("batch.size", "524288"),
        ];
        let fixed = [
            ("transactional.id", names.transactional_id.as_str()),
            ("transaction.timeout.ms", &timeout_ms),
            ("message.max.bytes", &largest),
            ("queue.buffering.max.kbytes", &queue_kib),
        ];
        // A coordinator that is still finishing the last transaction asks us to try again.
        let quick_retries = [("retry.backoff.ms", "5")];
        let mut config = connection.config(&[&defaults[..], &quick_retries].concat(), &fixed);
        // These follow from the transaction's timeout.
        config.remove("delivery.timeout.ms").remove("message.timeout.ms");
        let (orders, inbox) = mpsc::channel();
        let stopping = Arc::new(AtomicBool::new(false));
        let transactions = Transactions {
            producer: Producer::new(&config)?,
            place: format!("{connection:?}"),
            timeout: options.transaction_timeout,
            eager: options.guarantee == Guarantee::AtLeastOnce,
            stopping: Arc::clone(&stopping),
            open_checkpoint: 0,
            begun: None,
            held: BTreeMap::new(),
        };
        let body = move || transactions.run(&inbox, &reports);
        let thread =
            std::thread::Builder::new().name("writer".into()).spawn(body).or_unavailable("starting the writer")?;
        Ok(Self {
            orders,
            waiting: Allowance::new(options.output_bytes / 2),
            stopping,
            thread: Mutex::new(Some(thread)),
        })
    }

    /// Never blocks. A writer that has failed has reported it, and commits nothing more.
    pub fn write(&self, checkpoint: u64, outgoing: Outgoing) {
        let permit = self.waiting.take(outgoing.memory_bytes());
        let _ = self.orders.send(Order::Write(checkpoint, outgoing, permit));
    }

    pub fn is_full(&self) -> bool {
        self.waiting.is_spent()
    }

    pub async fn fence(&self) -> Result<()> {
        self.ask(Order::Fence).await
    }

    /// A worker writes before it acknowledges, so all the checkpoint's output is ahead of this in the queue.
    pub async fn commit(&self, checkpoint: u64, last: Option<Outgoing>) -> Result<()> {
        self.ask(|reply| Order::Commit(checkpoint, last, reply)).await
    }

    async fn ask(&self, order: impl FnOnce(oneshot::Sender<Result<()>>) -> Order) -> Result<()> {
        let (reply, answer) = oneshot::channel();
        let _ = self.orders.send(order(reply));
        answer.await.or_unavailable("the producer has stopped")?
    }

    /// Abandons the open transaction, and blocks until the producer is gone.
    pub fn stop(&self) {
        self.stopping.store(true, Ordering::Relaxed);
        // Any order wakes the thread.
        self.write(u64::MAX, Outgoing::default());
        if let Some(thread) = self.thread.lock().take() {
            let _ = thread.join();
        }
    }
}

struct Transactions {
    producer: Producer,
    place: String,
    timeout: Duration,
    /// At least once: output is committed as it comes, ahead of its checkpoint.
    eager: bool,
    stopping: Arc<AtomicBool>,
    /// Output up to this checkpoint's barrier may enter the open transaction.
    open_checkpoint: u64,
    begun: Option<Instant>,
    /// Output from after that barrier, by checkpoint.
    held: BTreeMap<u64, Vec<(Outgoing, Permit)>>,
}

impl Transactions {
    fn run(mut self, inbox: &mpsc::Receiver<Order>, reports: &UnboundedSender<Report>) {
        let failure = self.serve(inbox);
        if let Err(error) = &failure {
            let _ = reports.send(Report::Failed(error.clone()));
        }
        // Readers need not wait for the timeout. If this fails, the next producer settles it.
        if self.begun.is_some() && !self.producer.has_unanswered_end() {
            let _ = self.producer.abort(5 * STEP);
        }
        let Err(error) = failure else { return };
        while !self.stopping.load(Ordering::Relaxed)
            && let Ok(order) = inbox.recv()
        {
            if let Order::Fence(reply) | Order::Commit(_, _, reply) = order {
                let _ = reply.send(Err(error.clone()));
            }
        }
    }

    fn serve(&mut self, inbox: &mpsc::Receiver<Order>) -> Result<()> {
        loop {
            let due = self.begun.filter(|_| self.eager).map(|begun| EAGER_COMMIT.saturating_sub(begun.elapsed()));
            let order = match due {
                Some(Duration::ZERO) => Err(mpsc::RecvTimeoutError::Timeout),
                Some(wait) => inbox.recv_timeout(wait),
                None => inbox.recv().map_err(Into::into),
            };
            let (outcome, reply) = match order {
                _ if self.stopping.load(Ordering::Relaxed) => return Ok(()),
                Err(mpsc::RecvTimeoutError::Disconnected) => return Ok(()),
                Err(mpsc::RecvTimeoutError::Timeout) => (self.end(), None),
                Ok(Order::Write(checkpoint, outgoing, permit)) if checkpoint > self.open_checkpoint && !self.eager => {
                    (Ok(self.held.entry(checkpoint).or_default().push((outgoing, permit))), None)
                }
                Ok(Order::Write(_, outgoing, _)) => (self.send(&outgoing), None),
                Ok(Order::Fence(reply)) => {
                    (self.wait("initialising transactions", Producer::init_transactions), Some(reply))
                }
                Ok(Order::Commit(checkpoint, last, reply)) => {
                    let outcome = self.commit(checkpoint, last);
                    let _ = reply.send(outcome.clone());
                    (outcome.and_then(|()| self.open(checkpoint + 1)), None)
                }
            };
            if let Some(reply) = reply {
                let _ = reply.send(outcome.clone());
            }
            outcome?;
        }
    }

    /// Lets output up to a barrier into the open transaction.
    fn open(&mut self, checkpoint: u64) -> Result<()> {
        self.open_checkpoint = self.open_checkpoint.max(checkpoint);
        while let Some(first) = self.held.first_entry().filter(|first| *first.key() <= checkpoint) {
            first.remove().into_iter().try_for_each(|(outgoing, _permit)| self.send(&outgoing))?;
        }
        Ok(())
    }

    fn commit(&mut self, checkpoint: u64, last: Option<Outgoing>) -> Result<()> {
        // Checkpoints that failed have left their output to this one.
        self.open(checkpoint)?;
        last.map_or(Ok(()), |last| self.send(&last))?;
        self.end()
    }

    fn end(&mut self) -> Result<()> {
        if self.begun.is_some() {
            tracing::debug!(step = "committing");
            self.wait("committing", Producer::commit)?;
            self.begun = None;
        }
        if self.producer.has_unanswered_end() {
            return Err(Error::unavailable(format_args!(
                "{}: a commit had to be sent twice, and the first copy could still end another transaction",
                self.place
            )));
        }
        Ok(())
    }

    fn send(&mut self, outgoing: &Outgoing) -> Result<()> {
        if self.begun.is_none() {
            self.producer.begin().map_err(|error| self.failure("beginning a transaction", &error))?;
        }
        let begun = *self.begun.get_or_insert_with(Instant::now);
        let message = |(index, [key, value]): (usize, &[_; 2])| Message {
            key: outgoing.part(key),
            value: outgoing.part(value),
            headers: outgoing.headers.get(index).map_or(&[], Vec::as_slice),
        };
        let messages: Vec<_> = outgoing.records.iter().enumerate().map(message).collect();
        let doing = format!("writing to `{}`", outgoing.topic);
        let mut rest = &messages[..];
        while !rest.is_empty() {
            match self.producer.send(&outgoing.topic, outgoing.partition, rest) {
                Ok(0) => {
                    self.keep_waiting(begun, &doing)?;
                    std::thread::sleep(Duration::from_millis(2));
                }
                Ok(queued) => rest = &rest[queued..],
                // The transaction has failed. Trying to commit it cannot succeed, and tells why.
                Err(RDKafkaErrorCode::State | RDKafkaErrorCode::Fatal) => {
                    self.wait(&doing, Producer::commit)?;
                    return Err(Error::internal("a failed transaction was committed"));
                }
                Err(code) => return Err(Error::unavailable(format_args!("{}: {doing}: {code}", self.place))),
            }
        }
        Ok(())
    }

    fn wait(&self, doing: &str, call: fn(&Producer, Duration) -> Result<(), CallError>) -> Result<()> {
        let start = Instant::now();
        loop {
            match call(&self.producer, STEP) {
                Err(error) if error.retriable => self.keep_waiting(start, doing)?,
                outcome => return outcome.map_err(|error| self.failure(doing, &error)),
            }
        }
    }

    fn keep_waiting(&self, since: Instant, doing: &str) -> Result<()> {
        if self.stopping.load(Ordering::Relaxed) || since.elapsed() > self.timeout {
            return Err(Error::unavailable(format_args!(
                "{}: {doing}: no answer in {:.0?}",
                self.place,
                since.elapsed()
            )));
        }
        Ok(())
    }

    fn failure(&self, doing: &str, error: &CallError) -> Error {
        let message = format!("{}: {doing}: {error}", self.place);
        match error.code {
            RDKafkaErrorCode::InvalidTransactionTimeout => Error::invalid(format_args!(
                "{}: the broker's `transaction.max.timeout.ms` does not allow transactions of {}. Shorten \
                 `checkpoint.interval`, `checkpoint.timeout` or 'properties.transaction.timeout.ms', or raise the broker's limit",
                self.place,
                humantime::format_duration(self.timeout)
            )),
            RDKafkaErrorCode::TransactionalIdAuthorizationFailed | RDKafkaErrorCode::TopicAuthorizationFailed => {
                Error::invalid(message)
            }
            RDKafkaErrorCode::MessageSizeTooLarge | RDKafkaErrorCode::InvalidRecord => Error::data(message),
            _ => Error::unavailable(message),
        }
    }
}
