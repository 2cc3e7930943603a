//! A job never starts afresh in silence, and never runs on another's commits or checkpoints.

use crate::fixtures::*;
use crate::support::job::Job;

fn job_with_history(label: &str) -> Job {
    let job = numbers_job(label);
    job.write("numbers", 0, numbers(1..=3));
    job.catch_up("numbers", &[]);
    job
}

#[test]
fn another_job_of_the_same_name_is_refused_and_does_not_disturb_the_first() {
    let job = job_with_history("namesake");
    let mut first = job.start(&[]);
    assert_contains(&job.run(&["checkpoint.dir=elsewhere"], 3), &["another job has this name", "semel reset"]);
    assert!(!job.folder().join("elsewhere").exists());
    job.write("numbers", 1, numbers([4]));
    job.await_caught_up("numbers");
    assert_eq!(first.metric("semel_restarts_total"), 0.0);
    first.stop();
    assert_exact(&job, 4);
    assert_contains(&job.run(&["job.key_groups=128"], 3), &["`job.key_groups` = 1024"]);
}

#[test]
fn a_commit_topic_that_was_wiped_or_lost_its_end_stops_the_job() {
    let job = job_with_history("wiped");
    let (topic, old) = (job.topic("commits"), job.read("commits"));
    for n in [4, 5] {
        job.write("numbers", 0, numbers([n]));
        job.catch_up("numbers", &[]);
    }
    job.kafka.delete(&topic);
    assert_contains(&job.run(&[], 3), &["has no record of the job"]);

    // As after a restore of the cluster from an older backup.
    job.kafka.delete(&topic);
    job.kafka.create_with(&topic, 1, &[("cleanup.policy", "compact")]);
    let producer = job.kafka.producer(&[]);
    for record in old {
        let (key, value) = (record.key.unwrap(), record.value.unwrap());
        crate::support::topics::send(
            &producer,
            rdkafka::producer::BaseRecord::to(&topic).key(&key[..]).payload(&value[..]),
        );
    }
    crate::support::topics::flush(&producer);
    assert_contains(&job.run(&[], 3), &["has lost records"]);
    assert_exact(&job, 5);
}

#[test]
fn a_commit_topic_that_could_expire_is_refused() {
    let job = numbers_job("expiring");
    job.kafka.create_with(&job.topic("commits"), 1, &[("cleanup.policy", "compact,delete")]);
    assert_contains(&job.run(&[], 2), &["cleanup.policy=compact,delete"]);
}

#[test]
fn each_kind_of_commit_record_has_its_key_and_its_version() {
    let job = job_with_history("records");
    let records = job.read("commits");
    let keys: std::collections::BTreeSet<_> = records.iter().map(|record| record.key.clone().unwrap()).collect();
    assert_eq!(keys, ["checkpoint", "claim", "identity"].map(Vec::from).into());
    assert!(records.iter().all(|record| record.json()["version"] == 1));
}

#[test]
fn a_transaction_that_could_not_outlast_the_interval_is_refused() {
    let job = numbers_job("timeouts");
    assert_contains(&job.run(&["checkpoint.interval=1h"], 2), &["transaction.max.timeout.ms", "checkpoint.interval"]);
    job.set_script(&with_options(&copy_and_sums(), "copy", "'properties.transaction.timeout.ms' = '5000'"));
    assert_contains(&job.run(&["checkpoint.interval=10s"], 2), &["must be at least 20000"]);
}

#[test]
fn a_missing_topic_is_named_before_anything_is_made() {
    let job = Job::new("missing").with_topics(&[("copy", 1), ("sums", 1)]).with_script(&copy_and_sums());
    assert_contains(&job.run(&[], 2), &["source `numbers`", &job.topic("numbers"), "does not exist"]);
    assert!(job.kafka.leaders(&job.topic("commits")).is_empty());
}
