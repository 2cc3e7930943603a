//! The state layer against a plain map, through evictions, bases, and restores on either backend.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::*;
use crate::data::{ColumnBuilder, ColumnView, Fault, Type};
use crate::metrics::Metrics;
use crate::settings::BackendKind;

/// A counter of zero is deleted.
#[derive(Default)]
struct Counters(Vec<u8>);

impl Slots for Counters {
    fn resize(&mut self, len: usize) {
        self.0.resize(len, 0);
    }

    fn encode(&self, slot: u32, out: &mut Vec<u8>) {
        out.extend(Some(self.0[slot as usize]).filter(|count| *count > 0));
    }

    fn decode(&mut self, slot: u32, stored: &[u8]) -> Result<(), Fault> {
        Ok(self.0[slot as usize] = stored[0])
    }

    fn memory_bytes(&self) -> usize {
        self.0.len()
    }
}

type Model = BTreeMap<(i64, Vec<u8>), u8>;

const STATE: StateId = 7;

fn contents(store: &StateStore) -> Model {
    let mut found = Model::new();
    let visit = |space: Space, key: &[u8], value: &[u8]| {
        found.insert((space.namespace, key.into()), value[0]);
        Ok(ControlFlow::Continue(()))
    };
    store.scan(Space::whole(STATE), visit).unwrap();
    found
}

#[test]
fn every_snapshot_restores_on_either_backend_at_any_parallelism() {
    let metrics = Metrics::new().unwrap();
    for seed in 0..6 {
        let (mut random, folder) = (fastrand::Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let dir = Arc::new(StateDir::acquire(folder.path()).unwrap());
        let (mut model, mut snapshot) = (Model::new(), Snapshot::default());
        for _life in 0..5 {
            dir.reset(&snapshot).unwrap();
            let backend = if random.bool() { BackendKind::Rocksdb } else { BackendKind::Heap };
            let store = Arc::new(StateStore::open(backend, Arc::clone(&dir), &snapshot, 1 << 20).unwrap());
            assert_eq!(contents(&store), model, "seed {seed}");
            let groups = KeyGroups { count: 16, workers: random.usize(1..4) };
            for worker in 0..groups.workers {
                let mut state = KeyedState::new(Arc::clone(&store), groups, worker, metrics.state.clone());
                let space = Space { state: STATE, namespace: random.i64(-1..=1) };
                let mut cache =
                    Cache::new(space, Counters::default(), state.namespaces(STATE).unwrap().contains(&space.namespace));
                for _ in 0..3 {
                    // Long keys that share their start, so that sorting must look past it.
                    let keys = std::iter::repeat_with(|| format!("{:>20}", random.u8(..60)).into_bytes()).take(80);
                    let keys: Vec<_> = keys.filter(|key| groups.worker_of(key) == worker).collect();
                    let slots = cache.slots(keys.iter().map(Vec::as_slice), &state).unwrap();
                    cache.mark_dirty(&slots);
                    for (key, slot) in keys.into_iter().zip(slots) {
                        let count = model.entry((space.namespace, key)).or_default();
                        assert_eq!(cache.values.0[slot as usize], *count, "seed {seed}");
                        *count = (*count + 1) % 4;
                        cache.values.0[slot as usize] = *count;
                    }
                    state.write(1, |delta, state| cache.write(delta, state)).unwrap();
                    if random.bool() {
                        cache.evict(Counters::default());
                    }
                }
                if random.u8(..4) == 0 {
                    state.write(1, |delta, state| delta.delete_range(state.range(space))).unwrap();
                    model
                        .retain(|(namespace, key), _| *namespace != space.namespace || groups.worker_of(key) != worker);
                }
                snapshot.deltas.extend(state.take_deltas(1).into_iter().map(|delta| delta.blob));
                if random.u8(..3) == 0 {
                    snapshot = store.write_base().unwrap().snapshot;
                }
            }
            model.retain(|_, count| *count > 0);
            assert_eq!(contents(&store), model, "seed {seed}");
        }
    }
}

#[test]
fn workers_own_each_key_group_exactly_once() {
    for (count, workers) in [(1, 1), (7, 3), (1024, 5), (32768, 1024)] {
        let groups = KeyGroups { count, workers };
        assert!((0..workers).flat_map(|worker| groups.owned_by(worker)).eq(0..count));
        for key in (0..2000u32).map(u32::to_be_bytes) {
            assert!(groups.owned_by(groups.worker_of(&key)).contains(&groups.group_of(&key)));
        }
    }
}

/// Stored state depends on these bytes and groups. They may change only with the format's version.
#[test]
fn keys_and_their_groups_are_fixed() {
    let mut encoded = Vec::new();
    for ty in [Type::TinyInt, Type::BigInt, Type::String, Type::Date] {
        let mut column = ColumnBuilder::new(&ty);
        match ty {
            Type::String => column.push_bytes("é").unwrap(),
            Type::Date => column.push_null(),
            _ => column.push_int(-2),
        }
        key::encode(&mut encoded, ty.layout(), &ColumnView::of(&column.finish().unwrap()), 0);
    }
    assert_eq!(hex::encode(&encoded), "017ffffffffffffffe017ffffffffffffffe0102c3a900");
    // The top ten bits of the XXH3 hash of no bytes, 0x2d06800538d394c2.
    assert_eq!(KeyGroups { count: 1024, workers: 1 }.group_of(b""), 0x2d06 >> 6);
    assert_eq!(hex::encode(Space { state: 1, namespace: -1 }.prefix(3)), "00017fffffffffffffff0003");
}

#[test]
fn two_processes_never_share_a_state_folder() {
    let folder = tempfile::tempdir().unwrap();
    let first = StateDir::acquire(folder.path()).unwrap();
    let own = first.blobs();
    assert_ne!(StateDir::acquire(folder.path()).unwrap().blobs(), own);
    drop(first);
    assert_eq!(StateDir::acquire(folder.path()).unwrap().blobs(), own);
}
