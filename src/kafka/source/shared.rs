//! What a source's workers have in common: its partitions, and their progress.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::position::Survey;
use super::progress::{self, Pace, Progress};
use super::{Position, SourceTable};
use crate::checkpoint::OperatorState;
use crate::error::{Error, Result};
use crate::kafka::{Admin, Names};
use crate::metrics::Metrics;
use crate::settings::SourceSettings;
use crate::state::StateId;

/// How long the watermark may stand still before the log says what holds it.
const STALL: Duration = Duration::from_secs(10);

pub struct SharedSource {
    pub(super) table: Arc<SourceTable>,
    /// The state of each of the table's topics.
    state_ids: Vec<StateId>,
    pub(super) names: Names,
    admin: Admin,
    /// The watermark as of the restored checkpoint. No window up to it may open again.
    pub(super) restored_watermark: i64,
    pub(super) partitions: Mutex<Partitions>,
    last_discovery: Mutex<Instant>,
    /// The watermark when it was last looked at, and since when it has been so, until that is told.
    standstill: Mutex<(i64, Option<Instant>)>,
}

/// The two lists match, and only grow.
#[derive(Default)]
pub(super) struct Partitions {
    pub starts: Vec<(StateId, Position)>,
    pub progress: Vec<Progress>,
}

impl Partitions {
    fn add(&mut self, state: StateId, position: Position, high: i64) {
        let pace = if position.is_finished() {
            Pace::Finished
        } else if position.next >= high {
            Pace::Live
        } else {
            Pace::Behind
        };
        self.progress.push(Progress { watermark: position.watermark.saturating_sub(1), pace });
        self.starts.push((state, position));
    }
}

fn stored_positions(state: &OperatorState, id: StateId) -> Result<Vec<Position>> {
    let items = state.get(&id).into_iter().flatten();
    items
        .map(|item| serde_json::from_value(item.clone()).map_err(|error| Error::state(error).within("a stored offset")))
        .collect()
}

impl SharedSource {
    /// Blocks while it finds where to read from.
    pub fn open(
        table: Arc<SourceTable>,
        state_ids: Vec<StateId>,
        restored: &OperatorState,
        names: &Names,
        settings: &SourceSettings,
        metrics: &Metrics,
    ) -> Result<Self> {
        let admin = Admin::new(&table.connection, &names.job)?;
        let mut partitions = Partitions::default();
        for (topic, &id) in table.topics.iter().zip(&state_ids) {
            let survey = Survey::take(&admin, &table, topic)?;
            let (positions, skipped) = survey.positions(stored_positions(restored, id)?, settings)?;
            metrics.lost_input.with_label_values(&[&table.name]).inc_by(skipped);
            for position in positions {
                let high = survey.high[&position.partition];
                partitions.add(id, position, high);
            }
        }
        // The lowest, as one worker may have seen another's progress from after the barrier.
        let stored = partitions.starts.iter().filter(|(id, _)| restored.contains_key(id));
        let restored_watermark = stored.map(|(_, position)| position.emitted).min().unwrap_or(i64::MIN);
        let (partitions, last_discovery) = (Mutex::new(partitions), Mutex::new(Instant::now()));
        let standstill = Mutex::new((i64::MIN, Some(Instant::now())));
        Ok(Self {
            table,
            state_ids,
            names: names.clone(),
            admin,
            restored_watermark,
            partitions,
            last_discovery,
            standstill,
        })
    }

    /// Blocks while it checks that the topics are still those being read, and adds their new partitions.
    pub fn watch(&self) -> Result<()> {
        self.warn_of_silence();
        let discover = self.table.end.is_none()
            && self.table.discovery.is_some_and(|every| self.last_discovery.lock().elapsed() >= every);
        for (topic, &id) in self.table.topics.iter().zip(&self.state_ids) {
            let info = self.admin.describe(topic)?;
            let known: Vec<_> = self
                .partitions
                .lock()
                .starts
                .iter()
                .filter(|(state, _)| *state == id)
                .map(|(_, start)| start.topic_id.clone())
                .collect();
            let Some(info) = info.filter(|info| known.first() == Some(&info.id)) else {
                return Err(Error::state(format_args!("the topic `{topic}` was deleted")));
            };
            if discover && info.partitions as usize > known.len() {
                let survey = Survey::take(&self.admin, &self.table, topic)?;
                for partition in known.len() as i32..survey.partitions {
                    tracing::info!("reading the new partition {partition} of `{topic}`");
                    self.partitions.lock().add(id, survey.earliest(partition), survey.high[&partition]);
                }
            }
        }
        if discover {
            *self.last_discovery.lock() = Instant::now();
        }
        Ok(())
    }

    /// A partition that gets no records holds every window open, which looks like a job that does nothing.
    fn warn_of_silence(&self) {
        let (all, mut standstill) = (self.partitions.lock(), self.standstill.lock());
        let watermark = progress::combined(&all.progress);
        if watermark != standstill.0 {
            *standstill = (watermark, Some(Instant::now()));
        }
        let others_are_ahead =
            all.progress.iter().any(|other| other.watermark > watermark.saturating_add(STALL.as_millis() as i64));
        let holders = all
            .starts
            .iter()
            .zip(&all.progress)
            .filter(|(_, progress)| progress.pace == Pace::Live && progress.watermark <= watermark);
        let holders: Vec<_> =
            holders.map(|((_, start), _)| format!("{} of `{}`", start.partition, start.topic)).take(20).collect();
        if others_are_ahead && !holders.is_empty() && standstill.1.take_if(|since| since.elapsed() > STALL).is_some() {
            tracing::warn!(
                "no window of `{}` can close, since no newer record comes in partition {}. If that is usual, set 'scan.watermark.idle-timeout'",
                self.table.name,
                holders.join(", ")
            );
        }
    }

    /// Blocks while it tells the job's consumer group how far a checkpoint has read. Recovery never asks it.
    pub fn publish_offsets(&self, state: &OperatorState) -> Result<()> {
        let positions = self.state_ids.iter().map(|&id| stored_positions(state, id)).collect::<Result<Vec<_>>>()?;
        self.admin.commit(
            positions.iter().flatten().map(|position| (position.topic.as_str(), position.partition, position.next)),
        )
    }
}
