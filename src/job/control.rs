//! What passes between a running job and those who watch or command it.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot, watch};

use super::Job;
use crate::checkpoint::{Command, History, HistoryView, Manifest, Reservation, Store};
use crate::error::{Error, Result};
use crate::metrics::Metrics;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    Starting,
    /// Another instance has the shard.
    Standby,
    Restoring,
    Running,
    Stopping,
}

impl std::fmt::Display for Phase {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shutdown {
    /// With a last checkpoint. A drain first fires every window.
    Stop { drain: bool },
    /// Without one.
    Cancel { reset: bool },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Status {
    pub job: String,
    pub phase: Phase,
    /// Why it is not doing its work, if it is not.
    pub trouble: Option<String>,
    pub checkpoints: HistoryView,
}

/// The way to the shard that is running.
#[derive(Clone)]
pub(super) struct Running {
    pub job: Arc<Job>,
    pub commands: mpsc::Sender<Command>,
    /// The blobs in `state.dir`.
    pub local: Store,
    /// Savepoints to fill from the final checkpoint. If one fails, the job goes on.
    pub last_savepoints: mpsc::UnboundedSender<(Reservation, oneshot::Sender<Result<String>>)>,
}

pub struct Control {
    name: String,
    pub metrics: Arc<Metrics>,
    pub(super) history: Arc<History>,
    phase: Mutex<Phase>,
    trouble: Mutex<Option<String>>,
    pub(super) running: Mutex<Option<Running>>,
    shutdown: watch::Sender<Option<Shutdown>>,
    ended: watch::Sender<Option<Result<()>>>,
}

impl Control {
    pub fn new(name: &str) -> Result<Arc<Self>> {
        let metrics = Arc::new(Metrics::new()?);
        Ok(Arc::new(Self {
            name: name.into(),
            history: Arc::new(History::new(Arc::clone(&metrics))),
            metrics,
            phase: Mutex::new(Phase::Starting),
            trouble: Mutex::default(),
            running: Mutex::default(),
            shutdown: watch::Sender::new(None),
            ended: watch::Sender::new(None),
        }))
    }

    pub fn status(&self) -> Status {
        let (phase, checkpoints) = (*self.phase.lock(), self.history.view());
        let trouble = self.trouble.lock().clone().or_else(|| checkpoints.trouble().filter(|_| phase == Phase::Running));
        Status { job: self.name.clone(), phase, trouble, checkpoints }
    }

    pub(super) fn set_phase(&self, phase: Phase) {
        *self.phase.lock() = phase;
    }

    /// Gives what it was before.
    pub(super) fn set_trouble(&self, trouble: Option<String>) -> Option<String> {
        std::mem::replace(&mut self.trouble.lock(), trouble)
    }

    fn not_running(&self) -> Error {
        let Status { phase, trouble, .. } = self.status();
        Error::unavailable(format_args!(
            "the job is not running: {}",
            trouble.unwrap_or_else(|| format!("its phase is {phase}"))
        ))
    }

    fn running(&self) -> Result<Running> {
        self.running.lock().clone().filter(|_| self.shutdown().is_none()).ok_or_else(|| self.not_running())
    }

    /// Stops the job and waits for its last commit. Gives the address of the savepoint, if one was asked for.
    pub async fn stop(&self, drain: bool, savepoint: Option<&str>) -> Result<Option<String>> {
        let Some(path) = savepoint else {
            if drain {
                self.running()?;
            }
            self.request_shutdown(Shutdown::Stop { drain });
            return self.ended().await.map(|()| None);
        };
        let (running, (reply, answer)) = (self.running()?, oneshot::channel());
        running
            .last_savepoints
            .send((running.job.reserve_savepoint(path).await?, reply))
            .map_err(|_| self.not_running())?;
        running.commands.send(Command::Stop { drain }).await.map_err(|_| self.not_running())?;
        let address = answer.await.map_err(|_| self.not_running())??;
        self.ended().await.map(|()| Some(address))
    }

    /// Takes a checkpoint now, and waits for its commit.
    pub async fn checkpoint(&self) -> Result<Arc<Manifest>> {
        let (reply, answer) = oneshot::channel();
        self.running()?.commands.send(Command::Checkpoint(reply)).await.map_err(|_| self.not_running())?;
        answer.await.map_err(|_| self.not_running())?
    }

    /// Takes a savepoint while the job goes on, and gives its address.
    pub async fn savepoint(&self, path: &str) -> Result<String> {
        let running = self.running()?;
        let reservation = running.job.reserve_savepoint(path).await?;
        reservation.fill(self.checkpoint().await.as_deref().map_err(Clone::clone), &running.local).await
    }

    /// A cancel overrides a stop. Otherwise the first request stands.
    pub fn request_shutdown(&self, shutdown: Shutdown) {
        self.shutdown.send_modify(|current| {
            if matches!((*current, shutdown), (None, _) | (Some(Shutdown::Stop { .. }), Shutdown::Cancel { .. })) {
                *current = Some(shutdown);
            }
        });
    }

    pub(super) fn shutdown(&self) -> Option<Shutdown> {
        *self.shutdown.borrow()
    }

    /// Waits until a shutdown of the wanted kind has been asked for.
    pub(super) async fn until_shutdown(&self, wanted: impl Fn(Shutdown) -> bool) {
        let _ = self.shutdown.subscribe().wait_for(|shutdown| shutdown.is_some_and(&wanted)).await;
    }

    pub(super) fn end(&self, outcome: Result<()>) {
        self.ended.send_replace(Some(outcome));
    }

    /// Waits until the job has ended, and says how it did.
    pub async fn ended(&self) -> Result<()> {
        let outcome = self.ended.subscribe().wait_for(Option::is_some).await.map(|outcome| outcome.clone());
        outcome.ok().flatten().unwrap_or(Ok(()))
    }
}
