//! Turns a batch of messages into rows of all the table's columns.

use std::sync::Arc;

use arrow::array::{ArrayRef, NullArray};

use super::{Column, Metadata, Position, SourceTable};
use crate::data::{ColumnBuilder, Fault, Origin, Rows, batch_of};
use crate::error::{Error, Result};
use crate::format::Decoder;
use crate::kafka::native::{Batch, Received};
use crate::runtime::Context;

pub(super) struct RowDecoder {
    table: Arc<SourceTable>,
    /// Absent if no column of the key is read.
    key: Option<Decoder>,
    value: Decoder,
    origins: Vec<Origin>,
}

impl RowDecoder {
    pub fn new(table: &Arc<SourceTable>) -> Self {
        let reads_key = table.columns.iter().any(|column| matches!(column, Some(Column::Key(_))));
        let key = table.key.as_ref().filter(|_| reads_key);
        Self {
            key: key.map(|codec| codec.decoder(|field| table.columns.contains(&Some(Column::Key(field))))),
            value: table.value.decoder(|field| table.columns.contains(&Some(Column::Value(field)))),
            table: Arc::clone(table),
            origins: Vec::new(),
        }
    }

    /// Decodes a message that has a value. If that fails, nothing of it stays.
    #[inline]
    pub fn push(&mut self, index: u32, message: Received, value: &[u8]) -> Result<(), Fault> {
        self.value.decode(value)?;
        if let Some(key) = &mut self.key
            && let Err(fault) = Self::repeat_key(key, message.key(), self.value.len())
        {
            key.truncate(self.origins.len());
            self.value.truncate(self.origins.len());
            return Err(Fault::new(format_args!("the key: {fault}")));
        }
        self.origins.resize(self.value.len(), Origin { message: index, watermark: i64::MIN });
        Ok(())
    }

    /// A value can hold several rows, and each has the message's key.
    fn repeat_key(decoder: &mut Decoder, key: Option<&[u8]>, rows: usize) -> Result<(), Fault> {
        for row in decoder.len()..rows {
            match key {
                Some(key) => decoder.decode(key)?,
                None => decoder.push_nulls(),
            }
            if decoder.len() != row + 1 {
                return Err(Fault::new("it does not hold exactly one row"));
            }
        }
        Ok(())
    }

    /// The rows of all that was pushed, less those whose computed columns fail.
    pub fn finish(&mut self, batch: &Batch, position: &Position, cx: &mut Context) -> Result<Rows> {
        let stored = self.stored_columns(batch, position).map_err(Error::data)?;
        self.table.projections.iter().try_fold(stored, |rows, projection| cx.project(projection, &rows))
    }

    fn stored_columns(&mut self, batch: &Batch, position: &Position) -> Result<Rows, Fault> {
        let origins = std::mem::replace(&mut self.origins, Vec::with_capacity(batch.len()));
        let (keys, values) = (self.key.as_mut().map_or(Ok(Vec::new()), Decoder::finish)?, self.value.finish()?);
        let column = |column: &Option<Column>| match column {
            None => Ok(Arc::new(NullArray::new(origins.len())) as ArrayRef),
            Some(Column::Key(field)) => Ok(Arc::clone(&keys[*field])),
            Some(Column::Value(field)) => Ok(Arc::clone(&values[*field])),
            Some(Column::Metadata(kind)) => {
                metadata(*kind, origins.iter().map(|origin| batch.get(origin.message as usize)), position)
            }
        };
        let columns = self.table.columns.iter().map(column).collect::<Result<_, _>>()?;
        Ok(Rows { batch: batch_of(columns, origins.len())?, changes: None, origins: Some(origins) })
    }
}

fn metadata<'a>(
    kind: Metadata,
    messages: impl Iterator<Item = Received<'a>>,
    position: &Position,
) -> Result<ArrayRef, Fault> {
    let ty = kind.ty();
    let mut out = ColumnBuilder::new(&ty);
    for message in messages {
        match kind {
            Metadata::Topic => out.push_bytes(&position.topic)?,
            Metadata::Partition => out.push_int(position.partition.into()),
            Metadata::Offset => out.push_int(message.offset()),
            Metadata::Timestamp => match ty.checked(message.timestamp_ms()) {
                Ok(ms) => out.push_int(ms),
                Err(_) => out.push_null(),
            },
        }
    }
    out.finish()
}
