//! `SET`: Flink's configuration keys, as Semel's settings.

use std::time::Duration;

use super::connector::duration;
use super::parse::TableOption;
use super::refusal::Refusal;
use crate::error::suggestion;

const MAPPED: &[(&str, &str)] = &[
    ("pipeline.name", "job.name"),
    ("parallelism.default", "job.parallelism"),
    ("table.exec.resource.default-parallelism", "job.parallelism"),
    ("execution.checkpointing.interval", "checkpoint.interval"),
    ("execution.checkpointing.timeout", "checkpoint.timeout"),
    ("execution.checkpointing.min-pause", "checkpoint.min_pause"),
    ("execution.checkpointing.max-concurrent-checkpoints", "checkpoint.max_concurrent"),
    ("execution.checkpointing.tolerable-failed-checkpoints", "checkpoint.tolerable_failures"),
    ("execution.checkpointing.num-retained", "checkpoint.retained"),
    ("execution.checkpointing.mode", "checkpoint.mode"),
    ("execution.checkpointing.incremental", "checkpoint.incremental"),
    ("execution.checkpointing.dir", "checkpoint.dir"),
    ("state.checkpoints.dir", "checkpoint.dir"),
    ("state.checkpoints.num-retained", "checkpoint.retained"),
    ("state.backend.incremental", "checkpoint.incremental"),
    ("state.backend.type", "state.backend"),
    ("state.backend", "state.backend"),
];

/// Keys that start so tune Flink's own machinery, and change no result.
const TUNING: &[&str] = &[
    "execution.checkpointing.externalized-checkpoint-retention",
    "execution.checkpointing.unaligned",
    "execution.buffer-timeout",
    "jobmanager.",
    "pipeline.auto-watermark-interval",
    "pipeline.max-parallelism",
    "pipeline.object-reuse",
    "pipeline.operator-chaining",
    "restart-strategy",
    "sql-client.",
    "state.backend.rocksdb.",
    "table.dml-sync",
    "table.exec.mini-batch.",
    "table.optimizer.",
    "taskmanager.",
];

/// A `SET` holds for the whole job, wherever it stands.
#[derive(Default)]
pub struct Session {
    pub settings: Vec<(String, String)>,
    pub idle_timeout: Option<Duration>,
}

impl Session {
    pub fn set(&mut self, option: &TableOption) -> Result<(), Refusal> {
        let (key, value) = (option.key.as_str(), option.value.trim());
        let only = |holds: bool, allowed: &str| {
            holds.then_some(()).ok_or_else(|| option.at.unsupported(format_args!("'{key}' other than '{allowed}'")))
        };
        match key {
            _ if let Some((_, ours)) = MAPPED.iter().find(|(theirs, _)| *theirs == key) => {
                let value = match *ours {
                    "checkpoint.interval" | "checkpoint.timeout" | "checkpoint.min_pause" => {
                        format!("{}ms", duration(option)?.unwrap_or_default().as_millis())
                    }
                    "state.backend" if value.eq_ignore_ascii_case("hashmap") => "heap".into(),
                    _ => value.into(),
                };
                Ok(self.settings.push(((*ours).into(), value)))
            }
            "table.exec.source.idle-timeout" => duration(option).map(|timeout| self.idle_timeout = timeout),
            "table.exec.state.ttl" => only(duration(option)?.is_none(), "0"),
            "table.local-time-zone" => only(["UTC", "Etc/UTC", "GMT", "GMT+00:00", "Z"].contains(&value), "UTC"),
            "execution.runtime-mode" => only(value.eq_ignore_ascii_case("streaming"), "streaming"),
            _ if TUNING.iter().any(|prefix| key.starts_with(prefix)) => Ok(()),
            _ => Err(option.at.refuse(format_args!(
                "SET '{key}' is not supported{}",
                suggestion(key, MAPPED.iter().map(|(theirs, _)| *theirs))
            ))),
        }
    }
}
