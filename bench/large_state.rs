//! State that is far larger than memory: does the budget hold, and do checkpoints follow the change?

use std::time::{Duration, Instant};

use base64::Engine;
use rdkafka::producer::{BaseProducer, BaseRecord};

use crate::support::job::{Instance, Job};
use crate::support::topics::{Kafka, flush, send};
use crate::support::within;

/// Of random text, which LZ4 cannot shorten.
const VALUE_BYTES: usize = 1000;
const MIB: f64 = (1 << 20) as f64;

/// The value is kept whole, as the output depends on it, but only a letter of it is written.
const SCRIPT: &str = "
    CREATE TABLE input (k BIGINT, v STRING) WITH ('topic' = 'in');
    CREATE TABLE latest (k BIGINT, n BIGINT, v STRING, PRIMARY KEY (k) NOT ENFORCED)
    WITH ('topic' = 'out', 'connector' = 'upsert-kafka', 'key.format' = 'json', 'value.format' = 'json');
    INSERT INTO latest SELECT k, COUNT(*), LEFT(MAX(v), 1) FROM input GROUP BY k;";

struct Loaded {
    job: Job,
    producer: BaseProducer,
    partitions: i32,
    random: fastrand::Rng,
    written: usize,
}

impl Loaded {
    fn new(kafka: &Kafka, partitions: i32, keys: u64) -> Self {
        let job = Job::on(kafka.clone(), "state").with_topics(&[("in", partitions), ("out", 1)]).with_script(SCRIPT);
        let producer = kafka.producer(&[("linger.ms", "50"), ("batch.size", "262144")]);
        let mut loaded = Self {
            job: job.with_setting("checkpoint.interval=1s"),
            producer,
            partitions,
            random: fastrand::Rng::with_seed(1),
            written: 0,
        };
        loaded.write(0..keys);
        loaded
    }

    fn write(&mut self, keys: impl Iterator<Item = u64>) {
        let (topic, mut noise) = (self.job.topic("in"), [0; VALUE_BYTES * 3 / 4]);
        for key in keys {
            self.random.fill(&mut noise);
            let record = format!(r#"{{"k":{key},"v":"{}"}}"#, base64::engine::general_purpose::STANDARD.encode(noise));
            send(
                &self.producer,
                BaseRecord::to(&topic).partition(key as i32 % self.partitions).payload(record.as_bytes()),
            );
            self.written += 1;
        }
        flush(&self.producer);
    }

    fn await_committed(&self, instance: &mut Instance) {
        let is_read = || (instance.metric("semel_source_records_total") >= self.written as f64).then_some(());
        within(Duration::from_secs(3600), is_read).unwrap();
        self.job.await_caught_up("in");
        assert_eq!(instance.metric("semel_restarts_total"), 0.0, "{}", instance.log());
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        ["in", "out"].iter().for_each(|topic| self.job.kafka.delete(&self.job.topic(topic)));
    }
}

pub fn memory(kafka: &Kafka) {
    const KEYS: u64 = 2_150_000;
    println!("\nA backlog that makes 2 GiB of state and then updates a tenth of it, on `memory.budget` = 512MiB.\n");
    println!("| Partitions | State MiB | Peak resident MiB | Seconds |\n|--:|--:|--:|--:|");
    for partitions in [4, 64] {
        let mut loaded = Loaded::new(kafka, partitions, KEYS);
        loaded.write((0..KEYS / 10).map(|_| fastrand::u64(..KEYS)));
        let (start, mut instance) = (Instant::now(), loaded.job.start(&["memory.budget=512MiB"]));
        loaded.await_committed(&mut instance);
        let (state, peak) =
            (instance.metric("semel_checkpoint_size_bytes") / MIB, instance.peak_bytes().unwrap() as f64 / MIB);
        println!("| {partitions} | {state:.0} | {peak:.0} | {:.0} |", start.elapsed().as_secs_f64());
    }
}

pub fn incremental(kafka: &Kafka, keys: u64) {
    const SECONDS: u32 = 60;
    let mut loaded = Loaded::new(kafka, 4, keys);
    let mut instance = loaded.job.start(&["memory.budget=2GiB"]);
    loaded.await_committed(&mut instance);
    // Loading leaves compactions and a base under way, which are not what is measured.
    let mut last_busy = (Instant::now(), 0.0);
    while last_busy.0.elapsed() < Duration::from_secs(3) {
        let cpu_seconds = instance.metric("process_cpu_seconds_total");
        if cpu_seconds > last_busy.1 {
            last_busy = (Instant::now(), cpu_seconds);
        }
        std::thread::sleep(Duration::from_millis(200));
    }
    let (uploaded_before, mut commits, start) =
        (instance.metric("semel_checkpoint_uploaded_bytes_total"), Vec::new(), Instant::now());
    for tenth in 1..=SECONDS * 10 {
        loaded.write((0..keys / 10_000).map(|_| fastrand::u64(..keys)));
        commits.push(instance.metric("semel_checkpoint_timestamp_seconds"));
        std::thread::sleep((Duration::from_millis(100) * tenth).saturating_sub(start.elapsed()));
    }
    loaded.await_committed(&mut instance);
    commits.dedup();
    let mut gaps: Vec<_> = commits.windows(2).map(|pair| pair[1] - pair[0]).collect();
    gaps.sort_by(f64::total_cmp);
    let changed = (keys / 1000 * u64::from(SECONDS)) as f64 * VALUE_BYTES as f64 / MIB;
    let uploaded = (instance.metric("semel_checkpoint_uploaded_bytes_total") - uploaded_before) / MIB;
    println!("\n{keys} keys of 1 kB, of which 0.1% change in each of {SECONDS} seconds.\n");
    println!(
        "| State MiB | Changed MiB | Uploaded MiB | Commits | Median gap s | Longest gap s |\n|--:|--:|--:|--:|--:|--:|"
    );
    let state = instance.metric("semel_checkpoint_size_bytes") / MIB;
    println!(
        "| {state:.0} | {changed:.0} | {uploaded:.0} | {} | {:.2} | {:.2} |",
        gaps.len(),
        gaps[gaps.len() / 2],
        gaps[gaps.len() - 1]
    );
}
