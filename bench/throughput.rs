//! The same SQL on Semel and on Flink, from a loaded topic to committed results.

use std::collections::HashMap;

use rdkafka::Message;
use xxhash_rust::xxh3::xxh3_64;

use crate::Options;
use crate::bids::Shape;
use crate::measure::{Usage, measure, median};
use crate::support::flink;
use crate::support::job::{BINARY, Job};
use crate::support::topics::Kafka;

/// A run on so few records is all start-up.
const TINY: u64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Semel,
    Flink,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Query {
    Windowed,
    Total,
}

/// Both engines get the sink options that are best for Flink.
pub fn sink_options(prefix: &str, upsert: bool) -> String {
    let upserts = ", 'connector' = 'upsert-kafka', 'key.format' = 'json', 'value.format' = 'json', \
                   'sink.buffer-flush.max-rows' = '100000', 'sink.buffer-flush.interval' = '1s'";
    format!(
        "'sink.delivery-guarantee' = 'exactly-once', 'sink.transactional-id-prefix' = '{prefix}', \
         'properties.transaction.timeout.ms' = '600000', 'properties.compression.type' = 'lz4', \
         'properties.linger.ms' = '20', 'properties.batch.size' = '262144'{}",
        if upsert { upserts } else { "" }
    )
}

impl Query {
    fn script(self, job: &Job, shape: Shape, topic: &str) -> String {
        let (key, sink) = (shape.key_type(), sink_options(&job.name, self == Self::Total));
        let source = format!(
            "CREATE TABLE bids ({}) WITH ('connector' = 'kafka', 'topic' = '{topic}', 'format' = 'json', \
             'properties.bootstrap.servers' = '{}', 'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset');",
            shape.columns(),
            job.kafka.address
        );
        match self {
            Self::Windowed => format!(
                "{source}
                 CREATE TABLE totals (auction {key}, window_end TIMESTAMP(3), bids BIGINT, total BIGINT) WITH ('topic' = 'out', {sink});
                 INSERT INTO totals SELECT auction, window_end, COUNT(*), SUM(price)
                 FROM TABLE(TUMBLE(TABLE bids, DESCRIPTOR(ts), INTERVAL '10' SECOND)) GROUP BY auction, window_start, window_end;"
            ),
            Self::Total => format!(
                "{source}
                 CREATE TABLE totals (auction {key}, bids BIGINT, total BIGINT, PRIMARY KEY (auction) NOT ENFORCED) WITH ('topic' = 'out', {sink});
                 INSERT INTO totals SELECT auction, COUNT(*), SUM(price) FROM bids GROUP BY auction;"
            ),
        }
    }
}

/// The number of results, and a digest of their bytes and, if they have keys, their partitions.
fn digest(kafka: &Kafka, topic: &str) -> (usize, u64) {
    let (mut last_by_key, mut unkeyed) = (HashMap::new(), Vec::new());
    kafka.scan(topic, true, |message| {
        let value = xxh3_64(message.payload().unwrap_or_default());
        match message.key() {
            Some(key) => drop(last_by_key.insert((xxh3_64(key), message.partition()), value)),
            None => unkeyed.push(value),
        }
    });
    let keyed = last_by_key
        .into_iter()
        .map(|((key, partition), value)| xxh3_64(format!("{key} {partition} {value}").as_bytes()));
    keyed.chain(unkeyed).fold((0, 0), |(count, sum), hash| (count + 1, hash.wrapping_add(sum)))
}

fn run(kafka: &Kafka, engine: Engine, query: Query, shape: Shape, records: u64) -> (Usage, (usize, u64)) {
    let job = Job::on(kafka.clone(), "bench").with_topics(&[("out", 4)]).with_setting("checkpoint.interval=1s");
    let script = query.script(&job, shape, &shape.load(kafka, records));
    job.set_script(&script);
    let command = match engine {
        Engine::Semel => job.command(BINARY.as_ref(), "run", &[]),
        Engine::Flink => flink::command(&job.expand(&script), job.folder(), &[]),
    };
    let outcome = (measure(&command, job.folder()), digest(kafka, &job.topic("out")));
    kafka.delete(&job.topic("out"));
    outcome
}

pub fn compare(kafka: &Kafka, options: &Options) {
    println!("\n{} JSON bids. Rates are net of start-up; the median of {} run(s).\n", options.records, options.runs);
    println!(
        "| Job | Engine | Records/s | Start-up s | CPU s | Peak MiB | Results | Times Flink |\n|---|---|--:|--:|--:|--:|--:|--:|"
    );
    for (query, name) in [(Query::Windowed, "windowed"), (Query::Total, "total")] {
        for (text_keys, text_times) in [(false, false), (false, true), (true, false), (true, true)] {
            let shape = Shape { text_keys, text_times };
            let label = format!("{name}-{}", shape.label());
            let mut flink = None;
            for engine in options.engines().filter(|_| options.wants(&label)) {
                let start_up = median((0..options.runs).map(|_| run(kafka, engine, query, shape, TINY).0).collect());
                let (runs, digests): (Vec<_>, Vec<_>) =
                    (0..options.runs).map(|_| run(kafka, engine, query, shape, options.records)).unzip();
                let Usage { seconds, cpu_seconds, peak_mib } = median(runs);
                let rate = options.records as f64 / (seconds - start_up.seconds);
                let (flink_rate, expected) = *flink.get_or_insert((rate, digests[0]));
                assert!(
                    digests.iter().all(|digest| *digest == expected),
                    "{label}: the results differ: {digests:?} and {expected:?}"
                );
                let ratio = if options.semel_only { "".into() } else { format!("{:.1}", rate / flink_rate) };
                println!(
                    "| {label} | {engine:?} | {rate:.0} | {:.2} | {cpu_seconds:.1} | {peak_mib:.0} | {} | {ratio} |",
                    start_up.seconds, expected.0
                );
            }
        }
    }
}
