//! One partition that a worker reads: its position, its pace and its watermark.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use prometheus::IntGauge;

use super::progress::{Pace, Progress};
use super::{EventTime, Position};
use crate::data::{ColumnView, Fault, Rows};
use crate::error::{Error, Result};
use crate::expr::Projection;
use crate::kafka::native::PartitionQueue;
use crate::runtime::{Cause, Context};
use crate::state::StateId;

/// A live partition may fall this far behind without being taken for a backlog.
const LIVE_LAG: i64 = 10_000;
/// After this long with no record, none is expected to share the last one's millisecond.
const SETTLED: Duration = Duration::from_millis(200);

pub(super) struct Partition {
    /// Its place among all partitions of the source.
    pub index: usize,
    pub state: StateId,
    pub position: Position,
    /// Absent once it is finished.
    pub queue: Option<PartitionQueue>,
    pub pace: Pace,
    /// Since when it has been read to its very end. An open transaction upstream is not the end.
    drained_since: Option<Instant>,
    /// The watermark and size of each batch that was read ahead of the slowest backlog.
    ahead: VecDeque<(i64, usize)>,
    ahead_records: usize,
    lag: IntGauge,
}

impl Partition {
    pub fn new(
        index: usize,
        (state, position): (StateId, Position),
        pace: Pace,
        queue: Option<PartitionQueue>,
        lag: IntGauge,
    ) -> Self {
        Self { index, state, position, queue, pace, drained_since: None, ahead: VecDeque::new(), ahead_records: 0, lag }
    }

    /// How many of the records that were read are later than the slowest backlog has come.
    pub fn records_ahead_of(&mut self, slowest: i64) -> usize {
        while let Some((_, records)) = self.ahead.pop_front_if(|(watermark, _)| *watermark <= slowest.saturating_add(1))
        {
            self.ahead_records -= records;
        }
        self.ahead_records
    }

    /// After a batch, which ended where the broker has no more to give if `at_end`.
    pub fn note_batch(&mut self, at_end: bool) {
        let high =
            self.queue.as_ref().and_then(|queue| queue.high_watermark(&self.position.topic, self.position.partition));
        let lag = high.map_or(0, |high| (high - self.position.next).max(0));
        self.lag.set(lag);
        self.drained_since = (at_end && lag == 0).then(Instant::now);
        self.pace = match self.pace {
            _ if self.position.is_finished() => Pace::Finished,
            _ if at_end => Pace::Live,
            Pace::Live | Pace::Idle if lag <= LIVE_LAG => Pace::Live,
            _ => Pace::Behind,
        };
    }

    pub fn progress(&mut self, idle_timeout: Option<Duration>) -> Progress {
        let silence = self.drained_since.map(|since| since.elapsed());
        if self.pace == Pace::Live && silence.zip(idle_timeout).is_some_and(|(silence, timeout)| silence >= timeout) {
            // A transaction may have opened since, which no event tells of.
            let high = self
                .queue
                .as_ref()
                .and_then(|queue| queue.high_watermark(&self.position.topic, self.position.partition));
            if high.is_some_and(|high| high <= self.position.next) {
                self.pace = Pace::Idle;
            }
        }
        // A watermark at a window's last millisecond closes it, though records in order may yet have that time.
        let settled = self.pace == Pace::Finished || silence.is_some_and(|silence| silence >= SETTLED);
        Progress { watermark: self.position.watermark.saturating_sub((!settled).into()), pace: self.pace }
    }

    /// Raises the watermark row by row, and notes in each row's origin the one that it met: this
    /// partition's own, though never above `ceiling` or below `floor`.
    pub fn stamp(
        &mut self,
        mut rows: Rows,
        time: &EventTime,
        floor: i64,
        ceiling: i64,
        cx: &mut Context,
    ) -> Result<Rows> {
        let watermark = Projection { filter: None, columns: vec![time.watermark.clone()] };
        let (mut candidates, mut faults) = watermark.apply(&rows).map_err(Error::data)?;
        let times = ColumnView::of(rows.batch.column(time.column));
        if times.has_nulls() {
            faults.retain(|(row, _)| !times.is_null(*row));
            faults.extend(
                (0..rows.len())
                    .filter(|&row| times.is_null(row))
                    .map(|row| (row, Fault::new("the event time is NULL"))),
            );
        }
        if !faults.is_empty() {
            faults.iter().try_for_each(|(row, fault)| cx.reject(&rows, *row, Cause::Unevaluable, fault.clone()))?;
            rows = rows.without(faults.iter().map(|(row, _)| *row))?;
            candidates = watermark.apply(&rows).map_err(Error::data)?.0;
        }
        let candidates = ColumnView::of(candidates.batch.column(0));
        for (row, origin) in rows.origins.iter_mut().flatten().enumerate() {
            origin.watermark = self.position.watermark.saturating_sub(1).min(ceiling).max(floor);
            if !candidates.is_null(row) {
                self.position.watermark = self.position.watermark.max(candidates.int(row));
            }
        }
        if !rows.is_empty() {
            self.ahead.push_back((self.position.watermark, rows.len()));
            self.ahead_records += rows.len();
        }
        Ok(rows)
    }
}
