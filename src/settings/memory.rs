//! How `memory.budget` is shared out.

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use super::Settings;

const MIB: u64 = 1 << 20;
pub const SMALLEST: u64 = 128 * MIB;
/// Code, threads, Kafka clients and batches in flight.
const FIXED: u64 = 64 * MIB;

/// Each share is for the whole process. What they leave is for uploads, compactions and the allocator.
#[derive(Clone, Copy, Debug)]
pub struct MemoryPlan {
    pub budget_bytes: usize,
    pub state_cache_bytes: usize,
    pub block_cache_bytes: usize,
    pub prefetch_bytes: usize,
    pub output_bytes: usize,
    pub exchange_bytes: usize,
}

impl MemoryPlan {
    pub fn of(settings: &Settings) -> Self {
        let budget = settings.memory.budget.map_or_else(available, |budget| budget.0);
        let percent = |share: u64| (budget - FIXED) / 100 * share;
        // Queues that are longer than the work in hand only push it out of the processor's cache.
        let for_each_worker = |bytes: u64| bytes * settings.parallelism() as u64;
        Self {
            budget_bytes: budget as usize,
            // At a barrier, the results of what has changed are copied out of it.
            state_cache_bytes: percent(20) as usize,
            block_cache_bytes: percent(12) as usize,
            prefetch_bytes: percent(10).min(for_each_worker(16 * MIB)) as usize,
            output_bytes: percent(10).min(for_each_worker(32 * MIB)) as usize,
            exchange_bytes: percent(3).min(for_each_worker(8 * MIB)) as usize,
        }
    }
}

fn available() -> u64 {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()));
    let machine = system.total_memory();
    let limit = system.cgroup_limits().map(|limits| limits.total_memory).filter(|&limit| limit < machine);
    limit.map_or(machine / 4, |limit| limit / 4 * 3).max(SMALLEST)
}
