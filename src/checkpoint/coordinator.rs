//! Decides when checkpoints start, commit and fail. It does no I/O and reads no clock.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::Barrier;
use crate::settings::CheckpointSettings;

/// From the least urgent to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Periodic,
    /// Asked for by a user.
    Manual,
    /// Fixes the start offsets and the state's layout, before anything is read.
    Initial,
    /// The last before a stop.
    Final,
}

impl Kind {
    pub fn pauses(self) -> bool {
        matches!(self, Self::Initial | Self::Final)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", tag = "phase")]
pub enum Phase {
    /// Every worker triggers and acknowledges. The shard's one writer commits.
    Aligning {
        awaited_workers: BTreeSet<usize>,
    },
    Uploading,
    /// Waiting for earlier checkpoints to commit.
    Durable,
    Committing,
}

#[derive(Clone, Debug)]
pub struct Pending {
    pub id: u64,
    pub kind: Kind,
    pub phase: Phase,
    pub triggered: Instant,
    aligned: Instant,
    durable: Instant,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Completed {
    pub id: u64,
    pub kind: Kind,
    pub workers: usize,
    pub align_seconds: f64,
    pub upload_seconds: f64,
    pub commit_seconds: f64,
    pub state_bytes: u64,
    pub uploaded_bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "kebab-case", tag = "reason")]
pub enum Failure {
    #[error("it timed out, still waiting for the workers {awaited_workers:?}")]
    AlignmentTimeout { awaited_workers: BTreeSet<usize> },
    #[error("it timed out while its files were being uploaded")]
    UploadTimeout,
    #[error("{cause}")]
    Store { cause: String },
    /// The outcome may be unknown, so this is never tolerated.
    #[error("{cause}")]
    Commit { cause: String },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failed {
    pub id: u64,
    pub kind: Kind,
    #[serde(flatten)]
    pub failure: Failure,
    /// The job goes on, and the next checkpoint carries this one's changes and output.
    pub tolerated: bool,
}

#[derive(Debug)]
pub enum Action {
    Trigger(Barrier),
    Commit(u64),
    Fail(Failed),
}

pub struct Coordinator {
    policy: CheckpointSettings,
    workers: usize,
    next_id: u64,
    /// In order of id.
    pending: VecDeque<Pending>,
    requested: Option<Kind>,
    /// Nothing starts while the sources are paused.
    paused: bool,
    last_triggered: Instant,
    last_ended: Instant,
    failures_in_a_row: u32,
}

impl Coordinator {
    pub fn new(policy: CheckpointSettings, workers: usize, first_id: u64, now: Instant) -> Self {
        Self {
            policy,
            workers,
            next_id: first_id,
            pending: VecDeque::new(),
            requested: Some(Kind::Initial),
            paused: false,
            last_triggered: now,
            last_ended: now,
            failures_in_a_row: 0,
        }
    }

    /// Starts a checkpoint as soon as there is room, whatever the interval.
    pub fn request(&mut self, kind: Kind) {
        self.requested = self.requested.max(Some(kind));
    }

    pub fn resume(&mut self) {
        self.paused = false;
    }

    pub fn pending(&self) -> impl Iterator<Item = &Pending> {
        self.pending.iter()
    }

    /// The next thing to do. Call it until it gives `None`, and again at [`Self::deadline`].
    pub fn poll(&mut self, now: Instant) -> Option<Action> {
        if let Some(late) = self.pending.iter().find(|pending| self.expiry(pending).is_some_and(|expiry| expiry <= now))
        {
            let failure = match late.phase.clone() {
                Phase::Aligning { awaited_workers } => Failure::AlignmentTimeout { awaited_workers },
                _ => Failure::UploadTimeout,
            };
            return self.fail(late.id, failure, now).map(Action::Fail);
        }
        if let Some(first) = self.pending.front_mut().filter(|first| first.phase == Phase::Durable) {
            first.phase = Phase::Committing;
            return Some(Action::Commit(first.id));
        }
        self.next_trigger().filter(|&due| due <= now).map(|_| self.trigger(now))
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.pending.iter().filter_map(|pending| self.expiry(pending)).chain(self.next_trigger()).min()
    }

    fn expiry(&self, pending: &Pending) -> Option<Instant> {
        // The first may upload a whole savepoint, and no transaction is open while it does.
        let limited =
            pending.kind != Kind::Initial && matches!(pending.phase, Phase::Aligning { .. } | Phase::Uploading);
        limited.then(|| pending.triggered + self.policy.timeout)
    }

    fn next_trigger(&self) -> Option<Instant> {
        let spaced = self.policy.min_pause > Duration::ZERO;
        match self.requested {
            _ if self.paused || self.pending.len() >= self.policy.max_concurrent => None,
            Some(_) => Some(self.last_triggered),
            None if spaced && !self.pending.is_empty() => None,
            None => Some((self.last_triggered + self.policy.interval).max(self.last_ended + self.policy.min_pause)),
        }
    }

    fn trigger(&mut self, now: Instant) -> Action {
        let (id, kind) = (self.next_id, self.requested.take().unwrap_or(Kind::Periodic));
        let phase = Phase::Aligning { awaited_workers: (0..self.workers).collect() };
        self.pending.push_back(Pending { id, kind, phase, triggered: now, aligned: now, durable: now });
        self.next_id += 1;
        self.last_triggered = now;
        self.paused = kind.pauses();
        Action::Trigger(Barrier { checkpoint: id, pause: kind.pauses() })
    }

    /// The checkpoint's kind, if this was the last worker awaited and its upload can start.
    pub fn acknowledged(&mut self, id: u64, worker: usize, now: Instant) -> Option<Kind> {
        let pending = self.pending.iter_mut().find(|pending| pending.id == id)?;
        let Phase::Aligning { awaited_workers } = &mut pending.phase else { return None };
        awaited_workers.remove(&worker);
        awaited_workers.is_empty().then(|| {
            (pending.phase, pending.aligned) = (Phase::Uploading, now);
            pending.kind
        })
    }

    pub fn uploaded(&mut self, id: u64, now: Instant) {
        if let Some(pending) = self.pending.iter_mut().find(|pending| pending.id == id) {
            (pending.phase, pending.durable) = (Phase::Durable, now);
        }
    }

    /// The checkpoint that [`Action::Commit`] named is committed.
    pub fn committed(&mut self, state_bytes: u64, uploaded_bytes: u64, now: Instant) -> Option<Completed> {
        let Pending { id, kind, triggered, aligned, durable, .. } = self.pending.pop_front()?;
        (self.last_ended, self.failures_in_a_row) = (now, 0);
        Some(Completed {
            id,
            kind,
            workers: self.workers,
            align_seconds: (aligned - triggered).as_secs_f64(),
            upload_seconds: (durable - aligned).as_secs_f64(),
            commit_seconds: (now - durable).as_secs_f64(),
            state_bytes,
            uploaded_bytes,
        })
    }

    /// `None` if it had failed already.
    pub fn fail(&mut self, id: u64, failure: Failure, now: Instant) -> Option<Failed> {
        let Pending { kind, .. } = self.pending.remove(self.pending.iter().position(|pending| pending.id == id)?)?;
        self.last_ended = now;
        self.failures_in_a_row += 1;
        if kind.pauses() {
            self.paused = false;
            self.request(kind);
        }
        let tolerated =
            self.failures_in_a_row <= self.policy.tolerable_failures && !matches!(failure, Failure::Commit { .. });
        Some(Failed { id, kind, failure, tolerated })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Sources;

    const SECOND: Duration = Duration::from_secs(1);

    /// A coordinator of two workers whose initial checkpoint, number 1, is done.
    fn started(settings: &[(&str, &str)]) -> (Coordinator, Instant) {
        let command_line = settings.iter().map(|(key, value)| (format!("checkpoint.{key}"), (*value).into())).collect();
        let policy = Sources { command_line, ..Sources::default() }.load().unwrap().checkpoint;
        let now = Instant::now();
        let mut coordinator = Coordinator::new(policy, 2, 1, now);
        assert_eq!(triggered(&mut coordinator, now), Some(1));
        complete(&mut coordinator, 1, now);
        coordinator.resume();
        (coordinator, now)
    }

    fn triggered(coordinator: &mut Coordinator, now: Instant) -> Option<u64> {
        coordinator.poll(now).map(|action| match action {
            Action::Trigger(barrier) => barrier.checkpoint,
            other => panic!("{other:?}"),
        })
    }

    fn make_durable(coordinator: &mut Coordinator, id: u64, now: Instant) {
        assert!(coordinator.acknowledged(id, 0, now).is_none());
        assert!(coordinator.acknowledged(id, 1, now).is_some());
        coordinator.uploaded(id, now);
    }

    fn complete(coordinator: &mut Coordinator, id: u64, now: Instant) {
        make_durable(coordinator, id, now);
        assert!(matches!(coordinator.poll(now), Some(Action::Commit(commit)) if commit == id));
        assert_eq!(coordinator.committed(0, 0, now).unwrap().id, id);
    }

    #[test]
    fn the_pause_counts_from_the_end_of_the_last_checkpoint() {
        let (mut coordinator, start) = started(&[("min_pause", "3s")]);
        assert_eq!(triggered(&mut coordinator, start + 2 * SECOND), None);
        assert_eq!(triggered(&mut coordinator, start + 3 * SECOND), Some(2));
        complete(&mut coordinator, 2, start + 5 * SECOND);
        assert_eq!(coordinator.deadline(), Some(start + 8 * SECOND));
        coordinator.request(Kind::Manual);
        assert_eq!(triggered(&mut coordinator, start + 5 * SECOND), Some(3));
    }

    #[test]
    fn concurrent_checkpoints_commit_in_order() {
        let (mut coordinator, start) = started(&[("max_concurrent", "2")]);
        assert_eq!(triggered(&mut coordinator, start + SECOND), Some(2));
        assert_eq!(triggered(&mut coordinator, start + 2 * SECOND), Some(3));
        make_durable(&mut coordinator, 3, start + 3 * SECOND);
        assert!(coordinator.poll(start + 3 * SECOND).is_none());
        complete(&mut coordinator, 2, start + 3 * SECOND);
        assert!(matches!(coordinator.poll(start + 3 * SECOND), Some(Action::Commit(3))));
    }

    #[test]
    fn a_timeout_names_the_workers_awaited_and_is_tolerated_only_so_often() {
        let (mut coordinator, mut now) = started(&[("timeout", "5s"), ("tolerable_failures", "1")]);
        for (id, tolerated) in [(2, true), (3, false)] {
            now += SECOND;
            assert_eq!(triggered(&mut coordinator, now), Some(id));
            coordinator.acknowledged(id, 0, now);
            now += 5 * SECOND;
            let Some(Action::Fail(failed)) = coordinator.poll(now) else { panic!("no failure") };
            assert_eq!(failed.failure, Failure::AlignmentTimeout { awaited_workers: [1].into() });
            assert_eq!(failed.tolerated, tolerated);
            assert!(coordinator.acknowledged(id, 1, now).is_none());
        }
    }

    #[test]
    fn a_failed_commit_is_never_tolerated() {
        let (mut coordinator, start) = started(&[("tolerable_failures", "100")]);
        triggered(&mut coordinator, start + SECOND);
        assert!(!coordinator.fail(2, Failure::Commit { cause: "unknown".into() }, start).unwrap().tolerated);
    }
}
