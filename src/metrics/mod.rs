//! Every Prometheus series, declared once. Labels come from the script or the topics, never from records.

use prometheus::core::Collector;
use prometheus::process_collector::ProcessCollector;
use prometheus::{
    Gauge, GaugeVec, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry,
    TextEncoder, exponential_buckets,
};

use crate::error::{Error, Result};

pub struct Metrics {
    registry: Registry,
    pub records_in: IntCounterVec,
    pub bytes_in: IntCounterVec,
    pub tombstones: IntCounterVec,
    pub lost_input: IntCounterVec,
    pub lag: IntGaugeVec,
    pub watermark: GaugeVec,
    pub records_out: IntCounterVec,
    pub bytes_out: IntCounterVec,
    pub dead_letters: IntCounterVec,
    pub checkpoints: IntCounter,
    pub checkpoint_failures: IntCounterVec,
    pub checkpoint_duration: HistogramVec,
    pub checkpoint_bytes: IntGauge,
    pub checkpoint_time: Gauge,
    pub uploaded_bytes: IntCounter,
    pub restarts: IntCounter,
    pub restore_duration: Gauge,
    pub memory_budget: IntGauge,
    pub state: StateMetrics,
}

#[derive(Clone)]
pub struct StateMetrics {
    pub cache_hits: IntCounter,
    pub cache_misses: IntCounter,
}

impl From<prometheus::Error> for Error {
    fn from(error: prometheus::Error) -> Self {
        Self::internal(error)
    }
}

fn register<T: Collector + Clone + 'static>(registry: &Registry, metric: prometheus::Result<T>) -> Result<T> {
    let metric = metric?;
    registry.register(Box::new(metric.clone()))?;
    Ok(metric)
}

impl Metrics {
    pub fn new() -> Result<Self> {
        let registry = Registry::new();
        registry.register(Box::new(ProcessCollector::for_self()))?;
        let named = |name: &str, help: &str| Opts::new(name, help).namespace("semel");
        let counter = |name, help| register(&registry, IntCounter::with_opts(named(name, help)));
        let counters = |name, label, help| register(&registry, IntCounterVec::new(named(name, help), &[label]));
        let size = |name, help| register(&registry, IntGauge::with_opts(named(name, help)));
        let seconds = |name, help| register(&registry, Gauge::with_opts(named(name, help)));
        let lag = named("source_lag_records", "Offsets between the next record to read and the end of the partition.");
        let watermark = named("source_watermark_timestamp_seconds", "The event time up to which windows are complete.");
        let duration =
            HistogramOpts::from(named("checkpoint_duration_seconds", "Time spent in each phase of a checkpoint."))
                .buckets(exponential_buckets(0.001, 3.0, 11)?);
        Ok(Self {
            records_in: counters("source_records_total", "table", "Messages read, again after a restart.")?,
            bytes_in: counters("source_bytes_total", "table", "Bytes of the keys and values read.")?,
            tombstones: counters("source_tombstones_total", "table", "Messages with no value, which are skipped.")?,
            lost_input: counters(
                "source_lost_records_total",
                "table",
                "Offsets skipped because retention had deleted them.",
            )?,
            lag: register(&registry, IntGaugeVec::new(lag, &["table", "topic", "partition"]))?,
            watermark: register(&registry, GaugeVec::new(watermark, &["table"]))?,
            records_out: counters("sink_records_total", "table", "Messages written, committed or not.")?,
            bytes_out: counters("sink_bytes_total", "table", "Bytes of the keys and values written.")?,
            dead_letters: counters("dead_letters_total", "cause", "Records set aside.")?,
            checkpoints: counter("checkpoints_completed_total", "Checkpoints that were committed.")?,
            checkpoint_failures: counters("checkpoints_failed_total", "reason", "Checkpoints that failed.")?,
            checkpoint_duration: register(&registry, HistogramVec::new(duration, &["phase"]))?,
            checkpoint_bytes: size("checkpoint_size_bytes", "All state in the last checkpoint.")?,
            checkpoint_time: seconds(
                "checkpoint_timestamp_seconds",
                "When all that was read was last known to be committed.",
            )?,
            uploaded_bytes: counter(
                "checkpoint_uploaded_bytes_total",
                "Bytes of state written to the checkpoint store.",
            )?,
            restarts: counter("restarts_total", "Times that the shard failed and was started again.")?,
            restore_duration: seconds(
                "restore_duration_seconds",
                "How long the last start took, from fencing to reading.",
            )?,
            memory_budget: size("memory_budget_bytes", "The setting memory.budget.")?,
            state: StateMetrics {
                cache_hits: counter("state_cache_hits_total", "Lookups that did not need the state backend.")?,
                cache_misses: counter("state_cache_misses_total", "Lookups that read the state backend.")?,
            },
            registry,
        })
    }

    /// The text exposition format.
    pub fn render(&self) -> Result<String> {
        Ok(TextEncoder::new().encode_to_string(&self.registry.gather())?)
    }
}
