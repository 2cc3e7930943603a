//! The commit log: the one authority on which checkpoint is the last.

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::JobIdentity;
use super::manifest::too_new;
use crate::error::{Error, Result};

const VERSION: u32 = 1;

/// A committed checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckpointRef {
    pub attempt: u64,
    pub id: u64,
}

/// Each kind has a key of its own, so compaction keeps the last of each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", tag = "type")]
pub enum LogRecord {
    Identity(JobIdentity),
    /// Written after fencing. Its offset numbers the attempt.
    Claim {
        token: Uuid,
    },
    /// The checkpoints that are kept, the last being the one to restore.
    Checkpoint {
        retained: Vec<CheckpointRef>,
    },
    /// Shows an idle job that it is still the owner.
    Heartbeat,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    record: T,
}

impl LogRecord {
    pub fn key(&self) -> &'static str {
        match self {
            Self::Identity(_) => "identity",
            Self::Claim { .. } => "claim",
            Self::Checkpoint { .. } => "checkpoint",
            Self::Heartbeat => "heartbeat",
        }
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        serde_json::to_vec(&Versioned { version: VERSION, record: self }).map_err(Error::internal)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let foreign = |error| Error::state(format_args!("it is not a record that Semel wrote: {error}"));
        let Versioned { version, record } =
            serde_json::from_slice::<Versioned<serde_json::Value>>(bytes).map_err(foreign)?;
        if version > VERSION {
            return Err(too_new("it", version, VERSION));
        }
        serde_json::from_value(record).map_err(foreign)
    }
}

/// What a read of the log found.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LogState {
    pub identity: Option<JobIdentity>,
    pub retained: Vec<CheckpointRef>,
    /// The last claim and its offset.
    pub claim: Option<(Uuid, u64)>,
}

impl LogState {
    pub fn apply(&mut self, offset: u64, record: LogRecord) {
        match record {
            LogRecord::Identity(identity) => self.identity = Some(identity),
            LogRecord::Claim { token } => self.claim = Some((token, offset)),
            LogRecord::Checkpoint { retained } => self.retained = retained,
            LogRecord::Heartbeat => {}
        }
    }

    pub fn has_claim(&self, token: Uuid) -> bool {
        self.claim.is_some_and(|(last, _)| last == token)
    }
}

/// The shard's transactional producer, and its partition of the commit topic. After any error it
/// must not be used again: the outcome is found out by a new one, in recovery.
pub trait CommitLog: Send + Sync {
    /// Reads committed records: up to and including the given claim, or else all that are visible now.
    fn read(&self, through_claim: Option<Uuid>) -> BoxFuture<'_, Result<LogState>>;

    /// Fences every earlier producer of the shard, and settles its transaction.
    fn fence(&self) -> BoxFuture<'_, Result<()>>;

    /// Commits the record together with all output up to the barrier of `checkpoint`, and no later
    /// output. With no record and no output, no transaction is needed.
    fn commit(&self, checkpoint: u64, record: Option<LogRecord>) -> BoxFuture<'_, Result<()>>;
}
