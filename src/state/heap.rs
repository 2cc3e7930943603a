//! The heap backend: all state in memory. It reads and writes the same files as RocksDB.

use std::collections::BTreeMap;
use std::ops::{Bound, ControlFlow, Range};
use std::path::Path;

use parking_lot::RwLock;

use super::backend::{Backend, FinishSnapshot, Found, Visit};
use super::delta::{self, Edit};
use super::rocks::Rocks;
use super::{Snapshot, StateDir};
use crate::error::{Context, Result};

type Entries = BTreeMap<Box<[u8]>, Box<[u8]>>;

pub struct Heap(RwLock<Entries>);

impl Heap {
    pub fn open(dir: &StateDir, snapshot: &Snapshot) -> Result<Self> {
        let mut entries = Vec::new();
        if snapshot.blobs().next().is_some() {
            Rocks::open(dir, snapshot, 8 << 20)?.scan(Vec::new()..vec![u8::MAX; 16], &mut |key, value| {
                entries.push((key.into(), value.into()));
                Ok(ControlFlow::Continue(()))
            })?;
        }
        Ok(Self(RwLock::new(entries.into_iter().collect())))
    }
}

impl Backend for Heap {
    fn get_sorted(&self, keys: &[Vec<u8>], found: Found) -> Result<()> {
        let entries = self.0.read();
        keys.iter()
            .enumerate()
            .try_for_each(|(index, key)| entries.get(&key[..]).map_or(Ok(()), |value| found(index, value)))
    }

    fn scan(&self, range: Range<Vec<u8>>, visit: Visit) -> Result<()> {
        let bounds = (Bound::Included(&range.start[..]), Bound::Excluded(&range.end[..]));
        for (key, value) in self.0.read().range::<[u8], _>(bounds) {
            if visit(key, value)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn wants_edits(&self) -> bool {
        true
    }

    fn apply(&self, file: &Path, mut edits: Vec<Edit>) -> Result<()> {
        // As in the file, a range delete covers only older keys.
        edits.sort_by_key(|edit| !matches!(edit, Edit::DeleteRange(_)));
        let mut entries = self.0.write();
        for edit in edits {
            match edit {
                Edit::Put(key, value) => drop(entries.insert(key, value)),
                Edit::Delete(key) => drop(entries.remove(&key)),
                Edit::DeleteRange(range) => {
                    entries.extract_if(Box::from(range.start)..Box::from(range.end), |_, _| true).for_each(drop);
                }
            }
        }
        std::fs::remove_file(file).or_unavailable("removing a file from `state.dir`")
    }

    /// A base is one delta, applied to nothing.
    fn snapshot<'a>(&'a self, dir: &'a StateDir) -> Result<FinishSnapshot<'a>> {
        let entries = self.0.read();
        let mut snapshot = Snapshot::default();
        if let Some(all) =
            delta::write(dir, false, |file| entries.iter().try_for_each(|(key, value)| file.put(key, value)))?
        {
            std::fs::remove_file(all.spare).or_unavailable("removing a file from `state.dir`")?;
            snapshot.deltas.push(all.blob);
        }
        Ok(Box::new(|| Ok(snapshot)))
    }
}
