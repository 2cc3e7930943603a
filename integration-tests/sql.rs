//! Runs the files in `sql/`. Each is a script, followed by comments that hold its input and its rows:
//!
//! ```text
//! -- input TOPIC       a message on each line: `[KEY => ]VALUE`, as text or as `0x` and hex
//! -- expect TOPIC      the same, in any order; a keyed one starts with its partition
//! ```
//!
//! Of an upsert sink, only the last value of each key counts. The expected rows are Flink's own:
//! `scripts/compare-with-flink` records and checks them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use rdkafka::producer::BaseRecord;

use crate::support::job::Job;
use crate::support::process::Process;
use crate::support::topics::{compacted, flush, send};
use crate::support::{flink, in_project};

type Topics = BTreeMap<String, Vec<String>>;

struct Case {
    path: PathBuf,
    script: String,
    inputs: Topics,
    expected: Topics,
}

fn cases() -> Vec<Case> {
    let only = std::env::var("ONLY").unwrap_or_default();
    let paths = std::fs::read_dir(in_project("integration-tests/sql")).unwrap().map(|entry| entry.unwrap().path());
    let cases: Vec<_> =
        paths.filter(|path| path.file_name().unwrap().to_string_lossy().contains(&only)).map(Case::read).collect();
    assert!(!cases.is_empty());
    cases
}

fn to_bytes(text: &str) -> Vec<u8> {
    text.strip_prefix("0x").map_or_else(|| text.into(), |digits| hex::decode(digits).unwrap())
}

fn to_text(bytes: &[u8]) -> String {
    if bytes.starts_with(b"{") { String::from_utf8(bytes.into()).unwrap() } else { format!("0x{}", hex::encode(bytes)) }
}

impl Case {
    fn read(path: PathBuf) -> Self {
        let text = std::fs::read_to_string(&path).unwrap();
        let (script, data) = text.split_at(text.find("-- input ").unwrap());
        let (mut inputs, mut expected) = (Topics::new(), Topics::new());
        let mut section = &mut Vec::new();
        for line in data.lines().filter_map(|line| line.strip_prefix("-- ")) {
            match line.split_once(' ') {
                Some(("input", topic)) => section = inputs.entry(topic.into()).or_default(),
                Some(("expect", topic)) => section = expected.entry(topic.into()).or_default(),
                _ => section.push(line.into()),
            }
        }
        Self { path, script: script.into(), inputs, expected }
    }

    fn job(&self) -> Job {
        let topics = self
            .inputs
            .keys()
            .map(|topic| (topic.as_str(), 2))
            .chain(self.expected.keys().map(|topic| (topic.as_str(), 3)));
        Job::new(&self.path.file_stem().unwrap().to_string_lossy()).with_topics(&topics.collect::<Vec<_>>())
    }

    /// Writes a part of each input, counted in halves, to its two partitions in turn.
    fn write(&self, job: &Job, halves: Range<usize>) {
        let producer = job.kafka.producer(&[]);
        for (topic, lines) in &self.inputs {
            for (index, line) in
                lines.iter().enumerate().take(lines.len() * halves.end / 2).skip(lines.len() * halves.start / 2)
            {
                let (key, value) =
                    line.split_once(" => ").map_or((None, &**line), |(key, value)| (Some(to_bytes(key)), value));
                let (topic, value) = (job.topic(topic), to_bytes(value));
                let record = BaseRecord::to(&topic)
                    .partition(index as i32 % 2)
                    .timestamp(1_700_000_000_000 + index as i64)
                    .payload(&value[..]);
                send(&producer, BaseRecord { key: key.as_deref(), ..record });
            }
        }
        flush(&producer);
    }

    fn bounded_script(&self) -> String {
        let bounds = ", 'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset'";
        let bound = |script: String, topic| {
            script.replace(&format!("'topic' = '{topic}'"), &format!("'topic' = '{topic}'{bounds}"))
        };
        self.inputs.keys().fold(self.script.clone(), bound)
    }

    fn results(&self, job: &Job) -> Topics {
        let rows = |topic: &String| {
            let is_upsert = self.script.contains(&format!("'topic' = '{topic}', 'connector' = 'upsert-kafka'"));
            let records = if is_upsert { compacted(job.read(topic)) } else { job.read(topic) };
            let mut lines: Vec<_> = (records.iter())
                .map(|record| match (&record.key, to_text(record.value.as_ref().unwrap())) {
                    (Some(key), value) => format!("{} {} => {value}", record.partition, to_text(key)),
                    (None, value) => value,
                })
                .collect();
            lines.sort();
            (topic.clone(), lines)
        };
        self.expected.keys().map(rows).collect()
    }

    /// What is wrong with the job's results, line by line.
    fn differences(&self, job: &Job) -> Vec<String> {
        let mut differences = Vec::new();
        for (topic, mut actual) in self.results(job) {
            assert!(!self.expected[&topic].is_empty(), "{}: nothing is expected in {topic}", self.path.display());
            for line in &self.expected[&topic] {
                match actual.iter().position(|found| found == line) {
                    Some(index) => drop(actual.remove(index)),
                    None => differences.push(format!("{} lacks {line}", job.topic(&topic))),
                }
            }
            differences.extend(actual.iter().map(|line| format!("{}  has  {line}", job.topic(&topic))));
        }
        differences
    }
}

/// Runs every case, and reports all that differ.
fn check_all(run: impl Fn(&Case, &Job)) {
    let mut differences = Vec::new();
    for case in cases() {
        let job = case.job();
        run(&case, &job);
        differences.extend(case.differences(&job));
        differences
            .extend(job.kafka.visible(&job.topic("dead-letters")).iter().map(|letter| format!("{:?}", letter.headers)));
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn semel_gives_the_expected_rows() {
    check_all(|case, job| {
        case.write(job, 0..2);
        job.set_script(&case.bounded_script());
        job.run(&["job.parallelism=2"], 0);
    });
}

#[test]
fn semel_gives_them_across_a_restore_at_another_parallelism() {
    check_all(|case, job| {
        case.write(job, 0..1);
        job.set_script(&case.script);
        let mut first = job.start(&["job.parallelism=3"]);
        case.inputs.keys().for_each(|topic| job.await_caught_up(topic));
        first.stop();
        job.delete_state_dir();
        case.write(job, 1..2);
        job.set_script(&case.bounded_script());
        job.run(&["job.parallelism=1"], 0);
    });
}

#[test]
#[ignore = "needs Flink: scripts/compare-with-flink"]
fn flink_gives_the_expected_rows() {
    let run = |case: &Case, job: &Job| {
        case.write(job, 0..2);
        let mut command = flink::command(&job.expand(&case.bounded_script()), job.folder(), &[]);
        Process::spawn(&mut command, &job.folder().join("flink.log")).exits_with(0);
    };
    if std::env::var_os("RECORD").is_none() {
        return check_all(run);
    }
    for case in cases() {
        let job = case.job();
        run(&case, &job);
        let section = |kind: &str, topics: &Topics| -> String {
            let lines =
                |(topic, lines): (&String, &Vec<String>)| format!("-- {kind} {topic}\n-- {}\n\n", lines.join("\n-- "));
            topics.iter().map(lines).collect()
        };
        let text = case.script.clone() + &section("input", &case.inputs) + &section("expect", &case.results(&job));
        std::fs::write(&case.path, text.trim_end().to_owned() + "\n").unwrap();
    }
}
