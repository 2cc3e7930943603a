//! A job under steady load, and a checker that knows what its output must be. The checker shares no
//! code with Semel, and reads `read_committed` as any consumer would.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use rdkafka::Message;
use rdkafka::producer::BaseRecord;

use crate::fixtures::{UPSERT, bounded};
use crate::support::job::Job;
use crate::support::topics::{compacted, flush, send};

const PARTITIONS: u64 = 4;
const KEYS: u64 = 503;
/// In event time, each partition has a record every millisecond, and a window is a second.
const WINDOW: u64 = 1000;

/// Every 97th record of a partition is rubbish.
fn is_good(seq: u64) -> bool {
    seq % 97 != 96
}

fn key_of(partition: u64, seq: u64) -> u64 {
    (seq * 31 + partition) % KEYS
}

fn script() -> String {
    format!(
        "CREATE TABLE input (p INT, seq BIGINT, k BIGINT, ts AS TO_TIMESTAMP_LTZ(seq, 3), WATERMARK FOR ts AS ts) WITH ('topic' = 'input');
         CREATE TABLE copy (p INT, seq BIGINT)
         WITH ('topic' = 'copy', 'key.format' = 'json', 'key.fields' = 'p', 'properties.transaction.timeout.ms' = '4000');
         CREATE TABLE sums (k BIGINT PRIMARY KEY NOT ENFORCED, n BIGINT, total BIGINT) WITH ('topic' = 'sums', {UPSERT});
         CREATE TABLE windows (k BIGINT, n BIGINT, first_seq BIGINT) WITH ('topic' = 'windows');
         INSERT INTO copy SELECT p, seq FROM input;
         INSERT INTO sums SELECT k, COUNT(*), SUM(seq) FROM input GROUP BY k;
         INSERT INTO windows SELECT k % 10, COUNT(*), MIN(seq) FROM TUMBLE(TABLE input, DESCRIPTOR(ts), INTERVAL '1' SECOND)
         GROUP BY k % 10, window_start, window_end;"
    )
}

pub struct Workload {
    pub job: Job,
    stopping: Arc<AtomicBool>,
    /// Gives the number of records in each partition.
    load: JoinHandle<u64>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Faults {
    pub lost: u64,
    pub repeated: u64,
    pub reordered: u64,
    pub wrong_aggregates: u64,
}

#[derive(Debug)]
pub struct Verdict {
    pub records: u64,
    pub faults: Faults,
}

impl Verdict {
    #[track_caller]
    pub fn assert_exact(&self) {
        assert!(self.records > 0 && self.faults == Faults::default(), "{self:?}");
    }
}

impl Workload {
    pub fn start(job: Job) -> Self {
        let job = job
            .with_topics(&[("input", PARTITIONS as i32), ("copy", 2), ("sums", 2), ("windows", 1)])
            .with_script(&script());
        let (producer, topic, stopping) = (
            job.kafka.producer(&[("message.timeout.ms", "900000"), ("linger.ms", "5")]),
            job.topic("input"),
            Arc::new(AtomicBool::new(false)),
        );
        let stop = Arc::clone(&stopping);
        let load = std::thread::spawn(move || {
            let mut seq = 0;
            while !stop.load(Ordering::Relaxed) {
                for (seq, p) in (seq..seq + 20).flat_map(|seq| (0..PARTITIONS).map(move |p| (seq, p))) {
                    let value = format!(
                        r#"{{"p":{p},"seq":{seq},"k":{}{}"#,
                        key_of(p, seq),
                        if is_good(seq) { "}" } else { "" }
                    );
                    send(&producer, BaseRecord::to(&topic).partition(p as i32).payload(value.as_bytes()));
                }
                seq += 20;
                std::thread::sleep(Duration::from_millis(100));
            }
            flush(&producer);
            seq
        });
        Self { job, stopping, load }
    }

    /// Ends the load, runs the job to the end of its input, and checks all its output.
    pub fn finish(self) -> Verdict {
        self.stopping.store(true, Ordering::Relaxed);
        let (job, each) = (self.job, self.load.join().unwrap());
        assert_eq!(
            job.kafka.ends(&job.topic("input")),
            [each as i64; PARTITIONS as usize],
            "the load itself went wrong"
        );
        job.set_script(&bounded(&script(), "input"));
        job.run(&[], 0);
        let mut faults = Faults::default();
        check_copies(&job, each, &mut faults);
        check_aggregates(&job, each, &mut faults);
        Verdict { records: each * PARTITIONS, faults }
    }
}

fn numbers<const COUNT: usize>(value: &[u8], names: [&str; COUNT]) -> [u64; COUNT] {
    let row: serde_json::Value = serde_json::from_slice(value).unwrap();
    names.map(|name| row[name].as_u64().unwrap())
}

/// Each record is in `copy`, or else a dead letter, once and in order.
fn check_copies(job: &Job, each: u64, faults: &mut Faults) {
    let mut seen = vec![vec![0u64; each as usize]; PARTITIONS as usize];
    for topic in ["copy", "dead-letters"] {
        let mut last = [None; PARTITIONS as usize];
        job.kafka.scan(&job.topic(topic), true, |message| {
            let whole = [message.payload().unwrap(), if topic == "copy" { b"" } else { b"}" }].concat();
            let [p, seq] = numbers(&whole, ["p", "seq"]).map(|number| number as usize);
            seen[p][seq] += 1;
            faults.reordered += u64::from(last[p].replace(seq) > Some(seq) && seen[p][seq] == 1);
        });
    }
    for &times in seen.iter().flatten() {
        faults.lost += u64::from(times == 0);
        faults.repeated += times.saturating_sub(1);
    }
}

fn check_aggregates(job: &Job, each: u64, faults: &mut Faults) {
    let (mut sums, mut windows) = (BTreeMap::new(), BTreeMap::new());
    for (seq, k) in
        (0..each).filter(|&seq| is_good(seq)).flat_map(|seq| (0..PARTITIONS).map(move |p| (seq, key_of(p, seq))))
    {
        let [_, n, total] = sums.entry(k).or_insert([k, 0, 0]);
        (*n, *total) = (*n + 1, *total + seq);
        windows.entry((seq / WINDOW, k % 10)).or_insert([k % 10, 0, seq])[1] += 1;
    }
    let updates = job.read("sums");
    let mut counts = BTreeMap::new();
    for [k, n] in updates.iter().map(|update| numbers(update.value.as_ref().unwrap(), ["k", "n"])) {
        // A count that does not rise was committed twice, or out of order.
        faults.wrong_aggregates += u64::from(counts.insert(k, n) >= Some(n));
    }
    let results = [
        (compacted(updates), "total", Vec::from_iter(sums.into_values())),
        (job.read("windows"), "first_seq", Vec::from_iter(windows.into_values())),
    ];
    for (records, third, expected) in results {
        let mut balance = BTreeMap::<_, i64>::new();
        expected.into_iter().for_each(|row| *balance.entry(row).or_default() += 1);
        records.iter().for_each(|record| {
            *balance.entry(numbers(record.value.as_ref().unwrap(), ["k", "n", third])).or_default() -= 1
        });
        faults.wrong_aggregates += balance.values().map(|difference| difference.unsigned_abs()).sum::<u64>();
    }
}
