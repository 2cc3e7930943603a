//! The one way in which a shard starts: check, fence, claim, and read the log through the claim.

use std::sync::Arc;

use uuid::Uuid;

use super::log::CheckpointRef;
use super::store::{attempt_of, manifest_name, parse_manifest_name};
use super::{CommitLog, JobIdentity, LogRecord, LogState, Manifest, Store, step};
use crate::error::{Error, ErrorKind, Result};

/// Holds the same record as the commit log, which ties the two together.
const IDENTITY_FILE: &str = "identity.json";
const START_AFRESH: &str =
    "To start afresh or from a savepoint, delete the job's checkpoints and internal topics with `semel reset`";

/// A job's folder in the checkpoint store.
#[derive(Clone)]
pub struct Home {
    pub job: Store,
    pub shard: Store,
}

/// The right to commit, and what earlier attempts left.
pub struct Claim {
    pub identity: JobIdentity,
    pub attempt: u64,
    /// Oldest first. The last is the one to restore.
    pub retained: Vec<Arc<Manifest>>,
    /// Earlier attempts' files.
    pub inherited: Vec<String>,
    /// Above every id that was ever written.
    pub first_id: u64,
}

impl Home {
    pub fn new(checkpoint_dir: &Store, job_name: &str) -> Self {
        let job = checkpoint_dir.child(job_name);
        Self { shard: job.child("shard-0"), job }
    }

    async fn identity(&self) -> Result<Option<JobIdentity>> {
        let place = format!("{}/{IDENTITY_FILE}", self.job);
        match self.job.get(IDENTITY_FILE).await?.map(|file| LogRecord::decode(&file)).transpose() {
            Ok(None) => Ok(None),
            Ok(Some(LogRecord::Identity(identity))) => Ok(Some(identity)),
            Ok(Some(_)) => Err(Error::state(format_args!("{place} does not hold a job's identity"))),
            Err(error) => Err(error.within(place)),
        }
    }

    /// The newest manifest in the store. Only the commit log knows whether it was committed.
    pub async fn newest(&self) -> Result<Option<Manifest>> {
        match newest_of(&self.shard.list().await?) {
            Some(newest) => self.shard.manifest(&manifest_name(newest)).await.map(Some),
            None => Ok(None),
        }
    }

    /// The identity goes last, so an interrupted wipe is still recognised.
    pub async fn wipe(&self) -> Result<()> {
        self.shard.delete(&self.shard.list().await?).await?;
        self.job.delete(&[IDENTITY_FILE.into()]).await
    }

    /// Whether the store and the log are of one job, and that is the job `wanted`, whose id is not known yet.
    fn check(&self, wanted: &JobIdentity, stored: Option<&JobIdentity>, has_files: bool, log: &LogState) -> Result<()> {
        let (name, folder) = (&wanted.name, &self.job);
        let problem = match (&log.identity, stored) {
            (Some(_), None) => format!(
                "the topic `{name}-commits` belongs to a job whose checkpoints are not in {folder}. \
                 Either another job has this name, or `checkpoint.dir` was changed or wiped"
            ),
            (Some(logged), Some(stored)) if logged.id != stored.id => {
                format!("the topic `{name}-commits` and {folder} belong to two different jobs of the same name")
            }
            (None, _) if has_files || !log.retained.is_empty() => format!(
                "{folder} holds checkpoints, but the topic `{name}-commits` has no record of the job. \
                 Either it was deleted, or this is another Kafka cluster"
            ),
            (_, Some(stored)) if (stored.shards, stored.key_groups) != (wanted.shards, wanted.key_groups) => format!(
                "the job was created with `job.shards` = {} and `job.key_groups` = {}, which cannot change",
                stored.shards, stored.key_groups
            ),
            _ => return Ok(()),
        };
        Err(Error::state(format_args!("{problem}. {START_AFRESH}")))
    }
}

/// The last checkpoint that is visible, without writing or fencing: a job that will be refused must
/// not disturb one that is running.
pub async fn peek(log: &dyn CommitLog, home: &Home, wanted: &JobIdentity) -> Result<Option<Manifest>> {
    // A first start writes the stored identity, then the logged one, then files. Reading them in
    // the reverse order never shows a later one without an earlier.
    let has_files = !home.shard.list().await?.is_empty();
    let state = log.read(None).await?;
    home.check(wanted, home.identity().await?.as_ref(), has_files, &state)?;
    let Some(&last) = state.retained.last() else { return Ok(None) };
    match home.shard.manifest(&manifest_name(last)).await {
        // A live owner may have moved on and swept it. Only a claim can tell.
        Err(error) if error.kind() == ErrorKind::State => Ok(None),
        manifest => manifest.map(Some),
    }
}

/// Takes over the shard. [`peek`] comes first.
pub async fn claim(log: &dyn CommitLog, home: &Home, wanted: &JobIdentity) -> Result<Claim> {
    if home.identity().await?.is_none() {
        home.job.create(IDENTITY_FILE, LogRecord::Identity(wanted.clone()).encode()?).await?;
    }
    let identity =
        home.identity().await?.ok_or_else(|| home.job.unavailable("a file that was just written is missing"))?;
    step("identity-stored");
    log.fence().await?;
    step("fenced");
    let (state, attempt) = loop {
        // Only a record of our own proves that every earlier commit has become visible.
        let token = Uuid::new_v4();
        log.commit(0, Some(LogRecord::Claim { token })).await?;
        step("claimed");
        let state = log.read(Some(token)).await?;
        match (&state.identity, state.claim) {
            (Some(_), Some((_, offset))) => break (state, offset),
            _ => {
                let has_files = !home.shard.list().await?.is_empty();
                unless_fenced(log, home.check(wanted, Some(&identity), has_files, &state)).await?;
                log.commit(0, Some(LogRecord::Identity(identity.clone()))).await?;
            }
        }
    };
    home.check(wanted, Some(&identity), true, &state)?;
    unless_fenced(log, inherit(home, identity, attempt, &state.retained).await).await
}

/// Files that seem lost may have been swept by a successor. Only an owner may call state damaged.
pub async fn unless_fenced<T>(log: &dyn CommitLog, outcome: Result<T>) -> Result<T> {
    if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::State) {
        log.commit(0, Some(LogRecord::Heartbeat)).await?;
    }
    outcome
}

fn newest_of(names: &[String]) -> Option<CheckpointRef> {
    names.iter().filter_map(|name| parse_manifest_name(name)).max_by_key(|reference| reference.id)
}

async fn inherit(home: &Home, identity: JobIdentity, attempt: u64, references: &[CheckpointRef]) -> Result<Claim> {
    let mut retained = Vec::new();
    for reference in references {
        match home.shard.manifest(&manifest_name(*reference)).await {
            Ok(manifest) if manifest.job.id == identity.id && manifest.reference() == *reference => {
                retained.push(Arc::new(manifest))
            }
            Ok(_) => {
                return Err(Error::state(format_args!(
                    "{}/{} is another checkpoint's manifest",
                    home.shard,
                    manifest_name(*reference)
                )));
            }
            Err(error) if error.kind() == ErrorKind::State && Some(reference) != references.last() => {
                tracing::warn!("checkpoint {} is no longer retained: {error}", reference.id);
            }
            Err(error) => return Err(error.within(format_args!("checkpoint {} cannot be restored", reference.id))),
        }
    }
    let mut inherited = home.shard.list().await?;
    inherited.retain(|name| attempt_of(name).is_some());
    let last_id = references.last().map(|last| last.id);
    let newest = newest_of(&inherited);
    let mut log_is_behind = inherited.iter().any(|name| attempt_of(name) >= Some(attempt));
    if let Some(newest) = newest.filter(|newest| Some(newest.id) > last_id) {
        match home.shard.manifest(&manifest_name(newest)).await {
            Ok(uncommitted) => log_is_behind |= uncommitted.previous > last_id,
            Err(error) if error.kind() == ErrorKind::State => {}
            Err(error) => return Err(error),
        }
    }
    if log_is_behind {
        return Err(Error::state(format_args!(
            "the topic `{}-commits` has lost records: {} shows commits that it does not, so resuming would repeat output. {START_AFRESH}",
            identity.name, home.shard
        )));
    }
    let first_id = newest.map(|newest| newest.id).max(last_id).unwrap_or(0) + 1;
    Ok(Claim { identity, attempt, retained, inherited, first_id })
}
