//! Carries out the coordinator's decisions: barriers, uploads, commits, new bases and sweeps.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::future::{BoxFuture, OptionFuture};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{Instant, sleep_until, timeout};

use super::coordinator::{Action, Coordinator, Failed, Failure};
use super::inventory::Inventory;
use super::lineage::Lineage;
use super::manifest::Content;
use super::recovery::Claim;
use super::transfer::FILES_AT_ONCE;
use super::{Acknowledgement, CommitLog, History, JobIdentity, Kind, LogRecord, Manifest, Report, Store, Tasks, step};
use crate::data::temporal::now_ms;
use crate::error::{Error, Result};
use crate::settings::CheckpointSettings;
use crate::state::{Base, Delta};

const HEARTBEAT: Duration = Duration::from_secs(30);

pub enum Command {
    /// Answered with the checkpoint, once it is committed. Its blobs stay in `state.dir` while it is held.
    Checkpoint(oneshot::Sender<Result<Arc<Manifest>>>),
    /// Takes a final checkpoint. A drain first fires every window.
    Stop { drain: bool },
}

pub struct Parts {
    pub policy: CheckpointSettings,
    pub workers: usize,
    /// What the workers were restored from, with the catalog of this plan.
    pub start: Content,
    pub store: Store,
    /// The blobs in `state.dir`.
    pub local: Store,
    pub log: Arc<dyn CommitLog>,
    pub tasks: Arc<dyn Tasks>,
    pub history: Arc<History>,
    pub reports: mpsc::UnboundedReceiver<Report>,
    /// Told of every committed checkpoint.
    pub latest: watch::Sender<Option<Arc<Manifest>>>,
}

/// A checkpoint from its trigger to its end.
#[derive(Default)]
struct Underway {
    content: Content,
    workers_ended: usize,
    /// Absent before alignment, and if there turned out to be nothing to record.
    manifest: Option<Arc<Manifest>>,
    uploaded_bytes: u64,
    waiting: Vec<oneshot::Sender<Result<Arc<Manifest>>>>,
}

enum Done {
    Uploaded(u64, Result<u64, Failure>),
    /// With the checkpoints that are retained from now on.
    Committed(u64, Result<VecDeque<Arc<Manifest>>>),
    BaseWritten(Result<Base>),
    BaseUploaded(Result<u64>),
    Swept(Vec<String>),
}

/// One at a time, since a new base may revive a file that a sweep is deleting.
enum Chore {
    Idle,
    Sweeping,
    WritingBase,
}

pub struct Driver {
    parts: Parts,
    identity: JobIdentity,
    attempt: u64,
    coordinator: Coordinator,
    lineage: Lineage,
    inventory: Inventory,
    retained: VecDeque<Arc<Manifest>>,
    underway: BTreeMap<u64, Underway>,
    /// Checkpoints that were handed out, and may be being copied to a savepoint.
    lent: Vec<Weak<Manifest>>,
    jobs: FuturesUnordered<BoxFuture<'static, Done>>,
    chore: Chore,
    uploading_base: Option<Base>,
    /// Requests that the next barrier will serve.
    waiting: Vec<oneshot::Sender<Result<Arc<Manifest>>>>,
    /// The newest barrier before which a worker wrote output.
    last_output: u64,
    last_commit: Instant,
    workers_ended: usize,
    draining: bool,
}

impl Driver {
    /// The workers are paused, and `deltas` have changed their state since they were restored.
    pub fn new(parts: Parts, claim: Claim, deltas: Vec<Delta>) -> Self {
        let mut lineage = Lineage::new(parts.start.keyed_state.clone());
        lineage.add(deltas);
        let shared = claim.retained.last().map(Arc::as_ref).filter(|_| parts.policy.incremental);
        let mut inventory =
            Inventory::new(parts.store.clone(), parts.local.clone(), claim.attempt, claim.inherited, shared);
        inventory.note_local(lineage.blobs());
        Self {
            coordinator: Coordinator::new(parts.policy.clone(), parts.workers, claim.first_id, Instant::now()),
            draining: parts.start.draining,
            parts,
            identity: claim.identity,
            attempt: claim.attempt,
            lineage,
            inventory,
            retained: claim.retained.into(),
            underway: BTreeMap::new(),
            lent: Vec::new(),
            jobs: FuturesUnordered::new(),
            chore: Chore::Idle,
            uploading_base: None,
            waiting: Vec::new(),
            last_output: 0,
            last_commit: Instant::now(),
            workers_ended: 0,
        }
    }

    /// Takes checkpoints until one that pauses the sources is committed: the initial one at the first
    /// call, and a final one at later calls. After an error the shard must be dropped and recovered.
    pub async fn run(&mut self, commands: &mut mpsc::Receiver<Command>) -> Result<Arc<Manifest>> {
        loop {
            while let Some(action) = self.coordinator.poll(Instant::now()) {
                self.act(action)?;
            }
            self.parts.history.set_pending(self.coordinator.pending());
            tokio::select! {
                biased;
                Some(done) = self.jobs.next() => {
                    if let Some(last) = self.finish(done)? {
                        return Ok(last);
                    }
                }
                report = self.parts.reports.recv() => self.receive(report.ok_or_else(|| Error::internal("the workers are gone"))?)?,
                Some(command) = commands.recv() => self.obey(command),
                Some(()) = OptionFuture::from(self.coordinator.deadline().map(sleep_until)) => {}
            }
        }
    }

    /// Call it when the sources are told to resume.
    pub fn resume(&mut self) {
        self.coordinator.resume();
        if self.draining {
            self.parts.tasks.drain();
        }
    }

    /// Lets the last sweep finish.
    pub async fn close(mut self) {
        while matches!(self.chore, Chore::Sweeping)
            && let Some(done) = self.jobs.next().await
        {
            if matches!(done, Done::Swept(_)) {
                break;
            }
        }
        self.sweep().await;
    }

    fn obey(&mut self, command: Command) {
        match command {
            Command::Checkpoint(reply) => {
                self.waiting.push(reply);
                self.coordinator.request(Kind::Manual);
            }
            Command::Stop { drain: false } => self.coordinator.request(Kind::Final),
            Command::Stop { drain: true } => {
                self.draining = true;
                self.parts.tasks.drain();
            }
        }
    }

    fn receive(&mut self, report: Report) -> Result<()> {
        match report {
            Report::Acknowledged(acknowledgement) => self.acknowledge(acknowledgement),
            Report::CacheFull => self.coordinator.request(Kind::Periodic),
            Report::Ended => {
                self.workers_ended += 1;
                if self.workers_ended == self.parts.workers {
                    self.coordinator.request(Kind::Final);
                }
            }
            Report::Failed(error) => return Err(error),
        }
        Ok(())
    }

    fn act(&mut self, action: Action) -> Result<()> {
        match action {
            Action::Trigger(barrier) => {
                let (catalog, savepoint) = (self.parts.start.catalog.clone(), self.parts.start.savepoint);
                let content = Content { catalog, savepoint, draining: self.draining, ..Content::default() };
                let waiting = std::mem::take(&mut self.waiting);
                self.underway.insert(barrier.checkpoint, Underway { content, waiting, ..Underway::default() });
                self.parts.tasks.trigger(barrier);
                step("triggered");
            }
            Action::Commit(id) => self.commit(id),
            Action::Fail(failed) => self.fail(&failed)?,
        }
        Ok(())
    }

    fn acknowledge(&mut self, acknowledgement: Acknowledgement) {
        let Acknowledgement { checkpoint: id, worker, deltas, operator_state, wrote_output, ended } = acknowledgement;
        // These two count even if the checkpoint has failed meanwhile.
        self.inventory.note_local(deltas.iter().map(|delta| &delta.blob));
        self.lineage.add(deltas);
        if wrote_output {
            self.last_output = self.last_output.max(id);
        }
        let Some(underway) = self.underway.get_mut(&id) else { return };
        underway.workers_ended += usize::from(ended);
        for (state, items) in operator_state {
            underway.content.operator_state.entry(state).or_default().extend(items);
        }
        if let Some(kind) = self.coordinator.acknowledged(id, worker, Instant::now()) {
            step("aligned");
            self.upload(id, kind);
        }
    }

    fn upload(&mut self, id: u64, kind: Kind) {
        let is_first = self.underway.keys().next() == Some(&id);
        let Some(underway) = self.underway.get_mut(&id) else { return };
        let mut content = std::mem::take(&mut underway.content);
        content.keyed_state = self.lineage.at(id);
        content.ended = underway.workers_ended == self.parts.workers;
        content.operator_state.values_mut().for_each(|items| items.sort_by_cached_key(ToString::to_string));
        let last = self.retained.back();
        let unchanged = last.is_some_and(|last| last.content == content && self.last_output <= last.id);
        if unchanged && is_first && kind != Kind::Manual {
            return self.coordinator.uploaded(id, Instant::now());
        }
        let uploads = self.inventory.plan(&content.keyed_state, self.parts.policy.incremental);
        let manifest = Arc::new(Manifest {
            written_by: env!("CARGO_PKG_VERSION").into(),
            job: self.identity.clone(),
            shard: 0,
            attempt: self.attempt,
            id,
            kind,
            created_ms: now_ms(),
            previous: last.map(|last| last.id),
            parallelism: self.parts.workers,
            content,
            files: uploads.names(),
        });
        let put_manifest = self.inventory.put_manifest(&manifest);
        underway.manifest = Some(manifest);
        // The manifest goes last, so that one which can be read has all its files.
        let upload = async move {
            let bytes = uploads.run(FILES_AT_ONCE).await?;
            step("files-uploaded");
            put_manifest.await.map(|()| bytes)
        };
        let limit = if kind == Kind::Initial { Duration::MAX } else { self.parts.policy.timeout };
        self.jobs.push(Box::pin(timeout(limit, upload).map(move |outcome| {
            let outcome = outcome.map_err(|_| Failure::UploadTimeout);
            Done::Uploaded(
                id,
                outcome.and_then(|sent| sent.map_err(|error| Failure::Store { cause: error.to_string() })),
            )
        })));
    }

    fn commit(&mut self, id: u64) {
        let mut retained = self.retained.clone();
        let record = match self.underway.get(&id).and_then(|underway| underway.manifest.as_ref()) {
            Some(manifest) => {
                step("durable");
                let policy = &self.parts.policy;
                let too_old =
                    |age: Duration, old: &Manifest| manifest.created_ms - old.created_ms > age.as_millis() as i64;
                retained.retain(|old| !policy.max_age.is_some_and(|age| too_old(age, old)));
                retained.push_back(Arc::clone(manifest));
                retained.drain(..retained.len().saturating_sub(policy.retained));
                Some(LogRecord::Checkpoint { retained: retained.iter().map(|kept| kept.reference()).collect() })
            }
            None => (self.last_commit.elapsed() >= HEARTBEAT).then_some(LogRecord::Heartbeat),
        };
        if record.is_some() {
            self.last_commit = Instant::now();
        }
        let log = Arc::clone(&self.parts.log);
        self.jobs.push(Box::pin(async move { Done::Committed(id, log.commit(id, record).await.map(|()| retained)) }));
    }

    fn fail(&mut self, failed: &Failed) -> Result<()> {
        self.parts.history.failed(failed);
        let error = Error::unavailable(format_args!("checkpoint {} failed: {}", failed.id, failed.failure));
        for reply in self.underway.remove(&failed.id).into_iter().flat_map(|underway| underway.waiting) {
            let _ = reply.send(Err(error.clone()));
        }
        if failed.tolerated { Ok(()) } else { Err(error) }
    }

    /// Gives the last checkpoint if the sources are now paused.
    fn finish(&mut self, done: Done) -> Result<Option<Arc<Manifest>>> {
        let now = Instant::now();
        match done {
            Done::Uploaded(id, Ok(bytes)) => {
                self.parts.history.uploaded(bytes);
                self.underway.entry(id).and_modify(|underway| underway.uploaded_bytes = bytes);
                self.coordinator.uploaded(id, now);
            }
            Done::Uploaded(id, Err(failure)) => {
                self.coordinator.fail(id, failure, now).map_or(Ok(()), |failed| self.fail(&failed))?
            }
            Done::Committed(id, Ok(retained)) => {
                return self.complete(id, retained).map(|(last, paused)| paused.then_some(last));
            }
            Done::Committed(id, Err(error)) => {
                let failed = self.coordinator.fail(id, Failure::Commit { cause: error.to_string() }, now);
                return Err(failed
                    .and_then(|failed| self.fail(&failed).err())
                    .map_or(error.clone(), |told| Error::new(error.kind(), told)));
            }
            Done::BaseWritten(base) => self.upload_base(base?),
            Done::BaseUploaded(outcome) => match (outcome, self.uploading_base.take()) {
                (Ok(bytes), Some(base)) => {
                    step("base-uploaded");
                    self.parts.history.uploaded(bytes);
                    self.lineage.offer(base);
                }
                (outcome, _) => {
                    tracing::warn!("a new base was not uploaded, and will be tried again: {:?}", outcome.err())
                }
            },
            Done::Swept(left) => {
                self.inventory.sweep_again(left);
                self.chore = Chore::Idle;
                if self.lineage.wants_base() && self.uploading_base.is_none() {
                    self.chore = Chore::WritingBase;
                    self.jobs.push(self.parts.tasks.write_base().map(Done::BaseWritten).boxed());
                }
            }
        }
        Ok(None)
    }

    /// Gives the last checkpoint, and whether this barrier paused the sources.
    fn complete(&mut self, id: u64, retained: VecDeque<Arc<Manifest>>) -> Result<(Arc<Manifest>, bool)> {
        let lost = || Error::internal(format_args!("checkpoint {id} was committed but is not known"));
        let underway = self.underway.remove(&id).ok_or_else(lost)?;
        self.retained = retained;
        let last = self.retained.back().cloned().ok_or_else(lost)?;
        let state_bytes = last.content.keyed_state.bytes();
        let completed =
            self.coordinator.committed(state_bytes, underway.uploaded_bytes, Instant::now()).ok_or_else(lost)?;
        self.parts.history.set_pending(self.coordinator.pending());
        if underway.manifest.is_some() {
            step("committed");
            self.parts.history.completed(&completed);
        } else {
            self.parts.history.skipped();
        }
        let is_new = underway.manifest.is_some() || completed.kind == Kind::Initial;
        if is_new {
            self.parts.latest.send_replace(Some(Arc::clone(&last)));
        }
        if is_new && matches!(self.chore, Chore::Idle) {
            self.chore = Chore::Sweeping;
            let sweep = self.sweep();
            self.jobs.push(sweep.map(Done::Swept).boxed());
        }
        for reply in underway.waiting {
            self.lent.push(Arc::downgrade(&last));
            let _ = reply.send(Ok(Arc::clone(&last)));
        }
        Ok((last, completed.kind.pauses()))
    }

    fn upload_base(&mut self, base: Base) {
        self.chore = Chore::Idle;
        self.inventory.note_local(base.snapshot.blobs());
        if self.parts.policy.incremental {
            // One file at a time, so that checkpoints never queue behind it.
            self.jobs.push(self.inventory.plan(&base.snapshot, true).run(1).map(Done::BaseUploaded).boxed());
            self.uploading_base = Some(base);
        } else {
            self.lineage.offer(base);
        }
    }

    fn sweep(&mut self) -> BoxFuture<'static, Vec<String>> {
        self.lent.retain(|lent| lent.strong_count() > 0);
        let lent: Vec<_> = self.lent.iter().filter_map(Weak::upgrade).collect();
        let pending = || self.underway.values().filter_map(|underway| underway.manifest.as_deref());
        let current = pending()
            .chain(self.retained.back().into_iter().chain(&lent).map(Arc::as_ref))
            .map(|manifest| &manifest.content.keyed_state);
        let snapshots = current.chain(self.uploading_base.iter().map(|base| &base.snapshot));
        let live = self.lineage.blobs().chain(snapshots.flat_map(|snapshot| snapshot.blobs()));
        self.inventory.sweep(self.retained.iter().map(Arc::as_ref).chain(pending()), live)
    }
}
