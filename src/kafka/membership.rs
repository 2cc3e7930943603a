//! Which instance runs the shard: the one to which Kafka's group gives the commit topic's partition.
//! This only keeps instances from fighting. Safety rests on fencing alone.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext, Rebalance};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{ClientContext, Offset, TopicPartitionList};
use tokio::sync::watch;

use super::{Connection, Names, blocking, client};
use crate::error::{Context, Error, Result};

/// The shortest that brokers allow by default.
const SESSION_MS: &str = "6000";

/// Time enough for a dead member's session to end, and for a rebalance.
const JOIN_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Debug)]
enum Standing {
    /// Not in the group, or no longer.
    Outside,
    Standby,
    Owner,
    Expelled(Error),
}

struct Observer(watch::Sender<Standing>);

pub struct Membership {
    consumer: Arc<BaseConsumer<Observer>>,
    topic: String,
    leaving: Arc<AtomicBool>,
    poller: std::thread::JoinHandle<()>,
    _seat: UnixDatagram,
}

impl ClientContext for Observer {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!(facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        use RDKafkaErrorCode::{Fatal, FencedInstanceId, GroupAuthorizationFailed, InvalidSessionTimeout};
        let refusal = match error.rdkafka_error_code() {
            Some(Fatal | FencedInstanceId) => "another instance with the same host name has taken this one's place",
            Some(GroupAuthorizationFailed | InvalidSessionTimeout) => "the job's membership group cannot be joined",
            _ => return tracing::debug!(%error, reason),
        };
        self.0.send_replace(Standing::Expelled(Error::invalid(format_args!("{refusal}: {reason}"))));
    }
}

impl ConsumerContext for Observer {
    fn post_rebalance(&self, consumer: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
        let assigned = consumer.assignment().unwrap_or_default();
        // The group gives out ownership. Nothing is read through it.
        let _ = consumer.pause(&assigned);
        let owner = assigned.elements().iter().any(|element| element.partition() == 0);
        self.0.send_modify(|standing| {
            if !matches!(standing, Standing::Expelled(_)) {
                *standing = match rebalance {
                    _ if owner => Standing::Owner,
                    Rebalance::Assign(_) => Standing::Standby,
                    _ => Standing::Outside,
                };
            }
        });
    }
}

/// The lowest number that no live process of this job holds on this host. A restart gets its
/// predecessor's number, and with it its place in the group, without waiting for a session to end.
fn take_seat(job: &str) -> Result<(usize, UnixDatagram)> {
    let job = xxhash_rust::xxh3::xxh3_64(job.as_bytes());
    let bind = |seat| {
        SocketAddr::from_abstract_name(format!("semel/{job:x}/{seat}")).and_then(|name| UnixDatagram::bind_addr(&name))
    };
    (0..1024)
        .find_map(|seat| Some((seat, bind(seat).ok()?)))
        .ok_or_else(|| Error::unavailable("no local socket could be bound"))
}

impl Membership {
    pub fn join(connection: &Connection, names: &Names) -> Result<Self> {
        let (seat, socket) = take_seat(&names.job)?;
        let host: String = sysinfo::System::host_name()
            .unwrap_or_default()
            .chars()
            .filter(|c| c.is_ascii_alphanumeric() || "-.".contains(*c))
            .collect();
        let mut config = client::consumer_config(connection, &names.membership_group, &[]);
        config
            .set("group.instance.id", format!("{host}-{seat}"))
            .set("partition.assignment.strategy", "cooperative-sticky")
            .set("session.timeout.ms", SESSION_MS)
            .set("heartbeat.interval.ms", "1000")
            // These two bound how long a join can hang, which is five minutes by default.
            .set("max.poll.interval.ms", "10000")
            .set("topic.metadata.refresh.interval.ms", "5000")
            .set("auto.offset.reset", "latest");
        let consumer = Arc::new(client::create(&config, Observer(watch::Sender::new(Standing::Outside)))?);
        consumer.subscribe(&[&names.commit_topic]).or_unavailable("joining the job's group")?;
        let leaving = Arc::new(AtomicBool::new(false));
        let (polled, stop) = (Arc::clone(&consumer), Arc::clone(&leaving));
        let poll = move || {
            while !stop.load(Ordering::Relaxed) {
                let _ = polled.poll(Duration::from_millis(100));
            }
            // A static member that merely closes keeps its place until its session ends.
            polled.unsubscribe();
            let _ = polled.poll(Duration::from_millis(100));
        };
        let poller =
            std::thread::Builder::new().name("membership".into()).spawn(poll).or_unavailable("starting a thread")?;
        Ok(Self { consumer, topic: names.commit_topic.clone(), leaving, poller, _seat: socket })
    }

    async fn standing(&self, wanted: impl Fn(&Standing) -> bool) -> Result<()> {
        let mut standing = self.consumer.context().0.subscribe();
        match &*standing
            .wait_for(|now| wanted(now) || matches!(now, Standing::Expelled(_)))
            .await
            .map_err(Error::internal)?
        {
            Standing::Expelled(error) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    /// Waits for the shard, for as long as another instance has it. After an error, join anew.
    pub async fn acquire(&self) -> Result<()> {
        loop {
            let attempt = tokio::time::timeout(JOIN_TIMEOUT, self.confirm()).await;
            match attempt {
                Ok(outcome) => return outcome,
                Err(_) if matches!(*self.consumer.context().0.borrow(), Standing::Standby) => {
                    self.standing(|now| !matches!(now, Standing::Standby)).await?;
                }
                Err(_) => {
                    return Err(Error::unavailable(format_args!(
                        "the job's group has not answered in {JOIN_TIMEOUT:?}"
                    )));
                }
            }
        }
    }

    /// Waits for the shard, and has the group confirm it now: a process that was paused still believes what it last heard.
    async fn confirm(&self) -> Result<()> {
        loop {
            self.standing(|now| matches!(now, Standing::Owner)).await?;
            let (consumer, topic) = (Arc::clone(&self.consumer), self.topic.clone());
            // Only a member of the current generation may commit an offset.
            let confirmed = blocking(move || {
                let mut offset = TopicPartitionList::new();
                Ok(offset
                    .add_partition_offset(&topic, 0, Offset::Offset(0))
                    .and_then(|()| consumer.commit(&offset, CommitMode::Sync)))
            });
            match confirmed.await? {
                Ok(()) if matches!(*self.consumer.context().0.borrow(), Standing::Owner) => return Ok(()),
                unconfirmed => tracing::debug!(?unconfirmed, "the group has not confirmed ownership"),
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }

    /// Completes when the group has given the shard to another instance.
    pub async fn standing_by(&self) -> Result<()> {
        self.standing(|now| matches!(now, Standing::Standby)).await
    }

    /// Completes when the shard is no longer this instance's.
    pub async fn lost(&self) -> Error {
        let lost = self.standing(|now| !matches!(now, Standing::Owner)).await;
        lost.err()
            .unwrap_or_else(|| Error::unavailable("the group's session ended, so another instance may have the shard"))
    }

    /// Blocks while it hands the shard to whoever waits for it.
    pub fn leave(self) {
        self.leaving.store(true, Ordering::Relaxed);
        let _ = self.poller.join();
    }
}
