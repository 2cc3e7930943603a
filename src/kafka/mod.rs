//! Everything that speaks to Kafka: sources, sinks, the transactional writer, the commit log and the group.

mod admin;
mod client;
mod commit_log;
mod connection;
mod dead_letters;
mod membership;
mod native;
mod sink;
pub mod source;
mod writer;

pub use admin::Admin;
pub use commit_log::KafkaCommitLog;
pub use connection::Connection;
pub use dead_letters::DeadLetterOutlet;
pub use membership::Membership;
pub use sink::{KafkaSink, Partitioner, SinkTable};
pub use writer::{Writer, WriterOptions};

use crate::settings::JobName;

/// What a job's name stands for on the cluster.
#[derive(Clone, Debug)]
pub struct Names {
    /// Also the consumer group that shows the job's lag.
    pub job: JobName,
    pub commit_topic: String,
    pub dead_letter_topic: String,
    pub membership_group: String,
    pub transactional_id: String,
}

impl Names {
    pub fn new(job: &JobName, dead_letter_topic: Option<&str>) -> Self {
        Self {
            job: job.clone(),
            commit_topic: format!("{job}-commits"),
            dead_letter_topic: dead_letter_topic.map_or_else(|| format!("{job}-dead-letters"), Into::into),
            membership_group: format!("{job}-members"),
            transactional_id: format!("{job}-shard-0"),
        }
    }
}

pub fn is_topic_name(name: &str) -> bool {
    (1..=249).contains(&name.len())
        && !matches!(name, "." | "..")
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

/// Runs a call that blocks on Kafka, away from the async threads.
pub async fn blocking<T: Send + 'static>(
    call: impl FnOnce() -> crate::error::Result<T> + Send + 'static,
) -> crate::error::Result<T> {
    tokio::task::spawn_blocking(call).await?
}
