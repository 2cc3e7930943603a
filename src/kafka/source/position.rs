//! Where each partition stands: resolved once at the first start, and checked against the cluster at every later one.

use rdkafka::Offset;
use serde::{Deserialize, Serialize};

use super::{OffsetSpec, SourceTable};
use crate::error::{Error, Result};
use crate::kafka::Admin;
use crate::kafka::admin::Offsets;
use crate::runtime::END_OF_TIME;
use crate::settings::SourceSettings;

/// A partition's item of operator state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub cluster_id: String,
    pub topic: String,
    pub topic_id: String,
    pub partition: i32,
    /// The offset of the next record to read.
    pub next: i64,
    /// What bounded the input, and the first offset not to read.
    pub end: Option<(OffsetSpec, i64)>,
    /// The highest that the partition's records have given.
    pub watermark: i64,
    /// The source's watermark as this partition's worker last emitted it.
    pub emitted: i64,
}

impl Position {
    pub fn is_finished(&self) -> bool {
        self.end.as_ref().is_some_and(|(_, end)| self.next >= *end)
    }
}

/// One topic as it is now.
pub(super) struct Survey<'a> {
    admin: &'a Admin,
    table: &'a SourceTable,
    topic: &'a str,
    cluster_id: String,
    pub topic_id: String,
    pub partitions: i32,
    low: Offsets,
    pub high: Offsets,
}

impl<'a> Survey<'a> {
    pub fn take(admin: &'a Admin, table: &'a SourceTable, topic: &'a str) -> Result<Self> {
        let (cluster_id, info) = (admin.cluster_id()?, admin.require(topic)?);
        let (low, high) = (
            admin.offsets(topic, info.partitions, Offset::Beginning)?,
            admin.offsets(topic, info.partitions, Offset::End)?,
        );
        if low.len().min(high.len()) < info.partitions as usize {
            return Err(Error::unavailable(format_args!("some partitions of `{topic}` gave no offsets")));
        }
        Ok(Self { admin, table, topic, cluster_id, topic_id: info.id, partitions: info.partitions, low, high })
    }

    /// A partition at its first record.
    pub fn earliest(&self, partition: i32) -> Position {
        Position {
            cluster_id: self.cluster_id.clone(),
            topic: self.topic.into(),
            topic_id: self.topic_id.clone(),
            partition,
            next: self.low[&partition],
            end: None,
            watermark: i64::MIN,
            emitted: i64::MIN,
        }
    }

    /// An offset for every partition.
    fn resolve(&self, spec: &OffsetSpec) -> Result<Offsets> {
        let connection = &self.table.connection;
        let committed = || match &connection.group_id {
            Some(group) => Admin::new(connection, group)?.committed(self.topic, self.partitions),
            None => Ok(Offsets::new()),
        };
        let (found, otherwise) = match spec {
            OffsetSpec::Earliest => return Ok(self.low.clone()),
            OffsetSpec::Latest => return Ok(self.high.clone()),
            OffsetSpec::Timestamp(ms) => {
                (self.admin.offsets(self.topic, self.partitions, Offset::Offset(*ms))?, Some(&self.high))
            }
            OffsetSpec::GroupOffsets => {
                let mut found = committed()?;
                if connection.reset_to_earliest.is_some() {
                    found.retain(|partition, offset| (self.low[partition]..=self.high[partition]).contains(offset));
                }
                (found, connection.reset_to_earliest.map(|earliest| if earliest { &self.low } else { &self.high }))
            }
            // As in Flink, a partition that is not listed goes by the group, or else starts at its beginning.
            OffsetSpec::Specific(given) => {
                if let Some(unknown) = given.keys().find(|partition| **partition >= self.partitions) {
                    return Err(Error::invalid(format_args!(
                        "an offset is given for partition {unknown}, which `{}` does not have",
                        self.topic
                    )));
                }
                let mut found = if given.len() < self.partitions as usize { committed()? } else { Offsets::new() };
                found.extend(given);
                (found, Some(&self.low))
            }
        };
        let offset = |partition| {
            let missing = || {
                Error::invalid(format_args!(
                    "the group `{}` has no offset for partition {partition} of `{}`: set 'properties.auto.offset.reset' \
                 to 'earliest' or 'latest', or choose another mode",
                    connection.group_id.as_deref().unwrap_or_default(),
                    self.topic
                ))
            };
            found
                .get(&partition)
                .or_else(|| otherwise?.get(&partition))
                .map(|offset| (partition, *offset))
                .ok_or_else(missing)
        };
        (0..self.partitions).map(offset).collect()
    }

    /// A position for every partition, and the number of offsets that had to be skipped.
    pub fn positions(&self, stored: Vec<Position>, settings: &SourceSettings) -> Result<(Vec<Position>, u64)> {
        let mut positions: Vec<_> = (0..self.partitions).map(|partition| self.earliest(partition)).collect();
        let emitted = stored.iter().map(|position| position.emitted).min().unwrap_or(i64::MIN);
        let start = match self.mismatch(&stored) {
            None if stored.is_empty() => Some(self.first_offsets()?),
            None => None,
            Some(mismatch) => {
                let time = settings.reposition_at.ok_or_else(|| Error::state(format_args!(
                    "{mismatch}, so the job's offsets mean nothing there. To keep the state and read it from a time, set `source.reposition_at`"
                )))?;
                tracing::warn!("{mismatch}: reading it from `source.reposition_at`");
                Some(self.resolve(&OffsetSpec::Timestamp(time.0))?)
            }
        };
        match start {
            Some(offsets) => positions.iter_mut().for_each(|position| position.next = offsets[&position.partition]),
            // A partition that is new since the checkpoint is read from its beginning, whatever the startup mode.
            None => stored.into_iter().for_each(|position| {
                let partition = position.partition as usize;
                positions[partition] = position;
            }),
        }
        positions.iter_mut().for_each(|position| position.emitted = emitted);
        self.bound(&mut positions)?;
        let mut skipped = 0;
        for position in positions.iter_mut().filter(|position| !position.is_finished()) {
            skipped += self.skip_lost(position, settings)?;
        }
        Ok((positions, skipped))
    }

    fn first_offsets(&self) -> Result<Offsets> {
        let offsets = self.resolve(&self.table.start)?;
        match offsets.iter().find(|(partition, offset)| **offset > self.high[partition]) {
            None => Ok(offsets),
            Some((partition, offset)) => Err(Error::invalid(format_args!(
                "partition {partition} of `{}` is to start at offset {offset}, but ends at {}",
                self.topic, self.high[partition]
            ))),
        }
    }

    fn mismatch(&self, stored: &[Position]) -> Option<String> {
        let topic = self.topic;
        stored.iter().find_map(|position| match self.high.get(&position.partition) {
            _ if position.cluster_id != self.cluster_id => {
                Some(format!("the topic `{topic}` is on another cluster than before"))
            }
            _ if position.topic_id != self.topic_id => Some(format!("the topic `{topic}` was deleted and made anew")),
            Some(high) if *high >= position.next => None,
            high => Some(format!(
                "partition {} of `{topic}` was truncated: it ends at offset {}, and the job had read up to {}",
                position.partition,
                high.unwrap_or(&0),
                position.next
            )),
        })
    }

    /// Ends are resolved again only if the script has changed them.
    fn bound(&self, positions: &mut [Position]) -> Result<()> {
        let wanted = self.table.end.as_ref();
        let is_bound = |position: &Position| position.end.as_ref().map(|(spec, _)| spec) == wanted;
        if positions.iter().all(is_bound) {
            return Ok(());
        }
        let resolved_before = positions.iter().any(is_bound);
        let ends = wanted.filter(|_| !resolved_before).map(|spec| self.resolve(spec)).transpose()?;
        for position in positions.iter_mut().filter(|position| !is_bound(position)) {
            // A partition that came after the end was fixed holds nothing from before it.
            let end = ends.as_ref().map_or(position.next, |ends| ends[&position.partition]);
            position.end = wanted.map(|spec| (spec.clone(), end));
            if position.emitted == END_OF_TIME && self.table.event_time.is_some() && !position.is_finished() {
                return Err(Error::state(format_args!(
                    "`{}` has been read to its end and all its windows have fired, so its end cannot move",
                    self.table.name
                )));
            }
        }
        Ok(())
    }

    fn skip_lost(&self, position: &mut Position, settings: &SourceSettings) -> Result<u64> {
        let (from, low) = (position.next, self.low[&position.partition]);
        if from >= low {
            return Ok(0);
        }
        let loss = format!(
            "offsets {from} to {} of partition {} of `{}` were deleted before they were read",
            low - 1,
            position.partition,
            self.topic
        );
        if !settings.skip_lost_input {
            return Err(Error::state(format_args!(
                "{loss}. To go on without them, set `source.skip_lost_input` to true"
            )));
        }
        tracing::warn!("{loss}: {} skipped", low - from);
        position.next = low;
        Ok((low - from) as u64)
    }
}
