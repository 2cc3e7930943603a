//! What can befall a process, and each request that it makes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until};

use super::World;

pub struct Chance {
    random: Mutex<fastrand::Rng>,
    /// Scales the odds of every fault, so that some runs are stormy and others get far.
    rarity: usize,
    calm: AtomicBool,
}

impl Chance {
    pub fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        Self { rarity: 1 << random.u32(..4), random: Mutex::new(random), calm: AtomicBool::new(false) }
    }

    pub fn below(&self, limit: usize) -> usize {
        self.random.lock().usize(..limit)
    }

    pub fn one_in(&self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn up_to_ms(&self, limit: usize) -> Duration {
        Duration::from_millis(self.below(limit + 1) as u64)
    }

    pub fn strikes(&self, odds: usize) -> bool {
        !self.calm.load(Ordering::Relaxed) && self.one_in(odds * self.rarity)
    }

    pub fn calm_down(&self) {
        self.calm.store(true, Ordering::Relaxed);
    }
}

pub struct Process {
    pub world: Arc<World>,
    crash: Notify,
    paused_until: Mutex<Instant>,
}

/// The request's effect is unknown.
pub struct NoReply;

impl Process {
    pub fn new(world: &Arc<World>) -> Arc<Self> {
        Arc::new(Self { world: Arc::clone(world), crash: Notify::new(), paused_until: Mutex::new(Instant::now()) })
    }

    pub async fn crashed(&self) {
        self.crash.notified().await;
    }

    /// Time passes, and the whole process may crash or be paused for longer than any timeout.
    pub async fn step(&self) {
        let chance = &self.world.chance;
        if chance.strikes(80) {
            self.crash.notify_one();
            std::future::pending::<()>().await;
        }
        if chance.strikes(100) {
            *self.paused_until.lock() = Instant::now() + chance.up_to_ms(4000);
        }
        sleep(chance.up_to_ms(if chance.strikes(15) { 600 } else { 4 })).await;
        let paused_until = *self.paused_until.lock();
        sleep_until(paused_until).await;
    }

    /// A request can be lost, lose its reply, or take effect late or twice, even after its sender has died.
    pub async fn request<T>(&self, effect: impl Fn() -> T + Send + 'static) -> Result<T, NoReply> {
        let chance = &self.world.chance;
        self.step().await;
        let (is_lost, reply_is_lost) = (chance.strikes(40), chance.strikes(40));
        let outcome = (!is_lost).then(&effect);
        if if is_lost { chance.one_in(2) } else { chance.strikes(30) } {
            let delay = chance.up_to_ms(3000);
            tokio::spawn(async move {
                sleep(delay).await;
                effect();
            });
        }
        self.step().await;
        outcome.filter(|_| !reply_is_lost).ok_or(NoReply)
    }
}
