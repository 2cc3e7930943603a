//! Numbers distinct keys from 0, so that what belongs to them can live in plain vectors.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

pub struct KeyTable {
    /// A slot, and enough of its hash to grow the table without reading the key.
    index: HashTable<(u32, u32)>,
    bytes: Vec<u8>,
    /// Where each key starts, and where the last one ends.
    offsets: Vec<usize>,
    hasher: RandomState,
}

/// The table takes a bucket from the low bits of a hash and a tag from the high ones.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Default for KeyTable {
    fn default() -> Self {
        Self { index: HashTable::new(), bytes: Vec::new(), offsets: vec![0], hasher: RandomState::default() }
    }
}

impl KeyTable {
    /// The key's slot. A new key gets the next one.
    #[inline]
    pub fn slot(&mut self, key: &[u8]) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        // The hasher has a short path for up to 16 bytes, and most keys are one or two such pieces.
        match key.split_at_checked(16).filter(|_| key.len() <= 32) {
            Some((first, rest)) => [first, rest].into_iter().for_each(|piece| hasher.write(piece)),
            None => hasher.write(key),
        }
        let hash = hasher.finish() as u32;
        let Self { index, bytes, offsets, .. } = self;
        let same = |&(slot, other): &(u32, u32)| {
            other == hash && bytes[offsets[slot as usize]..offsets[slot as usize + 1]] == *key
        };
        match index.entry(widen(hash), same, |&(_, hash)| widen(hash)) {
            Entry::Occupied(found) => found.get().0,
            Entry::Vacant(free) => {
                let slot = offsets.len() as u32 - 1;
                bytes.extend_from_slice(key);
                offsets.push(bytes.len());
                free.insert((slot, hash));
                slot
            }
        }
    }

    #[inline]
    pub fn key(&self, slot: u32) -> &[u8] {
        &self.bytes[self.offsets[slot as usize]..self.offsets[slot as usize + 1]]
    }

    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Forgets the keys, and keeps the memory.
    pub fn clear(&mut self) {
        self.index.clear();
        self.bytes.clear();
        self.offsets.truncate(1);
    }

    pub fn key_bytes(&self) -> usize {
        self.bytes.len()
    }

    pub fn memory_bytes(&self) -> usize {
        self.index.allocation_size() + self.bytes.capacity() + self.offsets.capacity() * size_of::<usize>()
    }
}
