//! Benchmarks beside Apache Flink, on a real broker. `docs/performance.md` has the method and the figures.
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a benchmark that cannot go on should stop")]

mod bids;
mod large_state;
mod measure;
mod restart;
#[path = "../integration-tests/support/mod.rs"]
mod support;
mod throughput;

use clap::{Parser, ValueEnum};

use crate::support::broker::Broker;
use crate::support::topics::Kafka;
use crate::throughput::Engine;

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    /// Records a second, beside Flink
    Throughput,
    /// From process start to committed output, beside Flink
    Restart,
    /// Peak memory with 2 GiB of state on a budget of 512 MiB
    Memory,
    /// Uploads and commit times with a key of 1 kB for each of --records. It needs five times that on disk
    Incremental,
}

#[derive(Parser)]
#[command(name = "bench/run")]
struct Options {
    #[arg(default_value = "throughput")]
    suite: Suite,
    /// Run only the throughput jobs whose names contain this, such as `windowed-text`
    #[arg(long)]
    filter: Option<String>,
    #[arg(long, default_value_t = 10_000_000)]
    records: u64,
    /// Runs of each job, of which the median counts
    #[arg(long, default_value_t = 1)]
    runs: usize,
    /// Leave Flink out
    #[arg(long)]
    semel_only: bool,
    /// Use this broker from `scripts/kafka`, which keeps the loaded topics for the next time
    #[arg(long, value_name = "ADDRESS")]
    broker: Option<String>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

impl Options {
    fn wants(&self, name: &str) -> bool {
        self.filter.as_ref().is_none_or(|filter| name.contains(filter))
    }

    fn engines(&self) -> impl Iterator<Item = Engine> {
        [Engine::Flink, Engine::Semel].into_iter().skip(self.semel_only.into())
    }
}

fn main() {
    let options = Options::parse();
    let own_broker = options.broker.is_none().then(Broker::start);
    let kafka = own_broker.as_ref().map_or_else(|| Kafka::at(options.broker.as_ref().unwrap()), Broker::kafka);
    match options.suite {
        Suite::Throughput => throughput::compare(&kafka, &options),
        Suite::Restart => restart::compare(&kafka, &options),
        Suite::Memory => large_state::memory(&kafka),
        Suite::Incremental => large_state::incremental(&kafka, options.records),
    }
}
