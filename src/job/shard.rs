//! One life of the shard: from its checks and its recovery to its last checkpoint or its failure.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, watch};

use super::control::Running;
use super::supervisor::FAREWELL;
use super::tasks::{self, SinkPartitions, Tasks};
use super::{Control, Job, Outcome, Phase, Shutdown, StartingPoint};
use crate::checkpoint::{
    Command, Content, Driver, Manifest, Parts, Reconciled, Report, Savepoint, Store, fetch_state, recovery,
};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::kafka::source::SharedSource;
use crate::kafka::{DeadLetterOutlet, KafkaCommitLog, Membership, Writer, blocking};
use crate::runtime::{Environment, Workers};
use crate::state::{KeyGroups, Space, StateDir, StateStore};

/// How often the sources' clusters are asked about their topics, and told of the job's offsets.
const WATCH_EVERY: Duration = Duration::from_secs(1);

/// Each request has a timeout of its own, but closing a client has none.
const PREPARE_TIMEOUT: Duration = Duration::from_secs(40);

pub(super) struct Shard {
    job: Arc<Job>,
    control: Arc<Control>,
    dir: Arc<StateDir>,
    writer: Arc<Writer>,
    log: Arc<KafkaCommitLog>,
    reporter: mpsc::UnboundedSender<Report>,
    reports: Option<mpsc::UnboundedReceiver<Report>>,
    workers: Option<Arc<Workers>>,
    starting_point: Option<Arc<StartingPoint>>,
    latest: watch::Sender<Option<Arc<Manifest>>>,
}

/// A shard whose first checkpoint is committed, and whose workers are ready to read.
struct Started {
    driver: Driver,
    workers: Arc<Workers>,
    sources: Vec<Arc<SharedSource>>,
    local: Store,
}

/// The outcome of a shutdown that found nothing running.
pub(super) fn interrupted(control: &Control) -> Result<Outcome> {
    match (control.shutdown(), control.status().trouble) {
        (Some(Shutdown::Cancel { .. }), _) => Ok(Outcome::Cancelled),
        (_, Some(trouble)) => Err(Error::unavailable(trouble)),
        (_, None) => Ok(Outcome::Stopped(None)),
    }
}

impl Shard {
    pub fn new(job: &Arc<Job>, control: &Arc<Control>, dir: &Arc<StateDir>) -> Result<Self> {
        let (reporter, reports) = mpsc::unbounded_channel();
        let writer =
            Arc::new(Writer::start(&job.plan.connection, &job.names, &job.writer_options(), reporter.clone())?);
        Ok(Self {
            log: Arc::new(KafkaCommitLog::new(Arc::clone(&writer), &job.plan.connection, &job.names)),
            job: Arc::clone(job),
            control: Arc::clone(control),
            dir: Arc::clone(dir),
            writer,
            reporter,
            reports: Some(reports),
            workers: None,
            starting_point: job.starting_point.lock().clone(),
            latest: watch::Sender::new(None),
        })
    }

    pub async fn run(&mut self, membership: &mut Option<Membership>) -> Result<Outcome> {
        let control = Arc::clone(&self.control);
        let started = tokio::select! {
            started = self.start(membership) => started?,
            () = control.until_shutdown(|_| true) => return interrupted(&control),
        };
        let Some(started) = started else { return Ok(Outcome::Finished { earlier: true }) };
        tokio::select! {
            outcome = self.operate(started) => outcome,
            error = lost(membership.as_ref()) => Err(error),
            () = control.until_shutdown(|shutdown| matches!(shutdown, Shutdown::Cancel { .. })) => Ok(Outcome::Cancelled),
        }
    }

    /// Aborts what is not committed, and frees the threads and the state.
    pub async fn close(self) -> Result<()> {
        *self.control.running.lock() = None;
        blocking(move || {
            std::thread::scope(|scope| {
                scope.spawn(|| self.writer.stop());
                self.workers.inspect(|workers| workers.stop());
            });
            Ok(())
        })
        .await
    }

    /// The savepoint to start from in place of the `last` checkpoint, if there is one.
    fn savepoint(&self, last: Option<&Manifest>) -> Result<Option<&Savepoint>> {
        self.starting_point.as_ref().map_or(Ok(None), |start| start.choose(last, &self.job.settings))
    }

    /// The state for this plan, or `None` if the job has finished.
    fn admit(&self, last: Option<&Manifest>) -> Result<Option<Reconciled>> {
        let last = self.savepoint(last)?.map(|savepoint| &savepoint.manifest).or(last);
        match last.map(|last| (last.content.ended, last.content.draining)) {
            Some((true, false)) => return Ok(None),
            Some((true, true)) => {
                return Err(Error::state(
                    "the job was drained: all its windows have fired, so any further input would be late. \
                     Run it under a new name, or start it afresh after `semel reset`",
                ));
            }
            _ => {}
        }
        let reconciled = self.job.reconcile(last)?;
        last.map_or(Ok(()), |_| reconciled.require(self.job.consent)).map(|()| Some(reconciled))
    }

    /// `None` if the job has finished. All that can refuse the job comes before joining or fencing.
    async fn start(&mut self, membership: &mut Option<Membership>) -> Result<Option<Started>> {
        let job = Arc::clone(&self.job);
        let sinks = blocking({
            let job = Arc::clone(&job);
            move || tasks::prepare_topics(&job)
        });
        let sinks =
            tokio::time::timeout(PREPARE_TIMEOUT, sinks).await.or_unavailable("looking up the job's topics")??;
        let last = recovery::peek(&*self.log, &job.home, &job.identity()).await?;
        if self.admit(last.as_ref())?.is_none() {
            return Ok(None);
        }
        if !job.plan.connection.embedded {
            let member = match membership {
                Some(member) => member,
                None => membership.insert(Membership::join(&job.plan.connection, &job.names)?),
            };
            let standby = async {
                if member.standing_by().await.is_ok() {
                    tracing::info!("another instance has the job, so this one stands by");
                    self.control.set_phase(Phase::Standby);
                    self.control.set_trouble(None);
                }
                std::future::pending::<Infallible>().await
            };
            let acquired = tokio::select! {
                acquired = member.acquire() => acquired,
                never = standby => match never {},
            };
            if acquired.is_err()
                && let Some(stuck) = membership.take()
            {
                tokio::task::spawn_blocking(|| stuck.leave());
            }
            acquired?;
        }
        self.control.set_phase(Phase::Restoring);
        tokio::select! {
            started = self.restore(sinks) => started,
            error = lost(membership.as_ref()) => Err(error),
        }
    }

    async fn restore(&mut self, sinks: SinkPartitions) -> Result<Option<Started>> {
        let (job, metrics, began) = (Arc::clone(&self.job), Arc::clone(&self.control.metrics), Instant::now());
        let claim = recovery::claim(&*self.log, &job.home, &job.identity()).await?;
        self.log.close_reader();
        let last = claim.retained.last().cloned();
        let Some(Reconciled { catalog, dropped_ids, .. }) = self.admit(last.as_deref())? else { return Ok(None) };
        let savepoint = self.savepoint(last.as_deref())?;
        let origin = savepoint
            .map(|savepoint| (&savepoint.manifest, &savepoint.store))
            .or(last.as_deref().map(|last| (last, &job.home.shard)));
        let content = origin.map(|(manifest, _)| manifest.content.clone()).unwrap_or_default();
        let start = Content {
            catalog: catalog.clone(),
            savepoint: savepoint.map(Savepoint::id).or(content.savepoint),
            ..content.clone()
        };
        if self.starting_point.is_some() && savepoint.is_none() {
            tracing::info!("the job's own checkpoint is newer than the savepoint. To go back to that, pass --rewind");
        }

        self.dir.reset(&content.keyed_state)?;
        let local = Store::on_disk(&self.dir.blobs(), false)?;
        if let Some((last, store)) = origin {
            let downloaded = recovery::unless_fenced(&*self.log, fetch_state(last, store, &local).await).await?;
            let (all, downloaded) = (bytesize::ByteSize(content.keyed_state.bytes()), bytesize::ByteSize(downloaded));
            tracing::info!(
                "resuming from checkpoint {} in {store}, with {all} of state, of which {downloaded} was downloaded",
                last.id
            );
        }
        let (dir, first_checkpoint, writer) = (Arc::clone(&self.dir), claim.first_id, Arc::clone(&self.writer));
        let opening = (Arc::clone(&job), Arc::clone(&metrics), catalog);
        let opened = blocking(move || {
            let (job, metrics, catalog) = opening;
            let store =
                StateStore::open(job.settings.state.backend, dir, &content.keyed_state, job.memory.block_cache_bytes)?;
            let dropped = store.write(first_checkpoint, |delta| {
                dropped_ids.iter().try_for_each(|&id| delta.delete_range(Space::whole(id)))
            })?;
            Ok((Arc::new(store), dropped, Tasks::new(job, &catalog, &content.operator_state, sinks, writer, metrics)?))
        });
        let (store, dropped, tasks) = opened.await?;

        let (sources, parallelism) = (tasks.sources(), job.settings.parallelism());
        let environment = Environment {
            groups: KeyGroups { count: claim.identity.key_groups, workers: parallelism },
            first_checkpoint,
            exchange_bytes: job.memory.exchange_bytes,
            store,
            outlet: Arc::new(DeadLetterOutlet::new(Arc::clone(&self.writer), &job.names, Arc::clone(&metrics))),
            reports: self.reporter.clone(),
            metrics: metrics.state.clone(),
        };
        let workers = Workers::start(&job.plan.graph, environment, move |node, worker, state| {
            tasks.instantiate(node, worker, state)
        })?;
        let workers = Arc::clone(self.workers.insert(Arc::new(workers)));
        let parts = Parts {
            policy: job.settings.checkpoint.clone(),
            workers: parallelism,
            start,
            store: job.home.shard.clone(),
            local: local.clone(),
            log: self.log.clone(),
            tasks: workers.clone(),
            history: Arc::clone(&self.control.history),
            reports: self.reports.take().ok_or_else(|| Error::internal("a shard was started twice"))?,
            latest: self.latest.clone(),
        };
        let mut driver = Driver::new(parts, claim, dropped.into_iter().collect());
        driver.run(&mut mpsc::channel(1).1).await?;
        *job.starting_point.lock() = None;
        metrics.restore_duration.set(began.elapsed().as_secs_f64());
        Ok(Some(Started { driver, workers, sources, local }))
    }

    async fn operate(&self, Started { mut driver, workers, sources, local }: Started) -> Result<Outcome> {
        let (commander, mut commands) = mpsc::channel(16);
        let (last_savepoints, mut reserved) = mpsc::unbounded_channel();
        let (job, to_driver) = (Arc::clone(&self.job), commander.clone());
        *self.control.running.lock() =
            Some(Running { job, commands: to_driver, local: local.clone(), last_savepoints });
        self.control.set_phase(Phase::Running);
        self.control.set_trouble(None);
        tracing::info!("the job `{}` is running on {} workers", self.job.names.job, self.job.settings.parallelism());
        let last = loop {
            workers.resume();
            driver.resume();
            let stop = async {
                self.control.until_shutdown(|_| true).await;
                let drain = self.control.shutdown() == Some(Shutdown::Stop { drain: true });
                let _ = commander.send(Command::Stop { drain }).await;
                std::future::pending::<Infallible>().await
            };
            let last = tokio::select! {
                last = driver.run(&mut commands) => last?,
                error = self.watch_topics(&sources) => return Err(error),
                never = self.keep_publishing(&sources) => match never {},
                never = stop => match never {},
            };
            let mut must_stop = reserved.is_empty() || last.content.ended || self.control.shutdown().is_some();
            while let Ok((reservation, reply)) = reserved.try_recv() {
                let filled = reservation.fill(Ok(&last), &local).await;
                must_stop |= filled.is_ok();
                let _ = reply.send(filled);
            }
            if must_stop {
                break last;
            }
        };
        let _ = tokio::time::timeout(FAREWELL, async { tokio::join!(publish(&sources, &last), driver.close()) }).await;
        Ok(match (last.content.ended, last.content.draining) {
            (true, true) => Outcome::Drained,
            (true, false) => Outcome::Finished { earlier: false },
            (false, _) => Outcome::Stopped(Some(last.id)),
        })
    }

    /// An outage only shows in `/readyz`: the consumers ride it out themselves.
    async fn watch_topics(&self, sources: &[Arc<SharedSource>]) -> Error {
        loop {
            tokio::time::sleep(WATCH_EVERY).await;
            let sources = sources.to_vec();
            match blocking(move || sources.iter().try_for_each(|source| source.watch())).await {
                Ok(()) => drop(self.control.set_trouble(None)),
                Err(error) if error.kind() == ErrorKind::Unavailable => {
                    if self.control.set_trouble(Some(error.to_string())).is_none() {
                        tracing::warn!("{error}");
                    }
                }
                // The restart looks again, and has the last word.
                Err(error) => return Error::unavailable(error),
            }
        }
    }

    async fn keep_publishing(&self, sources: &[Arc<SharedSource>]) -> Infallible {
        let mut latest = self.latest.subscribe();
        loop {
            let last = latest.borrow_and_update().clone();
            let published = match last {
                Some(last) => publish(sources, &last).await,
                None => true,
            };
            tokio::time::sleep(WATCH_EVERY / 2).await;
            // Brokers forget the offsets of a group that is silent for long.
            if published {
                let _ = tokio::time::timeout(Duration::from_secs(3600), latest.changed()).await;
            }
        }
    }
}

/// Tells the job's consumer group of a checkpoint's offsets, for the sake of lag tools.
async fn publish(sources: &[Arc<SharedSource>], checkpoint: &Arc<Manifest>) -> bool {
    let (sources, checkpoint) = (sources.to_vec(), Arc::clone(checkpoint));
    let published = blocking(move || {
        sources.iter().try_for_each(|source| source.publish_offsets(&checkpoint.content.operator_state))
    });
    published.await.inspect_err(|error| tracing::debug!("the group's offsets are behind: {error}")).is_ok()
}

async fn lost(membership: Option<&Membership>) -> Error {
    match membership {
        Some(membership) => membership.lost().await,
        None => std::future::pending().await,
    }
}
