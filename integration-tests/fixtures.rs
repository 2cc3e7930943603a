//! The scripts and records that many tests use.

use serde_json::json;

use crate::support::job::Job;
use crate::support::topics::{compacted, sorted_texts};

pub const NUMBERS: &str = "CREATE TABLE numbers (k STRING, n INT) WITH ('topic' = 'numbers');";
pub const COPY: &str = "CREATE TABLE copy (n INT) WITH ('topic' = 'copy'); INSERT INTO copy SELECT n FROM numbers;";
pub const UPSERT: &str = "'connector' = 'upsert-kafka', 'key.format' = 'json', 'value.format' = 'json'";

/// A count and a sum for each key of `numbers`.
pub fn sums() -> String {
    format!(
        "CREATE TABLE sums (k STRING PRIMARY KEY NOT ENFORCED, c BIGINT, s BIGINT) WITH ('topic' = 'sums', {UPSERT});
         INSERT INTO sums SELECT k, COUNT(*), SUM(CAST(n AS BIGINT)) FROM numbers GROUP BY k;"
    )
}

/// Adds options to the table that reads or writes this topic.
pub fn with_options(script: &str, topic: &str, options: &str) -> String {
    script.replace(&format!("'topic' = '{topic}'"), &format!("'topic' = '{topic}', {options}"))
}

pub fn bounded(script: &str, topic: &str) -> String {
    with_options(script, topic, "'scan.bounded.mode' = 'latest-offset'")
}

pub fn copy_and_sums() -> String {
    format!("{NUMBERS}\n{COPY}\n{}", sums())
}

/// A job that copies two partitions of numbers, and sums them.
pub fn numbers_job(label: &str) -> Job {
    prepare_numbers(Job::new(label))
}

pub fn prepare_numbers(job: Job) -> Job {
    job.with_topics(&[("numbers", 2), ("copy", 1), ("sums", 1)]).with_script(&copy_and_sums())
}

/// All under the key `a`.
pub fn numbers(range: impl IntoIterator<Item = i64>) -> Vec<String> {
    range.into_iter().map(|n| json!({ "k": "a", "n": n }).to_string()).collect()
}

/// What is in `copy`, in order of value.
pub fn copied(job: &Job) -> Vec<i64> {
    let mut copied: Vec<_> = job.read("copy").iter().map(|record| record.json()["n"].as_i64().unwrap()).collect();
    copied.sort_unstable();
    copied
}

pub fn final_sums(job: &Job) -> Vec<String> {
    sorted_texts(&compacted(job.read("sums")))
}

/// The numbers from 1 to `last` were each copied and added exactly once.
#[track_caller]
pub fn assert_exact(job: &Job, last: i64) {
    assert_eq!(copied(job), (1..=last).collect::<Vec<_>>());
    assert_eq!(final_sums(job), [format!(r#"{{"k":"a","c":{last},"s":{}}}"#, last * (last + 1) / 2)]);
}

/// Counts the records of `events` in one-minute windows, with no delay of the watermark.
pub const MINUTES: &str = "
    CREATE TABLE events (ts TIMESTAMP(3), WATERMARK FOR ts AS ts) WITH ('topic' = 'events');
    CREATE TABLE counts (opened STRING, n BIGINT) WITH ('topic' = 'counts');
    INSERT INTO counts SELECT DATE_FORMAT(window_start, 'HH:mm'), COUNT(*)
    FROM TABLE(TUMBLE(TABLE events, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end;";

pub fn events<const COUNT: usize>(times: [&str; COUNT]) -> [String; COUNT] {
    times.map(|time| json!({ "ts": format!("2024-01-01 {time}") }).to_string())
}

/// What is in `counts`, as `09:00=2`.
pub fn counts(job: &Job) -> Vec<String> {
    let describe = |row: serde_json::Value| format!("{}={}", row["opened"].as_str().unwrap(), row["n"]);
    let mut counts: Vec<_> =
        job.kafka.visible(&job.topic("counts")).iter().map(|record| describe(record.json())).collect();
    counts.sort();
    counts
}

#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
