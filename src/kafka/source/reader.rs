//! One worker's part of a source: it takes batches from its partitions in turn.

use std::sync::Arc;
use std::time::{Duration, Instant};

use prometheus::IntCounter;
use rdkafka::consumer::Consumer as _;
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::{Offset, TopicPartitionList};

use super::decode::RowDecoder;
use super::partition::Partition;
use super::progress::{self, Pace};
use super::{Position, SharedSource};
use crate::error::{Context as _, Error, Result};
use crate::kafka::client::{self, Consumer, Listener};
use crate::kafka::native::{Batch, PartitionQueue};
use crate::metrics::Metrics;
use crate::runtime::{Cause, Context, END_OF_TIME, Polled, RawRecord, Source};

const BATCH_MESSAGES: usize = 1024;
/// How far, in all, partitions may run ahead of one with a backlog. It bounds the windows that are open.
const RECORDS_AHEAD: usize = 1 << 20;
/// What librdkafka keeps for a message beside its bytes.
const MESSAGE_OVERHEAD_BYTES: usize = 400;
const PREFETCH_AHEAD: usize = 4;
const HOUSEKEEPING: Duration = Duration::from_millis(100);

pub struct KafkaSource {
    shared: Arc<SharedSource>,
    /// This worker reads every `stride`th partition, and the next to take up is `next_index`.
    next_index: usize,
    stride: usize,
    prefetch_bytes: usize,
    consumer: Option<Arc<Consumer>>,
    partitions: Vec<Partition>,
    turn: usize,
    decoder: RowDecoder,
    /// The messages that are passing through the worker, and which of `partitions` they are from.
    batch: Option<(Batch, usize)>,
    emitted: i64,
    drained: bool,
    last_housekeeping: Instant,
    metrics: Arc<Metrics>,
    records: IntCounter,
    bytes: IntCounter,
    tombstones: IntCounter,
}

impl KafkaSource {
    /// Reads the partitions `first`, `first + stride` and so on, with queues of `prefetch_bytes` in all.
    pub fn new(
        shared: Arc<SharedSource>,
        first: usize,
        stride: usize,
        prefetch_bytes: usize,
        metrics: Arc<Metrics>,
    ) -> Result<Self> {
        let label = [&shared.table.name];
        let mut source = Self {
            next_index: first,
            stride,
            prefetch_bytes,
            consumer: None,
            partitions: Vec::new(),
            turn: 0,
            decoder: RowDecoder::new(&shared.table),
            batch: None,
            emitted: shared.restored_watermark,
            drained: false,
            last_housekeeping: Instant::now(),
            records: metrics.records_in.with_label_values(&label),
            bytes: metrics.bytes_in.with_label_values(&label),
            tombstones: metrics.tombstones.with_label_values(&label),
            metrics,
            shared,
        };
        source.take_up_partitions().map(|()| source)
    }

    fn take_up_partitions(&mut self) -> Result<()> {
        let new: Vec<_> = {
            let all = self.shared.partitions.lock();
            let mine = (self.next_index..all.starts.len()).step_by(self.stride);
            mine.map(|index| (index, all.starts[index].clone(), all.progress[index].pace)).collect()
        };
        let (mut assignment, count) = (TopicPartitionList::new(), new.len());
        for (index, start, pace) in new {
            let Position { topic, partition, next, .. } = &start.1;
            let mut queue = None;
            if pace != Pace::Finished {
                queue = Some(PartitionQueue::new(&self.consumer(count)?, topic, *partition)?);
                assignment.add_partition_offset(topic, *partition, Offset::Offset(*next)).map_err(Error::internal)?;
            }
            let lag = self.metrics.lag.with_label_values(&[&self.shared.table.name, topic, &partition.to_string()]);
            self.partitions.push(Partition::new(index, start, pace, queue, lag));
            self.next_index = index + self.stride;
        }
        match &self.consumer {
            Some(consumer) if assignment.count() > 0 => {
                consumer.incremental_assign(&assignment).or_unavailable("assigning partitions")
            }
            _ => Ok(()),
        }
    }

    /// Made at first need, with queues sized for so many partitions.
    fn consumer(&mut self, partitions: usize) -> Result<Arc<Consumer>> {
        if let Some(consumer) = &self.consumer {
            return Ok(Arc::clone(consumer));
        }
        // Half is for the messages' bytes, and half for their overhead. A fetch grows when it is decompressed.
        let queue_bytes = (self.prefetch_bytes / partitions / 2).max(32 << 10);
        let sizes =
            [queue_bytes / 1024, queue_bytes / MESSAGE_OVERHEAD_BYTES, (queue_bytes / 4).clamp(16 << 10, 1 << 20)]
                .map(|size| size.to_string());
        let defaults = [
            ("queued.max.messages.kbytes", sizes[0].as_str()),
            ("queued.min.messages", &sizes[1]),
            ("max.partition.fetch.bytes", &sizes[2]),
            ("fetch.max.bytes", "16777216"),
            ("fetch.queue.backoff.ms", "2"),
            // A fetch for partitions that are silent holds up the next one for those that are not.
            ("fetch.wait.max.ms", "40"),
            ("fetch.error.backoff.ms", "100"),
        ];
        let config = client::consumer_config(&self.shared.table.connection, &self.shared.names.job, &defaults);
        Ok(Arc::clone(self.consumer.insert(Arc::new(client::create(&config, Listener::default())?))))
    }

    fn housekeeping(&mut self) -> Result<()> {
        self.last_housekeeping = Instant::now();
        if self.consumer.as_deref().is_some_and(client::serve_events) {
            return Err(Error::unavailable("a record arrived outside its partition's queue"));
        }
        self.take_up_partitions()?;
        (0..self.partitions.len()).for_each(|local| self.publish(local));
        Ok(())
    }

    fn publish(&mut self, local: usize) {
        let partition = &mut self.partitions[local];
        let progress = partition.progress(self.shared.table.event_time.as_ref().and_then(|time| time.idle_timeout));
        self.shared.partitions.lock().progress[partition.index] = progress;
    }

    /// Decodes a batch, and emits its rows.
    fn read(&mut self, local: usize, batch: &Batch, cx: &mut Context) -> Result<()> {
        let partition = &mut self.partitions[local];
        let end = partition.position.end.as_ref().map_or(i64::MAX, |(_, end)| *end);
        let (mut records, mut bytes, mut at_end) = (0, 0, false);
        for index in 0..batch.len() {
            batch.prefetch(index + PREFETCH_AHEAD);
            let message = batch.get(index);
            at_end = match message.event() {
                None => false,
                Some(RDKafkaErrorCode::PartitionEOF) => true,
                // librdkafka may have skipped something. A restart looks at the offsets, and names what is wrong.
                Some(code) => {
                    let Position { topic, partition, next, .. } = &partition.position;
                    let detail = String::from_utf8_lossy(message.value().unwrap_or_default());
                    return Err(Error::unavailable(format_args!(
                        "partition {partition} of `{topic}` at offset {next}: {code}: {detail}"
                    )));
                }
            };
            // Markers and aborted records take offsets too, and only the end of the partition tells of them.
            let is_record = !at_end && message.offset() < end;
            partition.position.next = partition.position.next.max((message.offset() + i64::from(is_record)).min(end));
            if !is_record {
                continue;
            }
            records += 1;
            let Some(value) = message.value() else {
                self.tombstones.inc();
                continue;
            };
            bytes += value.len() + message.key().map_or(0, <[u8]>::len);
            if let Err(fault) = self.decoder.push(index as u32, message, value) {
                cx.reject_message(index as u32, Cause::Undecodable, fault);
            }
        }
        self.records.inc_by(records as u64);
        self.bytes.inc_by(bytes as u64);
        let mut rows = self.decoder.finish(batch, &partition.position, cx)?;
        if let Some(time) = &self.shared.table.event_time {
            // A live partition that lags in event time keeps windows open for all, as in Flink. One with a
            // backlog does not, since how far it has come is a matter of chance.
            let ceiling = progress::lowest(&self.shared.partitions.lock().progress, Pace::Live, partition.index);
            rows = partition.stamp(rows, time, self.emitted, ceiling, cx)?;
        }
        cx.emit(rows);
        partition.note_batch(at_end);
        if partition.pace == Pace::Finished
            && let Some(consumer) = &self.consumer
        {
            let mut done = TopicPartitionList::new();
            done.add_partition(&partition.position.topic, partition.position.partition);
            consumer.incremental_unassign(&done).or_unavailable("releasing a partition")?;
            partition.queue = None;
        }
        self.publish(local);
        Ok(())
    }

    fn is_too_far_ahead(&mut self, local: usize) -> bool {
        let (all, partition) = (self.shared.partitions.lock(), &mut self.partitions[local]);
        let slowest = progress::lowest(&all.progress, Pace::Behind, partition.index);
        partition.records_ahead_of(slowest) > (RECORDS_AHEAD / all.progress.len()).max(BATCH_MESSAGES)
    }
}

impl Source for KafkaSource {
    fn poll(&mut self, cx: &mut Context) -> Result<Polled> {
        self.batch = None;
        if self.drained {
            return Ok(Polled::Empty);
        }
        if self.last_housekeeping.elapsed() >= HOUSEKEEPING {
            self.housekeeping()?;
        }
        let mut polled = Polled::Empty;
        for _ in 0..self.partitions.len() {
            self.turn = (self.turn + 1) % self.partitions.len();
            let local = self.turn;
            if self.partitions[local].queue.is_some()
                && self.shared.table.event_time.is_some()
                && self.is_too_far_ahead(local)
            {
                polled = Polled::HeldBack;
            } else if let Some(batch) = self.partitions[local].queue.as_mut().map(|queue| queue.take(BATCH_MESSAGES))
                && batch.len() > 0
            {
                self.read(local, &batch, cx)?;
                self.batch = Some((batch, local));
                return Ok(Polled::Read);
            }
        }
        Ok(polled)
    }

    /// Every worker emits the watermark of the whole source, so a row that is not late here is not late downstream.
    fn advance(&mut self, cx: &mut Context) {
        let combined =
            if self.drained { END_OF_TIME } else { progress::combined(&self.shared.partitions.lock().progress) };
        if combined > self.emitted && combined < END_OF_TIME {
            self.metrics.watermark.with_label_values(&[&self.shared.table.name]).set(combined as f64 / 1000.0);
        }
        self.emitted = self.emitted.max(combined);
        cx.emit_watermark(self.emitted);
    }

    fn recall(&self, message: u32) -> Option<RawRecord> {
        let (batch, local) = self.batch.as_ref()?;
        let (message, position) = (batch.get(message as usize), &self.partitions[*local].position);
        let origin = [
            ("topic", position.topic.clone()),
            ("partition", position.partition.to_string()),
            ("offset", message.offset().to_string()),
        ];
        Some(RawRecord {
            key: message.key().map(Vec::from),
            value: message.value().map(Vec::from),
            headers: message.headers(),
            origin: origin.into_iter().chain(message.timestamp_ms().map(|ms| ("timestamp", ms.to_string()))).collect(),
        })
    }

    fn drain(&mut self) {
        self.drained = true;
    }

    fn checkpoint(&mut self, cx: &mut Context) -> Result<()> {
        self.partitions.iter_mut().try_for_each(|partition| {
            partition.position.emitted = self.emitted;
            cx.save(partition.state, &partition.position)
        })
    }
}
