//! Runs the real recovery, coordinator and sweeper against a model broker and store, in simulated time.
//!
//! One seed decides every delay, loss, repeat, pause and crash, so a failure replays: `scripts/simulate 1 SEED`.

mod broker;
mod faults;
mod invariants;
mod store;
mod workers;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use object_store::memory::InMemory;
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};

use self::broker::{Broker, Producer};
use self::faults::{Chance, Process};
use self::store::FaultyStore;
use self::workers::{ModelWorkers, PARTITIONS};
use super::recovery::{self, Home};
use super::{Driver, History, JobIdentity, Parts, Store, fetch_state};
use crate::error::{ErrorKind, Result};
use crate::metrics::Metrics;
use crate::settings::{CheckpointSettings, Sources};

const JOB: &str = "job";

/// All that outlives a process.
struct World {
    chance: Chance,
    policy: CheckpointSettings,
    broker: Mutex<Broker>,
    files: InMemory,
    violations: Mutex<Vec<String>>,
    history: Arc<History>,
}

/// One life of a shard, in the order of the real one. It ends when the input does.
async fn shard(process: &Arc<Process>, local: &Store) -> Result<()> {
    let world = &process.world;
    let home = Home::new(&Store::wrapping(Arc::new(FaultyStore(Arc::clone(process)))), JOB);
    let wanted = JobIdentity { id: uuid::Uuid::new_v4(), name: JOB.into(), shards: 1, key_groups: 1 };
    let log = Arc::new(Producer::new(process));
    recovery::peek(&*log, &home, &wanted).await?;
    let claim = recovery::claim(&*log, &home, &wanted).await?;
    let last = claim.retained.last().cloned();
    if let Some(last) = &last {
        recovery::unless_fenced(&*log, fetch_state(last, &home.shard, local).await).await?;
    }
    let (reporter, reports) = mpsc::unbounded_channel();
    let workers = ModelWorkers::restore(last.as_deref(), claim.first_id, process, local, &log, reporter);
    let parts = Parts {
        policy: world.policy.clone(),
        workers: PARTITIONS,
        start: last.map(|last| last.content.clone()).unwrap_or_default(),
        store: home.shard,
        local: local.clone(),
        log,
        tasks: Arc::new(workers.clone()),
        history: Arc::clone(&world.history),
        reports,
        latest: watch::Sender::new(None),
    };
    let mut driver = Driver::new(parts, claim, Vec::new());
    let coordinate = async {
        let mut commands = mpsc::channel(1).1;
        driver.run(&mut commands).await?;
        workers.resume();
        driver.resume();
        driver.run(&mut commands).await
    };
    tokio::select! {
        biased;
        outcome = coordinate => outcome?,
        never = workers.run() => match never {},
    };
    driver.close().await;
    Ok(())
}

/// A machine that runs the job again after each crash or failure. With no group to keep them apart, machines fence each other freely.
async fn machine(world: Arc<World>, most_lives: usize) -> bool {
    let mut local = Store::wrapping(Arc::new(InMemory::new()));
    for _ in 0..most_lives {
        let process = Process::new(&world);
        let outcome = tokio::select! {
            biased;
            () = process.crashed() => None,
            outcome = shard(&process, &local) => Some(outcome),
        };
        match outcome {
            Some(Ok(())) => return true,
            Some(Err(error)) if error.kind() != ErrorKind::Unavailable => {
                world.violations.lock().push(format!("the job gave up: {error}"))
            }
            _ => {}
        }
        if world.chance.one_in(2) {
            local = Store::wrapping(Arc::new(InMemory::new()));
        }
        tokio::time::sleep(world.chance.up_to_ms(1500)).await;
    }
    false
}

/// What went wrong, and the course of the run in brief.
fn simulate(seed: u64, defaults: &CheckpointSettings, history: &Arc<History>) -> (Vec<String>, String) {
    let chance = Chance::new(seed);
    let policy = CheckpointSettings {
        interval: Duration::from_millis(20) + chance.up_to_ms(150),
        timeout: Duration::from_millis(300) + chance.up_to_ms(500),
        max_concurrent: 1 + chance.below(3),
        tolerable_failures: chance.below(4) as u32,
        retained: 1 + chance.below(3),
        incremental: !chance.one_in(5),
        ..defaults.clone()
    };
    let (broker, violations) = Default::default();
    let world =
        Arc::new(World { chance, policy, broker, files: InMemory::new(), violations, history: Arc::clone(history) });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async {
        let rival = async {
            tokio::time::sleep(world.chance.up_to_ms(1000)).await;
            machine(Arc::clone(&world), world.chance.below(3)).await
        };
        tokio::join!(biased; machine(Arc::clone(&world), 6), rival);
        // Once all is calm and every delayed request has landed, one more life must finish the job and tidy up.
        world.chance.calm_down();
        tokio::time::sleep(Duration::from_secs(60)).await;
        let finished = machine(Arc::clone(&world), 1).await;
        invariants::at_the_end(&world, finished);
    });
    let course = world.broker.lock().course();
    (world.violations.lock().clone(), course)
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

fn fixtures() -> (CheckpointSettings, Arc<History>) {
    (Sources::default().load().unwrap().checkpoint, Arc::new(History::new(Arc::new(Metrics::new().unwrap()))))
}

#[test]
fn no_seed_loses_or_repeats_a_record() {
    let (first, count) = (setting("FIRST_SEED", 0), setting("SEEDS", 3000));
    let next = AtomicU64::new(first);
    let work = || {
        let (defaults, history) = fixtures();
        while let seed = next.fetch_add(1, Ordering::Relaxed)
            && seed < first + count
        {
            let (violations, course) = simulate(seed, &defaults, &history);
            if !violations.is_empty() {
                next.store(first + count, Ordering::Relaxed);
                panic!("seed {seed}: {}\n{course}", violations[0]);
            }
        }
    };
    std::thread::scope(|scope| {
        (0..std::thread::available_parallelism().unwrap().get()).for_each(|_| drop(scope.spawn(work)))
    });
    println!("{count} seeds from {first} held every invariant");
}

#[test]
fn a_seed_replays_exactly() {
    let (defaults, history) = fixtures();
    let courses: Vec<_> = (0..50).map(|seed| simulate(seed, &defaults, &history).1).collect();
    assert_eq!(courses, (0..50).map(|seed| simulate(seed, &defaults, &history).1).collect::<Vec<_>>());
    assert_ne!(courses[0], courses[1]);
}
