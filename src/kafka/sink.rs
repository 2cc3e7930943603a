//! The `kafka` and `upsert-kafka` sinks: they encode rows, and hand them to the shard's writer.

use std::ops::Range;
use std::sync::Arc;

use prometheus::IntCounter;

use super::writer::{MAX_MESSAGE_BYTES, Outgoing};
use super::{Connection, Writer};
use crate::data::{ColumnView, Fault, Field, Rows};
use crate::error::Result;
use crate::format::{Codec, Encoder};
use crate::metrics::Metrics;
use crate::runtime::{Cause, Context, Operator};

/// The default of Java's producer, and just under the broker's.
const DEFAULT_MAX_RECORD_BYTES: usize = 1 << 20;
/// What a batch of one record adds to its key and value.
const FRAMING_BYTES: usize = 100;
const BATCH_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Partitioner {
    /// By the key's bytes, as Java's producer does.
    Default,
    /// Each worker keeps to one partition.
    Fixed,
}

#[derive(Clone, Debug)]
pub struct SinkTable {
    pub name: String,
    pub topic: String,
    pub connection: Connection,
    pub partitioner: Partitioner,
    pub columns: Vec<Field>,
    /// A format, and the columns that it writes.
    pub key: Option<(Codec, Vec<usize>)>,
    pub value: (Codec, Vec<usize>),
}

pub struct KafkaSink {
    table: Arc<SinkTable>,
    key: Option<Encoder>,
    value: Encoder,
    topic: Arc<str>,
    partition: Option<i32>,
    writer: Arc<Writer>,
    records: IntCounter,
    bytes: IntCounter,
}

/// One batch's columns, as each part of a message needs them.
struct Parts<'a> {
    key: Vec<ColumnView<'a>>,
    value: Vec<ColumnView<'a>>,
    /// The `NOT NULL` columns that have a NULL somewhere.
    suspect: Vec<(&'a Field, ColumnView<'a>)>,
}

impl KafkaSink {
    pub fn new(table: Arc<SinkTable>, worker: usize, partitions: i32, writer: Arc<Writer>, metrics: &Metrics) -> Self {
        Self {
            key: table.key.as_ref().map(|(codec, _)| codec.encoder()),
            value: table.value.0.encoder(),
            topic: table.topic.as_str().into(),
            partition: (table.partitioner == Partitioner::Fixed).then(|| worker as i32 % partitions),
            writer,
            records: metrics.records_out.with_label_values(&[&table.name]),
            bytes: metrics.bytes_out.with_label_values(&[&table.name]),
            table,
        }
    }

    /// A row that retracts is a tombstone.
    fn encode(
        &self,
        parts: &Parts,
        row: usize,
        retracts: bool,
        bytes: &mut Vec<u8>,
    ) -> Result<[Option<Range<u32>>; 2], Fault> {
        if let Some((field, _)) = parts.suspect.iter().find(|(_, column)| column.is_null(row)) {
            return Err(Fault::new(format_args!("the column `{}` is NULL, but declared NOT NULL", field.name)));
        }
        let start = bytes.len();
        let mut append = |encoder: Option<&Encoder>, columns| {
            let from = bytes.len() as u32;
            encoder.map(|encoder| encoder.encode(columns, row, bytes).map(|()| from..bytes.len() as u32)).transpose()
        };
        let record =
            [append(self.key.as_ref(), &parts.key)?, append((!retracts).then_some(&self.value), &parts.value)?];
        let limit = self.table.connection.max_record_bytes.unwrap_or(DEFAULT_MAX_RECORD_BYTES).min(MAX_MESSAGE_BYTES);
        match bytes.len() - start + FRAMING_BYTES {
            size if size > limit => Err(Fault::new(format_args!(
                "the message has {size} bytes, and 'properties.max.request.size' is {limit}"
            ))),
            _ => Ok(record),
        }
    }

    fn flush(&self, outgoing: &mut Outgoing, cx: &mut Context) {
        if !outgoing.records.is_empty() {
            self.records.inc_by(outgoing.records.len() as u64);
            self.bytes.inc_by(outgoing.bytes.len() as u64);
            self.writer.write(cx.checkpoint, std::mem::replace(outgoing, Outgoing::to(&self.topic, self.partition)));
            cx.note_output();
        }
    }
}

impl Operator for KafkaSink {
    fn process(&mut self, _: usize, rows: Rows, cx: &mut Context) -> Result<()> {
        let views =
            |columns: &[usize]| columns.iter().map(|&column| ColumnView::of(rows.batch.column(column))).collect();
        let all = self.table.columns.iter().zip(ColumnView::all(rows.batch.columns()));
        let parts = Parts {
            key: self.table.key.as_ref().map_or_else(Vec::new, |(_, columns)| views(columns)),
            value: views(&self.table.value.1),
            suspect: all.filter(|(field, column)| !field.nullable && column.has_nulls()).collect(),
        };
        let mut outgoing = Outgoing::to(&self.topic, self.partition);
        for row in 0..rows.len() {
            let start = outgoing.bytes.len();
            match self.encode(&parts, row, rows.retracts(row), &mut outgoing.bytes) {
                Ok(record) => {
                    // The old row of an update needs no tombstone if the new one has its key.
                    if outgoing
                        .records
                        .last()
                        .is_some_and(|[key, value]| value.is_none() && outgoing.part(key) == outgoing.part(&record[0]))
                    {
                        outgoing.records.pop();
                    }
                    outgoing.records.push(record);
                }
                Err(fault) => {
                    outgoing.bytes.truncate(start);
                    cx.reject(&rows, row, Cause::Unwritable, fault)?;
                }
            }
            if outgoing.bytes.len() >= BATCH_BYTES && !rows.retracts(row) {
                self.flush(&mut outgoing, cx);
            }
        }
        self.flush(&mut outgoing, cx);
        Ok(())
    }
}
