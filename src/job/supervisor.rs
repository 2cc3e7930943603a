//! Keeps the shard running: whatever passes is waited out, and every restart is a full recovery.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::shard::Shard;
use super::{Control, Job, Phase, Shutdown};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::kafka::{Membership, blocking};
use crate::state::StateDir;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(5);
/// A shard that ran this long has its next failure counted as the first.
const STABLE: Duration = Duration::from_secs(20);
/// How long a clean-up may hold up the exit.
pub(super) const FAREWELL: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// With its last checkpoint, unless it had not begun to read.
    Stopped(Option<u64>),
    Drained,
    Cancelled,
    /// Its bounded input has ended, in this run or `earlier`.
    Finished {
        earlier: bool,
    },
}

pub async fn supervise(job: Arc<Job>, control: Arc<Control>) -> Result<Outcome> {
    control.metrics.memory_budget.set(job.memory.budget_bytes as i64);
    let mut membership = None;
    let deadline = async {
        control.until_shutdown(|_| true).await;
        control.set_phase(Phase::Stopping);
        // A drain takes as long as its windows do. A cancel still ends it.
        control.until_shutdown(|shutdown| shutdown != Shutdown::Stop { drain: true }).await;
        tokio::time::sleep(job.settings.job.stop_timeout).await;
        Error::unavailable(control.status().trouble.unwrap_or_else(|| "`job.stop_timeout` has passed".into()))
    };
    let mut outcome = tokio::select! {
        outcome = restart_until_done(&job, &control, &mut membership) => outcome,
        error = deadline => Err(error),
    };
    if let Some(membership) = membership {
        let _ = tokio::time::timeout(FAREWELL, blocking(|| Ok(membership.leave()))).await;
    }
    match control.shutdown() {
        Some(Shutdown::Cancel { reset: true }) if outcome.is_ok() => outcome = job.reset().await.and(outcome),
        Some(Shutdown::Stop { .. }) => {
            outcome = outcome.map_err(|error| {
                error
                    .within("the job stopped without committing a last checkpoint, and will resume from the one before")
            });
        }
        _ => {}
    }
    control.end(outcome.clone().map(drop));
    outcome
}

async fn restart_until_done(
    job: &Arc<Job>,
    control: &Arc<Control>,
    membership: &mut Option<Membership>,
) -> Result<Outcome> {
    let dir = Arc::new(StateDir::acquire(&job.settings.state.dir.join(&*job.names.job))?);
    let mut backoff = FIRST_BACKOFF;
    loop {
        let started = Instant::now();
        let mut shard = Shard::new(job, control, &dir)?;
        let outcome = shard.run(membership).await;
        let error = match outcome {
            Err(error) if error.kind() == ErrorKind::Unavailable && control.shutdown().is_none() => error,
            outcome => {
                let _ = tokio::time::timeout(FAREWELL, shard.close()).await;
                return outcome;
            }
        };
        if started.elapsed() > STABLE {
            backoff = FIRST_BACKOFF;
        }
        tracing::warn!("{error}; starting again from the last commit in {backoff:?}");
        control.metrics.restarts.inc();
        control.set_phase(Phase::Starting);
        control.set_trouble(Some(error.to_string()));
        // The next shard uses the same folder, so this one must be gone first.
        shard.close().await.or_unavailable("closing the shard")?;
        tokio::select! {
            () = tokio::time::sleep(backoff) => backoff = (2 * backoff).min(LONGEST_BACKOFF),
            () = control.until_shutdown(|_| true) => return super::shard::interrupted(control),
        }
    }
}
