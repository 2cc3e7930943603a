//! Apache Kafka on loopback, by way of `scripts/kafka`.

use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;

use super::process::Process;
use super::topics::Kafka;
use super::{free_port, in_project};

/// Transactions that time out are aborted at once, and deleted topics and old segments go soon.
const IMPATIENT: [&str; 3] = [
    "transaction.abort.timed.out.transaction.cleanup.interval.ms=200",
    "log.segment.delete.delay.ms=1000",
    "auto.create.topics.enable=false",
];

pub struct Broker {
    pub port: u16,
    properties: Vec<String>,
    cluster_id: String,
    process: Option<Process>,
    data: TempDir,
}

impl Broker {
    fn configure(port: u16, cluster_id: &str, properties: &[&str]) -> Self {
        let data = tempfile::Builder::new().prefix("kafka-").tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let properties = IMPATIENT.iter().chain(properties).map(|property| (*property).into()).collect();
        Self { port, properties, cluster_id: cluster_id.into(), process: None, data }
    }

    pub fn start() -> Self {
        Self::start_with(|_| Vec::new())
    }

    /// With further properties, which may depend on its port.
    pub fn start_with(properties: impl FnOnce(u16) -> Vec<String>) -> Self {
        let mut broker = Self::configure(free_port(), &new_cluster_id(), &[]);
        broker.properties.extend(properties(broker.port));
        broker.launch();
        broker.kafka().wait_until_up();
        broker
    }

    /// Three brokers that replicate everything. `properties` gives each its own, by its index and port.
    pub fn start_three(properties: impl Fn(usize, u16) -> Vec<String>) -> [Self; 3] {
        let (ports, cluster_id) = ([(); 3].map(|()| free_port()), new_cluster_id());
        let voters: Vec<_> =
            ports.iter().enumerate().map(|(index, port)| format!("{}@127.0.0.1:{}", index + 1, port + 1)).collect();
        let brokers = [0, 1, 2].map(|index| {
            let own = [format!("node.id={}", index + 1), format!("controller.quorum.voters={}", voters.join(","))];
            let common = [
                "default.replication.factor=3",
                "min.insync.replicas=2",
                "offsets.topic.replication.factor=3",
                "transaction.state.log.replication.factor=3",
                "transaction.state.log.min.isr=2",
                "broker.heartbeat.interval.ms=300",
                "broker.session.timeout.ms=3000",
                "replica.lag.time.max.ms=4000",
            ];
            let mut broker = Self::configure(ports[index], &cluster_id, &common);
            broker.properties.extend(own.into_iter().chain(properties(index, ports[index])));
            broker.launch();
            broker
        });
        brokers.iter().for_each(|broker| broker.kafka().wait_until_up());
        brokers
    }

    /// Starts it, also after a kill, and does not wait.
    pub fn launch(&mut self) {
        let mut command = Command::new(in_project("scripts/kafka"));
        command
            .arg(self.data.path())
            .arg(self.port.to_string())
            .args(&self.properties)
            .env("KAFKA_CLUSTER_ID", &self.cluster_id);
        self.process = Some(Process::spawn(&mut command, &self.data.path().join("output")));
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    /// Starts it again without a partition's records, as after the loss of a disk.
    pub fn lose_partition(&mut self, topic: &str, partition: i32) {
        self.kill();
        std::fs::remove_dir_all(self.data.path().join(format!("log/{topic}-{partition}"))).unwrap();
        self.launch();
        self.kafka().wait_until_up();
    }

    pub fn kafka(&self) -> Kafka {
        Kafka::at(&format!("127.0.0.1:{}", self.port))
    }
}

fn new_cluster_id() -> String {
    format!("{}A", std::iter::repeat_with(fastrand::alphanumeric).take(21).collect::<String>())
}

/// The broker that the tests share. Each keeps to topics of its own.
pub fn shared() -> Kafka {
    static BROKER: LazyLock<Broker> = LazyLock::new(|| {
        // A static is never dropped, so what the last run left is removed here.
        let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"));
        let is_stale = |entry: &std::fs::DirEntry| {
            entry
                .metadata()
                .and_then(|file| file.modified())
                .is_ok_and(|time| time.elapsed().is_ok_and(|age| age.as_secs() > 3 * 3600))
        };
        std::fs::read_dir(folder)
            .unwrap()
            .flatten()
            .filter(is_stale)
            .for_each(|entry| drop(std::fs::remove_dir_all(entry.path())));
        Broker::start()
    });
    BROKER.kafka()
}
