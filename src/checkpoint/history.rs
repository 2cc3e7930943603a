//! Records each checkpoint's fate in one place: the log, the metrics and the recent history.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::coordinator::{Completed, Failed, Failure, Kind, Pending, Phase};
use crate::data::temporal::now_ms;
use crate::metrics::Metrics;

const KEPT: usize = 20;
const SLOW_SECONDS: f64 = 5.0;

pub struct History {
    metrics: Arc<Metrics>,
    pending: Mutex<Vec<Pending>>,
    recent: Mutex<VecDeque<Outcome>>,
    /// Why the last checkpoint failed, until one succeeds.
    failing: Mutex<Option<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", tag = "outcome")]
pub enum Outcome {
    Completed(Completed),
    Failed(Failed),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PendingView {
    pub id: u64,
    pub kind: Kind,
    pub age_seconds: f64,
    #[serde(flatten)]
    pub phase: Phase,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct HistoryView {
    pub pending: Vec<PendingView>,
    /// Newest first.
    pub recent: Vec<Outcome>,
    failing: Option<String>,
}

impl HistoryView {
    /// What is wrong, if the last checkpoint failed or the next is slow.
    pub fn trouble(&self) -> Option<String> {
        if let Some(PendingView { id, age_seconds, phase, .. }) =
            self.pending.first().filter(|first| first.age_seconds > SLOW_SECONDS)
        {
            let awaited = match phase {
                Phase::Aligning { awaited_workers } => format!("the workers {awaited_workers:?}"),
                Phase::Uploading | Phase::Durable => "the checkpoint store".into(),
                Phase::Committing => "Kafka to commit".into(),
            };
            return Some(format!("checkpoint {id} began {age_seconds:.0} s ago, and is waiting for {awaited}"));
        }
        self.failing.clone()
    }
}

const PHASES: [&str; 3] = ["align", "upload", "commit"];
const REASONS: [&str; 3] = ["timeout", "store", "commit"];

impl History {
    pub fn new(metrics: Arc<Metrics>) -> Self {
        for (phase, reason) in PHASES.iter().zip(REASONS) {
            metrics.checkpoint_duration.with_label_values(&[phase]);
            metrics.checkpoint_failures.with_label_values(&[reason]);
        }
        Self { metrics, pending: Mutex::default(), recent: Mutex::default(), failing: Mutex::default() }
    }

    pub fn view(&self) -> HistoryView {
        let describe = |pending: &Pending| PendingView {
            id: pending.id,
            kind: pending.kind,
            age_seconds: pending.triggered.elapsed().as_secs_f64(),
            phase: pending.phase.clone(),
        };
        let pending = self.pending.lock().iter().map(describe).collect();
        HistoryView {
            pending,
            recent: self.recent.lock().iter().cloned().collect(),
            failing: self.failing.lock().clone(),
        }
    }

    pub(super) fn set_pending<'a>(&self, pending: impl Iterator<Item = &'a Pending>) {
        *self.pending.lock() = pending.cloned().collect();
    }

    pub(super) fn uploaded(&self, bytes: u64) {
        self.metrics.uploaded_bytes.inc_by(bytes);
    }

    /// Nothing had changed, so the last checkpoint is still current.
    pub(super) fn skipped(&self) {
        *self.failing.lock() = None;
        self.metrics.checkpoint_time.set(now_ms() as f64 / 1000.0);
    }

    pub(super) fn completed(&self, completed: &Completed) {
        tracing::debug!(?completed);
        self.skipped();
        self.metrics.checkpoints.inc();
        self.metrics.checkpoint_bytes.set(completed.state_bytes as i64);
        for (phase, seconds) in
            PHASES.iter().zip([completed.align_seconds, completed.upload_seconds, completed.commit_seconds])
        {
            self.metrics.checkpoint_duration.with_label_values(&[phase]).observe(seconds);
        }
        self.remember(Outcome::Completed(completed.clone()));
    }

    pub(super) fn failed(&self, failed: &Failed) {
        if failed.tolerated {
            tracing::warn!("checkpoint {} failed, and the next will carry its changes: {}", failed.id, failed.failure);
        }
        *self.failing.lock() = Some(format!("checkpoint {} failed: {}", failed.id, failed.failure));
        let [timeout, store, commit] = REASONS;
        let reason = match failed.failure {
            Failure::AlignmentTimeout { .. } | Failure::UploadTimeout => timeout,
            Failure::Store { .. } => store,
            Failure::Commit { .. } => commit,
        };
        self.metrics.checkpoint_failures.with_label_values(&[reason]).inc();
        self.remember(Outcome::Failed(failed.clone()));
    }

    fn remember(&self, outcome: Outcome) {
        let mut recent = self.recent.lock();
        recent.push_front(outcome);
        recent.truncate(KEPT);
    }
}
