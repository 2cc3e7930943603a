//! Writes and reads topics as any other client would.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use futures::executor::block_on;
use rdkafka::admin::{AdminClient, AdminOptions, NewPartitions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::{BorrowedMessage, Headers};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

use super::{PATIENCE, eventually};

const SECOND: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Kafka {
    pub address: String,
}

#[derive(Clone, Debug)]
pub struct Record {
    pub partition: i32,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: BTreeMap<String, String>,
}

impl Record {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.value.as_deref().unwrap_or(b"null")).into_owned()
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.text()).unwrap()
    }
}

/// The last record of each key, less those that were deleted.
pub fn compacted(records: Vec<Record>) -> Vec<Record> {
    let last: BTreeMap<_, _> = records.into_iter().map(|record| (record.key.clone(), record)).collect();
    last.into_values().filter(|record| record.value.is_some()).collect()
}

pub fn sorted_texts(records: &[Record]) -> Vec<String> {
    let mut texts: Vec<_> = records.iter().map(Record::text).collect();
    texts.sort();
    texts
}

/// Queues a record, waiting for room.
pub fn send(producer: &BaseProducer, mut record: BaseRecord<'_, [u8], [u8]>) {
    while let Err((error, unsent)) = producer.send(record) {
        assert_eq!(error.rdkafka_error_code(), Some(rdkafka::error::RDKafkaErrorCode::QueueFull));
        producer.poll(Duration::from_millis(5));
        record = unsent;
    }
}

pub fn flush(producer: &BaseProducer) {
    let start = Instant::now();
    while producer.in_flight_count() > 0 {
        assert!(start.elapsed() < PATIENCE, "records were not delivered");
        producer.poll(Duration::from_millis(2));
    }
}

impl Kafka {
    pub fn at(address: &str) -> Self {
        Self { address: address.into() }
    }

    pub fn config(&self, properties: &[(&str, &str)]) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &self.address).set("reconnect.backoff.max.ms", "200");
        config.extend(properties.iter().map(|(name, value)| ((*name).into(), (*value).into())));
        config
    }

    fn consumer(&self, group: &str, isolation: &str) -> BaseConsumer {
        let properties = [
            ("group.id", group),
            ("isolation.level", isolation),
            ("enable.auto.commit", "false"),
            ("enable.partition.eof", "true"),
            ("fetch.wait.max.ms", "10"),
            ("enable.sparse.connections", "false"),
            ("fetch.queue.backoff.ms", "5"),
        ];
        self.config(&properties).create().unwrap()
    }

    fn admin(&self) -> AdminClient<DefaultClientContext> {
        self.config(&[]).create().unwrap()
    }

    pub fn producer(&self, properties: &[(&str, &str)]) -> BaseProducer {
        let usual =
            [("enable.idempotence", "true"), ("delivery.report.only.error", "true"), ("message.max.bytes", "50000000")];
        self.config(&[&usual, properties].concat()).create().unwrap()
    }

    pub fn wait_until_up(&self) {
        let consumer = self.consumer("tests", "read_committed");
        eventually("the broker is up", || {
            consumer.fetch_metadata(None, SECOND).is_ok_and(|cluster| !cluster.brokers().is_empty())
        });
    }

    /// The leader of each partition. None if the topic does not exist.
    pub fn leaders(&self, topic: &str) -> Vec<i32> {
        let cluster = self.consumer("tests", "read_committed").fetch_metadata(Some(topic), PATIENCE).unwrap();
        cluster.topics()[0].partitions().iter().map(|partition| partition.leader()).collect()
    }

    /// Over all partitions of the cluster.
    pub fn fewest_in_sync(&self) -> usize {
        let cluster = self.consumer("tests", "read_committed").fetch_metadata(None, PATIENCE).unwrap();
        let partitions = cluster.topics().iter().flat_map(|topic| topic.partitions());
        partitions.map(|partition| partition.isr().len()).min().unwrap_or(0)
    }

    pub fn create_with(&self, topic: &str, partitions: i32, config: &[(&str, &str)]) {
        let new = NewTopic {
            name: topic,
            num_partitions: partitions,
            replication: TopicReplication::Fixed(-1),
            config: config.to_vec(),
        };
        eventually("the topic is made", || {
            block_on(self.admin().create_topics([&new], &AdminOptions::new())).is_ok_and(|made| made[0].is_ok())
        });
        self.wait_for_partitions(topic, partitions);
    }

    pub fn create(&self, topic: &str, partitions: i32) {
        // Records carry times from long ago, which must not expire them.
        self.create_with(topic, partitions, &[("retention.ms", "-1")]);
    }

    pub fn grow(&self, topic: &str, partitions: i32) {
        let grown = block_on(
            self.admin().create_partitions([&NewPartitions::new(topic, partitions as usize)], &AdminOptions::new()),
        );
        grown.unwrap().remove(0).unwrap();
        self.wait_for_partitions(topic, partitions);
    }

    fn wait_for_partitions(&self, topic: &str, partitions: i32) {
        let consumer = self.consumer("tests", "read_committed");
        eventually("the partitions have leaders", || {
            (0..partitions).all(|partition| consumer.fetch_watermarks(topic, partition, SECOND).is_ok())
        });
    }

    pub fn delete(&self, topic: &str) {
        block_on(self.admin().delete_topics(&[topic], &AdminOptions::new())).unwrap().remove(0).unwrap();
        eventually("the topic is gone", || self.leaders(topic).is_empty());
    }

    /// Does what retention does.
    pub fn delete_before(&self, topic: &str, partition: i32, offset: i64) {
        block_on(
            self.admin().delete_records(&list(topic, [(partition, Offset::Offset(offset))]), &AdminOptions::new()),
        )
        .unwrap();
    }

    pub fn write(&self, topic: &str, partition: i32, values: impl IntoIterator<Item = impl AsRef<[u8]>>) {
        let producer = self.producer(&[]);
        for value in values {
            send(&producer, BaseRecord::to(topic).partition(partition).payload(value.as_ref()));
        }
        flush(&producer);
    }

    /// Where each partition ends, open transactions included.
    pub fn ends(&self, topic: &str) -> Vec<i64> {
        let consumer = self.consumer("tests", "read_uncommitted");
        (0..self.leaders(topic).len() as i32)
            .map(|partition| consumer.fetch_watermarks(topic, partition, PATIENCE).unwrap().1)
            .collect()
    }

    pub fn committed(&self, group: &str, topic: &str, partitions: usize) -> Vec<Option<i64>> {
        let wanted = list(topic, (0..partitions as i32).map(|partition| (partition, Offset::Invalid)));
        let found = self.consumer(group, "read_uncommitted").committed_offsets(wanted, PATIENCE).unwrap();
        found.elements().iter().map(|element| element.offset().to_raw().filter(|offset| *offset >= 0)).collect()
    }

    pub fn commit(&self, group: &str, topic: &str, offsets: &[(i32, i64)]) {
        let offsets = list(topic, offsets.iter().map(|&(partition, offset)| (partition, Offset::Offset(offset))));
        let consumer = self.consumer(group, "read_committed");
        eventually("the offsets are committed", || consumer.commit(&offsets, CommitMode::Sync).is_ok());
    }

    /// Visits what is committed, up to the first transaction that is still open. With `to_the_end`, it waits for those.
    pub fn scan(&self, topic: &str, to_the_end: bool, mut visit: impl FnMut(&BorrowedMessage)) {
        let ends = self.ends(topic);
        let consumer = self.consumer("tests", "read_committed");
        let mut unread: BTreeSet<_> = (0..ends.len() as i32).collect();
        let is_stable = |partition: &i32| {
            consumer
                .fetch_watermarks(topic, *partition, SECOND)
                .is_ok_and(|(_, stable)| stable >= ends[*partition as usize])
        };
        eventually("no transaction is open", || !to_the_end || unread.iter().all(is_stable));
        consumer.assign(&list(topic, unread.iter().map(|&partition| (partition, Offset::Beginning)))).unwrap();
        while !unread.is_empty() {
            match consumer.poll(PATIENCE).expect("the topic could not be read") {
                Ok(message) => visit(&message),
                Err(KafkaError::PartitionEOF(partition)) => drop(unread.remove(&partition)),
                Err(_) => {}
            }
        }
    }

    /// Reads what is committed to the first partition, now and from now on.
    pub fn follow(&self, topic: &str) -> BaseConsumer {
        let consumer = self.consumer("tests", "read_committed");
        consumer.assign(&list(topic, [(0, Offset::Beginning)])).unwrap();
        consumer
    }

    fn collect(&self, topic: &str, to_the_end: bool) -> Vec<Record> {
        let mut records = Vec::new();
        self.scan(topic, to_the_end, |message| {
            let headers = message.headers().into_iter().flat_map(Headers::iter);
            let headers = headers
                .map(|header| (header.key.into(), String::from_utf8_lossy(header.value.unwrap_or_default()).into()))
                .collect();
            records.push(Record {
                partition: message.partition(),
                key: message.key().map(Vec::from),
                value: message.payload().map(Vec::from),
                headers,
            });
        });
        records
    }

    /// All that is committed, once every open transaction has ended.
    pub fn read(&self, topic: &str) -> Vec<Record> {
        self.collect(topic, true)
    }

    /// What a reader can see now.
    pub fn visible(&self, topic: &str) -> Vec<Record> {
        self.collect(topic, false)
    }

    /// Waits until at least so many records are visible.
    #[track_caller]
    pub fn await_records(&self, topic: &str, count: usize) -> Vec<Record> {
        eventually(&format!("`{topic}` has {count} records"), || self.visible(topic).len() >= count);
        self.visible(topic)
    }
}

fn list(topic: &str, offsets: impl IntoIterator<Item = (i32, Offset)>) -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    offsets.into_iter().for_each(|(partition, offset)| list.add_partition_offset(topic, partition, offset).unwrap());
    list
}
