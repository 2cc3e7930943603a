//! What a source or an operator implements, and what it may do in return.

use super::RawRecord;
use super::dead_letter::{Cause, Reject};
use crate::checkpoint::OperatorState;
use crate::data::{Fault, Rows};
use crate::error::{Error, Result};
use crate::expr::Projection;
use crate::state::{KeyedState, StateId};

/// The watermark of input that has ended.
pub const END_OF_TIME: i64 = i64::MAX;

#[derive(Clone, Debug)]
pub(super) enum Event {
    Rows(Rows),
    /// No row at or before this time is still to come, in milliseconds.
    Watermark(i64),
    Barrier(u64),
}

/// One worker's instance of a node.
pub enum Task {
    Source(Box<dyn Source>),
    Operator(Box<dyn Operator>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Polled {
    /// Nothing to read. The source wakes its thread when there is.
    Empty,
    /// Waiting for another worker to catch up.
    HeldBack,
    Read,
}

pub trait Source {
    /// Emits at most one batch, and never waits.
    fn poll(&mut self, cx: &mut Context) -> Result<Polled>;

    /// Emits the watermark as it stands.
    fn advance(&mut self, cx: &mut Context);

    /// A message of the last batch, as it was read.
    fn recall(&self, message: u32) -> Option<RawRecord>;

    /// Ends the input where it stands.
    fn drain(&mut self);

    /// Saves the position of the next record.
    fn checkpoint(&mut self, cx: &mut Context) -> Result<()>;
}

pub trait Operator {
    /// `input` is the index of the edge that the rows came by.
    fn process(&mut self, input: usize, rows: Rows, cx: &mut Context) -> Result<()>;

    /// The lowest watermark of all inputs has risen.
    fn advance(&mut self, watermark: i64, cx: &mut Context) -> Result<()> {
        cx.emit_watermark(watermark);
        Ok(())
    }

    /// Does a bounded share of work that was put off, and says whether there was any. Barriers pass in between.
    fn resume(&mut self, _cx: &mut Context) -> Result<bool> {
        Ok(false)
    }

    /// The barrier has arrived on all inputs: emit what is buffered, and write what has changed.
    fn checkpoint(&mut self, _cx: &mut Context) -> Result<()> {
        Ok(())
    }
}

/// What tasks leave for their worker to deal with.
#[derive(Default)]
pub(super) struct Effects {
    pub events: Vec<Event>,
    pub rejects: Vec<Reject>,
    pub operator_state: OperatorState,
    pub wrote_output: bool,
    pub cache_full: bool,
}

pub struct Context<'a> {
    /// The checkpoint that whatever happens now will belong to.
    pub checkpoint: u64,
    pub state: &'a mut KeyedState,
    pub(super) effects: &'a mut Effects,
}

impl Context<'_> {
    pub fn emit(&mut self, rows: Rows) {
        if !rows.is_empty() {
            self.effects.events.push(Event::Rows(rows));
        }
    }

    /// A watermark that does not rise is ignored.
    pub fn emit_watermark(&mut self, watermark: i64) {
        self.effects.events.push(Event::Watermark(watermark));
    }

    /// Sets a row aside as a dead letter. Leaving out an update would make results wrong for ever, so that fails.
    pub fn reject(&mut self, rows: &Rows, row: usize, cause: Cause, reason: Fault) -> Result<()> {
        if rows.changes.is_some() {
            return Err(Error::data(format_args!(
                "an updating result cannot be set aside, so the job stops: {reason}"
            )));
        }
        self.effects.rejects.push(Reject::of_row(rows, row, cause, reason));
        Ok(())
    }

    /// Applies a projection, and sets aside the rows on which it fails.
    pub fn project(&mut self, projection: &Projection, rows: &Rows) -> Result<Rows> {
        let (result, faults) = projection.apply(rows).map_err(Error::data)?;
        faults.into_iter().try_for_each(|(row, fault)| self.reject(rows, row, Cause::Unevaluable, fault))?;
        Ok(result)
    }

    /// For a source: sets aside a message of the batch that it is emitting.
    pub fn reject_message(&mut self, message: u32, cause: Cause, reason: Fault) {
        self.effects.rejects.push(Reject::of_message(message, cause, reason));
    }

    pub fn save(&mut self, state: StateId, item: &impl serde::Serialize) -> Result<()> {
        let item = serde_json::to_value(item).map_err(Error::internal)?;
        self.effects.operator_state.entry(state).or_default().push(item);
        Ok(())
    }

    /// For a sink: the checkpoint has output to commit.
    pub fn note_output(&mut self) {
        self.effects.wrote_output = true;
    }

    /// Changed state was written before its barrier, so the barrier should come soon.
    pub fn note_cache_full(&mut self) {
        self.effects.cache_full = true;
    }
}
