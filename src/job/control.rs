//! What passes between a running job and those who watch or command it.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot, watch};

use crate::checkpoint::{Command, History, HistoryView, Manifest};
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

pub struct Control {
    name: String,
    pub metrics: Arc<Metrics>,
    pub(super) history: Arc<History>,
    phase: Mutex<Phase>,
    trouble: Mutex<Option<String>>,
    /// Of the shard that is running, if one is.
    pub(super) commands: Mutex<Option<mpsc::Sender<Command>>>,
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
            commands: Mutex::default(),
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

    /// Stops the job, and waits for its last commit.
    pub async fn stop(&self, drain: bool) -> Result<()> {
        if drain && (self.commands.lock().is_none() || self.shutdown().is_some()) {
            return Err(self.not_running());
        }
        self.request_shutdown(Shutdown::Stop { drain });
        self.ended().await
    }

    /// Takes a checkpoint now, and waits for its commit.
    pub async fn checkpoint(&self) -> Result<Arc<Manifest>> {
        let not_running = || self.not_running();
        let (commands, (reply, answer)) = (self.commands.lock().clone().ok_or_else(not_running)?, oneshot::channel());
        commands.send(Command::Checkpoint(reply)).await.map_err(|_| not_running())?;
        answer.await.map_err(|_| not_running())?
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
