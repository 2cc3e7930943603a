//! The settings of a job. Each is declared once, with its default and its line of the reference.

mod load;
mod memory;
#[cfg(test)]
mod tests;
mod values;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

pub use load::Sources;
pub use memory::MemoryPlan;
pub use values::{BackendKind, Bytes, Guarantee, JobName, LogFormat, Timestamp, parse_duration};

use crate::error::{Error, Result};

/// One setting, as the reference lists it.
pub struct Described {
    pub key: &'static str,
    /// Empty if there is none, or if the description says how it is derived.
    #[cfg(test)]
    pub default: &'static str,
    #[cfg(test)]
    pub description: &'static [&'static str],
}

macro_rules! settings {
    ($($section:ident: $Section:ident { $($(#[doc = $doc:literal])+ $name:ident: $ty:ty = $default:literal,)+ })+) => {
        #[derive(Clone, Debug)]
        pub struct Settings {
            $(pub $section: $Section,)+
        }

        $(#[derive(Clone, Debug)]
        pub struct $Section {
            $($(#[doc = $doc])+ pub $name: $ty,)+
        })+

        impl Settings {
            pub const ALL: &[Described] = &[$($(Described {
                key: concat!(stringify!($section), ".", stringify!($name)),
                #[cfg(test)]
                default: $default,
                #[cfg(test)]
                description: &[$($doc),+],
            },)+)+];

            fn read(config: &config::Config) -> Result<Self> {
                Ok(Self {$($section: $Section {
                    $($name: load::value(config, concat!(stringify!($section), ".", stringify!($name)), $default)?,)+
                },)+})
            }
        }
    };
}

settings! {
    job: JobSettings {
        /// Names the consumer group, the transactional id and the internal topics. The default is the script's
        /// `pipeline.name`; one of the two is needed.
        name: Option<JobName> = "",
        /// Worker threads. It may change between runs. The default is the cores available.
        parallelism: Option<usize> = "",
        /// Only 1 is supported.
        shards: u32 = "1",
        /// The most workers that the state can ever be split over, up to 32768. Fixed at the first start.
        key_groups: u16 = "1024",
        /// How long a stop may take before the process exits without a last checkpoint.
        stop_timeout: Duration = "20s",
    }
    checkpoint: CheckpointSettings {
        /// A folder, or an `s3://`, `gs://`, `az://` or `hdfs://` address. Each job has a folder of its name beneath it.
        dir: String = "semel-checkpoints",
        /// From the start of one checkpoint to the start of the next. Output becomes visible at each.
        interval: Duration = "1s",
        /// A checkpoint that is not durable after this long fails.
        timeout: Duration = "1min",
        /// From the end of one checkpoint to the start of the next.
        min_pause: Duration = "0s",
        /// Checkpoints under way at once. Their uploads overlap, and they commit in order.
        max_concurrent: usize = "1",
        /// Checkpoints that may fail in a row before the job restores the last one.
        tolerable_failures: u32 = "3",
        /// Checkpoints kept, up to 1000.
        retained: usize = "3",
        /// A checkpoint older than this is not kept, unless it is the last. There is no limit by default.
        max_age: Option<Duration> = "",
        /// `exactly-once`, or `at-least-once` to commit output as it comes, so that a restore repeats some.
        mode: Guarantee = "exactly-once",
        /// With `false`, every checkpoint uploads all state and shares no file with another.
        incremental: bool = "true",
    }
    savepoint: SavepointSettings {
        /// Savepoints are written only beneath this folder or address. The default is `semel-savepoints`, beside
        /// `checkpoint.dir`.
        dir: Option<String> = "",
    }
    state: StateSettings {
        /// Scratch space, best on a local disk. It is safe to delete while the job is stopped.
        dir: PathBuf = "semel-state",
        /// `rocksdb`, or `heap` to keep all state in memory, outside the budget. Either restores the other's checkpoints.
        backend: BackendKind = "rocksdb",
    }
    source: SourceSettings {
        /// With `true`, input that retention deleted before it was read is skipped and counted. Otherwise it stops the job.
        skip_lost_input: bool = "false",
        /// A time, such as `2024-01-31 09:00:00`. If a topic was made anew, truncated or is on another cluster, it is
        /// read from there and state is kept. Otherwise that stops the job.
        reposition_at: Option<Timestamp> = "",
    }
    memory: MemorySettings {
        /// Shared by the state cache, RocksDB, Kafka's queues and buffers; at least `128MiB`. The default is three
        /// quarters of the cgroup's limit, or a quarter of the machine's memory.
        budget: Option<Bytes> = "",
    }
    http: HttpSettings {
        /// Serves `/metrics`, `/healthz`, `/readyz` and the control API.
        listen: SocketAddr = "127.0.0.1:9464",
    }
    dead_letters: DeadLetterSettings {
        /// Where records that cannot be processed go. The default is `<job>-dead-letters`.
        topic: Option<String> = "",
    }
    log: LogSettings {
        /// `error`, `warn`, `info` or `debug`, or a filter such as `info,semel::kafka=debug`.
        level: String = "info",
        /// `text` or `json`, on standard error.
        format: LogFormat = "text",
    }
}

impl Settings {
    pub fn parallelism(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from).min(self.job.key_groups.into());
        self.job.parallelism.unwrap_or_else(cores)
    }

    fn validate(&self) -> Result<()> {
        let Self { job, checkpoint, memory, .. } = self;
        let rules = [
            (job.shards == 1, "`job.shards` must be 1: a job cannot be spread over machines yet"),
            ((1..=32768).contains(&job.key_groups), "`job.key_groups` must be from 1 to 32768"),
            (
                (1..=usize::from(job.key_groups).min(1024)).contains(&self.parallelism()),
                "`job.parallelism` must be from 1 to 1024, and at most `job.key_groups`",
            ),
            (checkpoint.interval >= Duration::from_millis(1), "`checkpoint.interval` must be at least 1ms"),
            (checkpoint.timeout >= Duration::from_millis(10), "`checkpoint.timeout` must be at least 10ms"),
            ((1..=64).contains(&checkpoint.max_concurrent), "`checkpoint.max_concurrent` must be from 1 to 64"),
            ((1..=1000).contains(&checkpoint.retained), "`checkpoint.retained` must be from 1 to 1000"),
            (!checkpoint.dir.is_empty(), "`checkpoint.dir` must not be empty"),
            (
                memory.budget.is_none_or(|budget| budget.0 >= memory::SMALLEST),
                "`memory.budget` must be at least 128MiB",
            ),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err(Error::invalid(rule)))
    }
}
