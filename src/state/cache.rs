//! The write-back cache of one [`Space`]: records touch this, and the store sees only barriers.

use super::{DeltaWriter, KeyTable, KeyedState, Space};
use crate::data::Fault;
use crate::error::{Error, Result};

/// The values of a cache, in whatever form is fastest to update. A value is known by its slot.
pub trait Slots {
    /// Adds empty values until there are `len`.
    fn resize(&mut self, len: usize);
    /// Appends the value's stored form. Appending nothing deletes the key.
    fn encode(&self, slot: u32, out: &mut Vec<u8>);
    /// Fills an empty slot from its stored form.
    fn decode(&mut self, slot: u32, stored: &[u8]) -> Result<(), Fault>;
    fn memory_bytes(&self) -> usize;
}

pub struct Cache<V> {
    space: Space,
    pub keys: KeyTable,
    pub values: V,
    /// The slots changed since the last write, in the order of their first change.
    dirty: Vec<u32>,
    is_dirty: Vec<bool>,
    /// The store has no key that is not here, so a miss needs no read.
    complete: bool,
    /// The store may have keys of this space.
    stored: bool,
}

impl<V: Slots> Cache<V> {
    pub fn new(space: Space, values: V, stored: bool) -> Self {
        let keys = KeyTable::default();
        Self { space, keys, values, dirty: Vec::new(), is_dirty: Vec::new(), complete: !stored, stored }
    }

    /// The slot of each key. Those that were not cached are read from the store, all at once.
    pub fn slots<'a>(&mut self, keys: impl Iterator<Item = &'a [u8]>, state: &KeyedState) -> Result<Vec<u32>> {
        let known = self.keys.len() as u32;
        let slots: Vec<_> = keys.map(|key| self.keys.slot(key)).collect();
        self.values.resize(self.keys.len());
        self.is_dirty.resize(self.keys.len(), false);
        let missed =
            if self.complete { Vec::new() } else { self.in_stored_order(known..self.keys.len() as u32, state) };
        state.count_lookups(slots.len(), missed.len());
        if !missed.is_empty() {
            let stored_key = |&(_, slot): &(u128, u32)| state.stored_key(self.space, self.keys.key(slot));
            let stored_keys: Vec<_> = missed.iter().map(stored_key).collect();
            state.get_sorted(&stored_keys, |index, value| {
                self.values.decode(missed[index].1, value).map_err(Error::state)
            })?;
        }
        Ok(slots)
    }

    /// Adds an entry that a scan of the store found.
    pub fn load(&mut self, key: &[u8], stored: &[u8]) -> Result<()> {
        let slot = self.keys.slot(key);
        self.values.resize(self.keys.len());
        self.is_dirty.resize(self.keys.len(), false);
        self.values.decode(slot, stored).map_err(Error::state)
    }

    /// Notes that these slots are about to change.
    pub fn mark_dirty(&mut self, slots: &[u32]) {
        for &slot in slots {
            if !std::mem::replace(&mut self.is_dirty[slot as usize], true) {
                self.dirty.push(slot);
            }
        }
    }

    pub fn dirty(&self) -> &[u32] {
        &self.dirty
    }

    pub fn is_complete(&self) -> bool {
        self.complete
    }

    pub fn is_stored(&self) -> bool {
        self.stored
    }

    /// Writes the dirty entries, in order.
    pub fn write(&mut self, delta: &mut DeltaWriter, state: &KeyedState) -> Result<()> {
        let (mut key, mut value) = (Vec::new(), Vec::new());
        for (rank, slot) in self.in_stored_order(self.dirty.iter().copied(), state) {
            key.clear();
            key.extend_from_slice(&self.space.prefix((rank >> 112) as u16));
            key.extend_from_slice(self.keys.key(slot));
            value.clear();
            self.values.encode(slot, &mut value);
            if value.is_empty() { delta.delete(&key) } else { delta.put(&key, &value) }?;
            self.is_dirty[slot as usize] = false;
            self.stored = true;
        }
        self.dirty.clear();
        Ok(())
    }

    /// Frees the memory. Nothing may be dirty.
    pub fn evict(&mut self, empty: V) {
        debug_assert!(self.dirty.is_empty());
        *self = Self::new(self.space, empty, self.stored);
    }

    pub fn memory_bytes(&self) -> usize {
        // A dirty slot also costs its place in the sort, when it is written.
        let dirty = self.dirty.capacity() * size_of::<u32>() + self.dirty.len() * size_of::<(u128, u32)>();
        self.keys.memory_bytes() + self.values.memory_bytes() + self.is_dirty.capacity() + dirty
    }

    /// Each slot with its rank: the key group and the first bytes of the key, which settle most comparisons.
    fn in_stored_order(&self, slots: impl Iterator<Item = u32>, state: &KeyedState) -> Vec<(u128, u32)> {
        let ranked = |slot| {
            let key = self.keys.key(slot);
            let mut rank = [0; 16];
            let start = &key[..key.len().min(14)];
            rank[..2].copy_from_slice(&state.groups().group_of(key).to_be_bytes());
            rank[2..2 + start.len()].copy_from_slice(start);
            (u128::from_be_bytes(rank), slot)
        };
        let mut ranks: Vec<_> = slots.map(ranked).collect();
        ranks.sort_unstable_by(|left, right| {
            left.0.cmp(&right.0).then_with(|| self.keys.key(left.1).cmp(self.keys.key(right.1)))
        });
        ranks
    }
}
