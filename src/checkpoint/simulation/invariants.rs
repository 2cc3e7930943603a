//! What must always hold. It is judged from the broker and the store alone, never from what a process believes.

use std::collections::BTreeSet;

use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};

use super::store::at_once;
use super::workers::{KEYS, NUMBERS, Output, PARTITIONS};
use super::{JOB, World};
use crate::checkpoint::store::manifest_name;
use crate::checkpoint::{LogRecord, Manifest};

fn require(world: &World, holds: bool, violation: impl FnOnce() -> String) {
    if !holds {
        world.violations.lock().push(violation());
    }
}

fn folder() -> Path {
    Path::from_iter([JOB, "shard-0"])
}

fn stored(world: &World) -> BTreeSet<String> {
    let listing = at_once(world.files.list_with_delimiter(Some(&folder()))).unwrap();
    listing.objects.iter().map(|file| file.location.filename().unwrap().into()).collect()
}

/// The files of the checkpoints that the last commit retains.
fn needed(world: &World) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for name in world.broker.lock().state(None).retained.into_iter().map(manifest_name) {
        if let Ok(file) = at_once(world.files.get(&folder().join(&*name))) {
            names.extend(Manifest::decode(&at_once(file.bytes()).unwrap()).unwrap().files.into_values());
        }
        names.insert(name);
    }
    names
}

/// How many of its numbers each partition has committed, if those are right so far.
fn progress(world: &World) -> [u64; PARTITIONS] {
    let mut next = [0; PARTITIONS];
    for &found in &world.broker.lock().output {
        let (partition, number) = (found.partition, next[found.partition]);
        let expected =
            Output { partition, number, sum: (0..=number).filter(|earlier| earlier % KEYS == number % KEYS).sum() };
        require(world, found == expected, || format!("{found:?} was committed where {expected:?} was due"));
        next[partition] += 1;
    }
    next
}

pub fn after_a_commit(world: &World) {
    progress(world);
    let missing = &needed(world) - &stored(world);
    require(world, missing.is_empty(), || format!("a committed checkpoint lacks {missing:?}"));
    let last_id = |(_, _, record): &(_, _, LogRecord)| {
        if let LogRecord::Checkpoint { retained } = record { retained.last().map(|last| last.id) } else { None }
    };
    let ids: Vec<_> = world.broker.lock().log.iter().filter_map(last_id).collect();
    require(world, ids.is_sorted_by(|earlier, later| earlier < later), || {
        format!("checkpoint ids do not rise: {ids:?}")
    });
}

pub fn before_a_delete(world: &World, path: &Path) {
    require(world, !needed(world).contains(path.filename().unwrap()), || {
        format!("{path} was deleted while a retained checkpoint needs it")
    });
}

pub fn at_the_end(world: &World, finished: bool) {
    let progress = progress(world);
    require(world, finished && progress == [NUMBERS; PARTITIONS], || {
        format!("with no more faults, the job got only to {progress:?}")
    });
    // The last life may have uploaded a base that no checkpoint came to use: a file for each partition.
    let unused = &stored(world) - &needed(world);
    require(world, unused.len() <= PARTITIONS, || format!("{unused:?} were never swept"));
}
