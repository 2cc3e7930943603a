//! How far each partition of a source has come in event time, whichever worker reads it.

use crate::runtime::END_OF_TIME;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// It has a backlog.
    Behind,
    /// It is read as it is written.
    Live,
    /// It has been live and silent for the idle timeout.
    Idle,
    Finished,
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub watermark: i64,
    pub pace: Pace,
}

/// The source's watermark: the lowest of the partitions that are active. Once none is, the highest
/// of all, so that the order in which they fell idle does not matter.
pub fn combined(partitions: &[Progress]) -> i64 {
    if partitions.iter().all(|partition| partition.pace == Pace::Finished) {
        return END_OF_TIME;
    }
    let active = partitions.iter().filter(|partition| matches!(partition.pace, Pace::Behind | Pace::Live));
    let watermarks = partitions.iter().map(|partition| partition.watermark);
    active.map(|partition| partition.watermark).min().or(watermarks.max()).unwrap_or(i64::MIN)
}

/// The lowest watermark among the other partitions that have this pace.
pub fn lowest(partitions: &[Progress], pace: Pace, except: usize) -> i64 {
    let others = partitions.iter().enumerate().filter(|(index, partition)| *index != except && partition.pace == pace);
    others.map(|(_, partition)| partition.watermark).min().unwrap_or(END_OF_TIME)
}
