//! The commit log on Kafka: the shard's writer, and its partition of the compacted commit topic.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use rdkafka::consumer::Consumer as _;
use rdkafka::error::KafkaError;
use rdkafka::{Message, Offset, TopicPartitionList};
use uuid::Uuid;

use super::client::{self, Consumer, Listener, REQUEST_TIMEOUT};
use super::writer::Outgoing;
use super::{Connection, Names, Writer, blocking};
use crate::checkpoint::{CommitLog, LogRecord, LogState};
use crate::error::{Error, Result};

const PARTITION: i32 = 0;

pub struct KafkaCommitLog {
    writer: Arc<Writer>,
    topic: Arc<str>,
    reader: Arc<Mutex<Reader>>,
}

/// Each read goes on from where the last one ended.
struct Reader {
    connection: Connection,
    names: Names,
    consumer: Option<Consumer>,
    state: LogState,
}

impl KafkaCommitLog {
    pub fn new(writer: Arc<Writer>, connection: &Connection, names: &Names) -> Self {
        let (connection, topic) = (connection.clone(), names.commit_topic.as_str().into());
        let reader = Reader { connection, names: names.clone(), consumer: None, state: LogState::default() };
        Self { writer, topic, reader: Arc::new(Mutex::new(reader)) }
    }

    /// Stops fetching, once recovery is over.
    pub fn close_reader(&self) {
        let reader = Arc::clone(&self.reader);
        tokio::task::spawn_blocking(move || reader.lock().consumer = None);
    }
}

impl CommitLog for KafkaCommitLog {
    fn read(&self, through_claim: Option<Uuid>) -> BoxFuture<'_, Result<LogState>> {
        let reader = Arc::clone(&self.reader);
        Box::pin(blocking(move || reader.lock().read(through_claim)))
    }

    fn fence(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(self.writer.fence())
    }

    fn commit(&self, checkpoint: u64, record: Option<LogRecord>) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let encode = |record: LogRecord| {
                let mut last = Outgoing::to(&self.topic, Some(PARTITION));
                record.encode().map(|value| last.push(Some(record.key().as_bytes()), Some(&value))).map(|()| last)
            };
            self.writer.commit(checkpoint, record.map(encode).transpose()?).await
        })
    }
}

impl Reader {
    fn connect(&self, doing: &str) -> Result<Consumer> {
        let mut config = client::consumer_config(&self.connection, &self.names.job, &[]);
        config.set("fetch.wait.max.ms", "10").set("fetch.error.backoff.ms", "20");
        let (consumer, topic) = (client::create(&config, Listener::default())?, &self.names.commit_topic);
        // Left to itself, librdkafka takes half a second to ask for the first offset.
        let assigned = consumer.fetch_watermarks(topic, PARTITION, REQUEST_TIMEOUT).and_then(|(first, _)| {
            let mut start = TopicPartitionList::new();
            start.add_partition_offset(topic, PARTITION, Offset::Offset(first)).and_then(|()| consumer.assign(&start))
        });
        assigned.map_err(|error| client::failure(&consumer, &self.connection, doing, error))?;
        Ok(consumer)
    }

    fn read(&mut self, through_claim: Option<Uuid>) -> Result<LogState> {
        let topic = &self.names.commit_topic;
        let doing = format!("reading `{topic}`");
        let consumer = self.consumer.take().map_or_else(|| self.connect(&doing), Ok)?;
        let mut last_progress = Instant::now();
        let mut last_error = None;
        while !through_claim.is_some_and(|token| self.state.has_claim(token)) {
            match consumer.poll(Duration::from_millis(100)) {
                Some(Ok(message)) => {
                    let record = LogRecord::decode(message.payload().unwrap_or_default());
                    let place = || format!("offset {} of `{topic}`", message.offset());
                    self.state.apply(message.offset() as u64, record.map_err(|error| error.within(place()))?);
                    last_progress = Instant::now();
                }
                Some(Err(KafkaError::PartitionEOF(_))) if through_claim.is_none() => break,
                Some(Err(KafkaError::MessageConsumption(code))) if client::skips_records(code) => {
                    return Err(Error::unavailable(code).within(doing));
                }
                Some(Err(KafkaError::PartitionEOF(_))) | None => {}
                Some(Err(error)) => last_error = Some(error.to_string()),
            }
            if last_progress.elapsed() > 2 * REQUEST_TIMEOUT {
                return Err(client::failure(
                    &consumer,
                    &self.connection,
                    doing,
                    last_error.as_deref().unwrap_or("timed out"),
                ));
            }
        }
        self.consumer = Some(consumer);
        Ok(self.state.clone())
    }
}
