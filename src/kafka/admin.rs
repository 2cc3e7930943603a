//! Questions to a cluster about its topics and offsets, and the making of a job's own topics.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::{Duration, Instant};

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, ResourceSpecifier, TopicReplication};
use rdkafka::consumer::{CommitMode, Consumer as _};
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::{Offset, TopicPartitionList};

use super::client::{self, Consumer, Listener, REQUEST_TIMEOUT};
use super::native::topic_id;
use super::writer::MAX_MESSAGE_BYTES;
use super::{Connection, Names};
use crate::error::{Context, Error, Result};

/// Every call blocks, for at most a few times [`REQUEST_TIMEOUT`].
pub struct Admin {
    consumer: Consumer,
    connection: Connection,
}

pub struct TopicInfo {
    pub id: String,
    pub partitions: i32,
    pub replicas: i32,
}

/// Offsets by partition. A partition with none is left out.
pub type Offsets = BTreeMap<i32, i64>;

impl Admin {
    /// `group` is the one whose offsets are read or committed.
    pub fn new(connection: &Connection, group: &str) -> Result<Self> {
        let mut config = client::consumer_config(connection, group, &[]);
        // The end of a partition then lies after its open transactions, as it does for Flink.
        config.set("isolation.level", "read_uncommitted");
        Ok(Self { consumer: client::create(&config, Listener::default())?, connection: connection.clone() })
    }

    fn failure(&self, doing: impl Display, error: impl Display) -> Error {
        client::failure(&self.consumer, &self.connection, doing, error)
    }

    pub fn cluster_id(&self) -> Result<String> {
        self.consumer
            .client()
            .fetch_cluster_id(REQUEST_TIMEOUT)
            .ok_or_else(|| self.failure("connecting", "no broker answered"))
    }

    fn look_up(&self, topic: &str) -> Result<TopicInfo, RDKafkaErrorCode> {
        let cluster = self.consumer.fetch_metadata(Some(topic), REQUEST_TIMEOUT);
        let cluster = cluster.map_err(|error| error.rdkafka_error_code().unwrap_or(RDKafkaErrorCode::Unknown))?;
        let found = cluster.topics().first().ok_or(RDKafkaErrorCode::UnknownTopicOrPartition)?;
        found.error().map_or(Ok(()), |code| Err(RDKafkaErrorCode::from(code)))?;
        let replicas = found.partitions().first().ok_or(RDKafkaErrorCode::LeaderNotAvailable)?.replicas().len() as i32;
        // The broker that has just answered is up. A bootstrap connection has no id, and then any will do.
        let brokers = cluster.brokers().iter().map(|broker| broker.id());
        let broker =
            brokers.max_by_key(|id| *id == cluster.orig_broker_id()).ok_or(RDKafkaErrorCode::BrokerNotAvailable)?;
        let id = topic_id(&self.consumer, broker, topic, REQUEST_TIMEOUT)?;
        Ok(TopicInfo { id, partitions: found.partitions().len() as i32, replicas })
    }

    /// `None` if there is no such topic.
    pub fn describe(&self, topic: &str) -> Result<Option<TopicInfo>> {
        client::serve_events(&self.consumer);
        match self.look_up(topic) {
            Ok(info) => Ok(Some(info)),
            Err(RDKafkaErrorCode::UnknownTopicOrPartition) => Ok(None),
            Err(code @ RDKafkaErrorCode::TopicAuthorizationFailed) => {
                Err(Error::invalid(format_args!("{:?}: the topic `{topic}` may not be used: {code}", self.connection)))
            }
            Err(code) => Err(self.failure(format_args!("looking up `{topic}`"), code)),
        }
    }

    /// A topic that was just made takes a moment to reach every broker.
    pub fn require(&self, topic: &str) -> Result<TopicInfo> {
        let start = Instant::now();
        loop {
            match self.describe(topic)? {
                Some(info) => return Ok(info),
                None if start.elapsed() < Duration::from_secs(2) => std::thread::sleep(Duration::from_millis(50)),
                None => {
                    return Err(Error::invalid(format_args!(
                        "the topic `{topic}` does not exist on {:?}",
                        self.connection
                    )));
                }
            }
        }
    }

    fn collect(&self, doing: &str, list: rdkafka::error::KafkaResult<TopicPartitionList>) -> Result<Offsets> {
        let mut offsets = Offsets::new();
        for element in list.map_err(|error| self.failure(doing, error))?.elements() {
            element.error().map_err(|error| self.failure(doing, error))?;
            if let Offset::Offset(offset) = element.offset() {
                offsets.insert(element.partition(), offset);
            }
        }
        Ok(offsets)
    }

    /// Each partition's `Beginning`, its `End`, or its first offset from the time that is given as an `Offset`.
    pub fn offsets(&self, topic: &str, partitions: i32, at: Offset) -> Result<Offsets> {
        let mut list = TopicPartitionList::new();
        list.add_partition_range(topic, 0, partitions - 1);
        let found = list.set_all_offsets(at).and_then(|()| self.consumer.offsets_for_times(list, REQUEST_TIMEOUT));
        self.collect(&format!("asking for the offsets of `{topic}`"), found)
    }

    pub fn committed(&self, topic: &str, partitions: i32) -> Result<Offsets> {
        let mut list = TopicPartitionList::new();
        list.add_partition_range(topic, 0, partitions - 1);
        self.collect(
            &format!("asking for the group's offsets in `{topic}`"),
            self.consumer.committed_offsets(list, 4 * REQUEST_TIMEOUT),
        )
    }

    pub fn commit<'a>(&self, offsets: impl IntoIterator<Item = (&'a str, i32, i64)>) -> Result<()> {
        let mut list = TopicPartitionList::new();
        let added = offsets
            .into_iter()
            .try_for_each(|(topic, partition, next)| list.add_partition_offset(topic, partition, Offset::Offset(next)));
        added
            .and_then(|()| self.consumer.commit(&list, CommitMode::Sync))
            .map_err(|error| self.failure("committing offsets", error))
    }

    fn client(&self) -> Result<AdminClient<Listener>> {
        self.connection
            .config(&[], &[])
            .create_with_context(Listener::default())
            .or_invalid("the Kafka properties cannot be used")
    }

    /// Makes a sink's topic with the broker's defaults, if the broker makes topics on first use.
    pub fn require_sink(&self, topic: &str) -> Result<TopicInfo> {
        if let Some(info) = self.describe(topic)? {
            return Ok(info);
        }
        let mut config = client::consumer_config(&self.connection, "semel", &[]);
        let asking = client::create(config.set("allow.auto.create.topics", "true"), Listener::default())?;
        asking
            .fetch_metadata(Some(topic), REQUEST_TIMEOUT)
            .map_err(|error| self.failure(format_args!("looking up `{topic}`"), error))?;
        self.require(topic)
    }

    /// Makes the job's own topics if they are missing, and checks that the commit topic keeps its records.
    pub fn prepare_topics(&self, names: &Names, replicas: i32) -> Result<()> {
        let largest = (MAX_MESSAGE_BYTES + 8192).to_string();
        let safe = ("unclean.leader.election.enable", "false");
        // A start reads the whole commit topic, so it is compacted soon.
        let compacted = [
            safe,
            ("cleanup.policy", "compact"),
            ("segment.ms", "600000"),
            ("segment.bytes", "1048576"),
            ("min.cleanable.dirty.ratio", "0.1"),
        ];
        let client = self.client()?;
        for (topic, config) in [
            (&names.commit_topic, &compacted[..]),
            (&names.dead_letter_topic, &[safe, ("max.message.bytes", &largest)]),
        ] {
            if self.describe(topic)?.is_none() {
                self.create(&client, topic, replicas, config)?;
            }
        }
        let checked = self.check_compacted(&client, &names.commit_topic);
        // Dropping it waits for its polling thread.
        std::thread::spawn(move || drop(client));
        checked
    }

    fn create(
        &self,
        client: &AdminClient<Listener>,
        topic: &str,
        replicas: i32,
        config: &[(&str, &str)],
    ) -> Result<()> {
        let new = NewTopic {
            name: topic,
            num_partitions: 1,
            replication: TopicReplication::Fixed(replicas),
            config: config.to_vec(),
        };
        let created = futures::executor::block_on(client.create_topics([&new], &options()));
        match created.map_err(|error| self.failure(format_args!("creating `{topic}`"), error))?.pop() {
            Some(Err((_, code))) if code != RDKafkaErrorCode::TopicAlreadyExists => {
                let flags: String = config.iter().map(|(name, value)| format!(" --config {name}={value}")).collect();
                Err(Error::invalid(format_args!(
                    "the topic `{topic}` could not be created: {code}. Have it made with:\n  kafka-topics.sh --bootstrap-server {} \
                     --create --topic {topic} --partitions 1 --replication-factor {replicas}{flags}",
                    self.connection.servers()
                )))
            }
            _ => self.require(topic).map(drop),
        }
    }

    fn check_compacted(&self, client: &AdminClient<Listener>, topic: &str) -> Result<()> {
        let doing = format!("reading the configuration of `{topic}`");
        let described =
            futures::executor::block_on(client.describe_configs([&ResourceSpecifier::Topic(topic)], &options()));
        let resource = described.map_err(|error| self.failure(&doing, error))?.pop().and_then(Result::ok);
        let value = |name| resource.as_ref().and_then(|resource| resource.get(name)?.value.as_deref());
        for (name, wanted) in [("cleanup.policy", "compact"), ("unclean.leader.election.enable", "false")] {
            match value(name) {
                None => {
                    return Err(self.failure(doing, "it was not given; the job needs DescribeConfigs on this topic"));
                }
                Some(found) if found != wanted => {
                    return Err(Error::invalid(format_args!(
                        "the topic `{topic}` has {name}={found}, so it could lose the job's last commit: set {name}={wanted}"
                    )));
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    pub fn has_members(&self, group: &str) -> Result<bool> {
        let groups = self.consumer.fetch_group_list(Some(group), REQUEST_TIMEOUT);
        let groups = groups.map_err(|error| self.failure(format_args!("looking up the group `{group}`"), error))?;
        Ok(groups.groups().iter().any(|group| !matches!(group.state(), "Empty" | "Dead" | "")))
    }

    /// A topic that does not exist is no error.
    pub fn delete_topic(&self, topic: &str) -> Result<()> {
        let doing = format!("deleting `{topic}`");
        let client = self.client()?;
        match futures::executor::block_on(client.delete_topics(&[topic], &options()))
            .map_err(|error| self.failure(&doing, error))?
            .pop()
        {
            Some(Err((_, code))) if code != RDKafkaErrorCode::UnknownTopicOrPartition => Err(self.failure(doing, code)),
            _ => Ok(()),
        }
    }
}

fn options() -> AdminOptions {
    AdminOptions::new().request_timeout(Some(2 * REQUEST_TIMEOUT)).operation_timeout(Some(REQUEST_TIMEOUT))
}
