//! A job: a plan with its settings. This starts its shard, and starts it again when it fails.

mod control;
mod reset;
mod savepoints;
mod shard;
mod supervisor;
mod tasks;

use std::sync::Arc;
use std::time::Duration;

pub use control::{Control, Phase, Shutdown, Status};
use parking_lot::Mutex;
pub use savepoints::StartingPoint;
pub use supervisor::Outcome;

use crate::checkpoint::recovery::Home;
use crate::checkpoint::{Catalog, Consent, JobIdentity, Manifest, Reconciled, Store};
use crate::error::{Error, Result};
use crate::kafka::{Names, WriterOptions, is_topic_name};
use crate::settings::{MemoryPlan, Settings};
use crate::sql::{Plan, Step};

/// What a transaction may take beyond its checkpoint's interval and timeout.
const COMMIT_ALLOWANCE: Duration = Duration::from_secs(10);

pub struct Job {
    pub plan: Plan,
    pub settings: Settings,
    pub names: Names,
    pub home: Home,
    pub consent: Consent,
    /// Taken away once it is committed, so that a restart in this process resumes.
    pub starting_point: Mutex<Option<Arc<StartingPoint>>>,
    memory: MemoryPlan,
    transaction_timeout: Duration,
}

impl Job {
    /// Checks all that can be checked without Kafka.
    pub fn new(plan: Plan, settings: Settings, checkpoints: &Store, consent: Consent) -> Result<Self> {
        let name = settings.job.name.as_ref().ok_or_else(|| {
            Error::invalid(
                "the job needs a name: add SET 'pipeline.name' = '…'; to the script, or run it with --set job.name=…",
            )
        })?;
        let names = Names::new(name, settings.dead_letters.topic.as_deref());
        if !is_topic_name(&names.dead_letter_topic) || names.dead_letter_topic == names.commit_topic {
            return Err(Error::invalid(
                "`dead_letters.topic` must be the name of a topic, and not of the commit topic",
            ));
        }
        for node in &plan.graph.nodes {
            let (topics, reserved) = match &node.step {
                Step::Source(table) => (&table.topics[..], &names.dead_letter_topic),
                Step::Sink(table) => (std::slice::from_ref(&table.topic), &names.commit_topic),
                _ => continue,
            };
            if topics.contains(reserved) {
                return Err(Error::invalid(format_args!(
                    "{} cannot use `{reserved}`, which is the job's own topic",
                    node.name
                )));
            }
        }
        let transaction_timeout = transaction_timeout(&settings, plan.connection.transaction_timeout)?;
        let (home, memory) = (Home::new(checkpoints, name), MemoryPlan::of(&settings));
        Ok(Self { plan, settings, names, home, consent, starting_point: Mutex::default(), memory, transaction_timeout })
    }

    /// What becomes of a checkpoint's state under this plan.
    pub fn reconcile(&self, last: Option<&Manifest>) -> Result<Reconciled> {
        last.map_or(&Catalog::default(), |last| &last.content.catalog).reconcile(&self.plan.graph.state())
    }

    /// With an id that is used only if the job turns out to be new.
    fn identity(&self) -> JobIdentity {
        let job = &self.settings.job;
        JobIdentity {
            id: uuid::Uuid::new_v4(),
            name: self.names.job.to_string(),
            shards: job.shards,
            key_groups: job.key_groups,
        }
    }

    fn writer_options(&self) -> WriterOptions {
        let (guarantee, output_bytes) = (self.settings.checkpoint.mode, self.memory.output_bytes);
        WriterOptions { transaction_timeout: self.transaction_timeout, guarantee, output_bytes }
    }

    pub async fn run(self, control: Arc<Control>) -> Result<Outcome> {
        supervisor::supervise(Arc::new(self), control).await
    }
}

/// A transaction is open from one commit to the next. If the broker aborted each, the job would replay for ever.
fn transaction_timeout(settings: &Settings, given: Option<Duration>) -> Result<Duration> {
    let between_checkpoints = settings.checkpoint.interval.max(settings.checkpoint.min_pause);
    let shortest = (2 * between_checkpoints).max(Duration::from_secs(1));
    match given.unwrap_or(between_checkpoints + settings.checkpoint.timeout + COMMIT_ALLOWANCE) {
        timeout if given.is_some() && timeout < shortest => Err(Error::invalid(format_args!(
            "'properties.transaction.timeout.ms' must be at least {}, so that a transaction outlasts the time between \
             checkpoints. Leave it out, and it follows from `checkpoint.interval`",
            shortest.as_millis()
        ))),
        timeout if timeout.as_millis() > i32::MAX as u128 => {
            Err(Error::invalid("`checkpoint.interval` is longer than any Kafka transaction can be"))
        }
        timeout => Ok(timeout),
    }
}
