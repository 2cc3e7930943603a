//! All accumulators of an aggregation, as the values of a state cache.
//!
//! A stored value is the byte 1, and then for each call its tag and its accumulator with a length.
//! A tag that is unknown is passed over, and a call without one starts empty.

use std::cell::Cell;
use std::sync::Arc;

use arrow::array::ArrayRef;

use super::Aggregation;
use super::accumulator::{Accumulator, accumulator};
use crate::checkpoint::StateEntry;
use crate::data::Fault;
use crate::state::key::{damaged, read_fixed, read_sized, write_sized};
use crate::state::{Slots, Space, StateId};

const PRESENT: u8 = 1;

/// An aggregation, and where its state is stored.
pub(super) struct Stored {
    pub aggregation: Arc<Aggregation>,
    state: StateId,
    tags: Arc<[u16]>,
}

impl Stored {
    pub fn new(aggregation: Arc<Aggregation>, entry: &StateEntry) -> Self {
        let tags = aggregation.calls.iter().map(|call| entry.tags[&call.name]).collect();
        Self { aggregation, state: entry.id, tags }
    }

    pub fn space(&self, namespace: i64) -> Space {
        Space { state: self.state, namespace }
    }

    pub fn empty(&self) -> Values {
        Values {
            accumulators: self.aggregation.calls.iter().map(accumulator).collect(),
            tags: Arc::clone(&self.tags),
            row_count: self.aggregation.row_count,
            published: Vec::new(),
            scratch: Cell::default(),
        }
    }
}

pub(super) struct Values {
    accumulators: Vec<Box<dyn Accumulator>>,
    tags: Arc<[u16]>,
    row_count: Option<usize>,
    /// Whether the group existed when it was last stored, and so has been emitted.
    pub published: Vec<bool>,
    scratch: Cell<Vec<u8>>,
}

impl Values {
    pub fn merge(&mut self, slots: &[u32], mut partials: &[ArrayRef]) {
        self.accumulators.iter_mut().for_each(|accumulator| accumulator.merge(slots, &mut partials));
    }

    pub fn finish(&self, slots: &[u32]) -> Result<Vec<ArrayRef>, Fault> {
        self.accumulators.iter().map(|accumulator| accumulator.finish(slots)).collect()
    }

    /// Whether the group still has a row.
    pub fn exists(&self, slot: u32) -> bool {
        self.row_count.is_none_or(|call| !self.accumulators[call].is_empty(slot))
    }
}

impl Slots for Values {
    fn resize(&mut self, len: usize) {
        self.accumulators.iter_mut().for_each(|accumulator| accumulator.resize(len));
        self.published.resize(len, false);
    }

    fn encode(&self, slot: u32, out: &mut Vec<u8>) {
        if !self.exists(slot) {
            return;
        }
        out.push(PRESENT);
        let mut part = self.scratch.take();
        for (accumulator, tag) in self.accumulators.iter().zip(&*self.tags) {
            part.clear();
            accumulator.encode(slot, &mut part);
            out.extend_from_slice(&tag.to_be_bytes());
            write_sized(out, &part);
        }
        self.scratch.set(part);
    }

    fn decode(&mut self, slot: u32, stored: &[u8]) -> Result<(), Fault> {
        let mut parts = stored.strip_prefix(&[PRESENT]).ok_or_else(damaged)?;
        while !parts.is_empty() {
            let (tag, part) = (u16::from_be_bytes(read_fixed(&mut parts)?), read_sized(&mut parts)?);
            if let Some(call) = self.tags.iter().position(|known| *known == tag) {
                self.accumulators[call].decode(slot, part)?;
            }
        }
        self.published[slot as usize] = true;
        Ok(())
    }

    fn memory_bytes(&self) -> usize {
        self.published.capacity()
            + self.accumulators.iter().map(|accumulator| accumulator.memory_bytes()).sum::<usize>()
    }
}
