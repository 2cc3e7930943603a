//! Where a source starts and ends, and what happens when its offsets no longer fit its topic.

use rdkafka::producer::{BaseRecord, Producer};

use crate::fixtures::*;
use crate::support::PATIENCE;
use crate::support::broker::Broker;
use crate::support::job::Job;
use crate::support::topics::{flush, send};

/// Partition 0 holds 0 to 4 and partition 1 holds 10 to 14. A number's last digit is its offset and its timestamp.
fn timed_job() -> Job {
    let job = numbers_job("modes");
    let (producer, topic) = (job.kafka.producer(&[]), job.topic("numbers"));
    for n in (0..5).chain(10..15) {
        let value = numbers([n]).remove(0);
        send(
            &producer,
            BaseRecord::to(&topic).partition(n as i32 / 10).timestamp(1000 + n % 10).payload(value.as_bytes()),
        );
    }
    flush(&producer);
    job
}

#[test]
fn every_startup_and_bounded_mode_reads_its_range() {
    let to_the_end = "'scan.bounded.mode' = 'latest-offset'";
    let cases: [(String, &[i64]); 9] = [
        (to_the_end.into(), &[0, 1, 2, 3, 4, 10, 11, 12, 13, 14]),
        (format!("'scan.startup.mode' = 'latest-offset', {to_the_end}"), &[]),
        (format!("'scan.startup.mode' = 'timestamp', 'scan.startup.timestamp-millis' = '1003', {to_the_end}"), &[3, 4, 13, 14]),
        (format!("'scan.startup.mode' = 'timestamp', 'scan.startup.timestamp-millis' = '9999', {to_the_end}"), &[]),
        (
            format!("'scan.startup.mode' = 'specific-offsets', 'scan.startup.specific-offsets' = 'partition:1,offset:4', {to_the_end}"),
            &[0, 1, 2, 3, 4, 14],
        ),
        (format!("'properties.group.id' = 'GROUP', {to_the_end}"), &[2, 3, 4, 14]),
        ("'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'group-offsets', 'properties.group.id' = 'GROUP'".into(), &[0, 1, 10, 11, 12, 13]),
        ("'scan.bounded.mode' = 'timestamp', 'scan.bounded.timestamp-millis' = '1002'".into(), &[0, 1, 10, 11]),
        ("'scan.bounded.mode' = 'specific-offsets', 'scan.bounded.specific-offsets' = 'partition:0,offset:1;partition:1,offset:0'".into(), &[0]),
    ];
    for (options, expected) in cases {
        let job = timed_job();
        job.kafka.commit(&job.topic("group"), &job.topic("numbers"), &[(0, 2), (1, 4)]);
        job.set_script(&with_options(&copy_and_sums(), "numbers", &options.replace("GROUP", &job.topic("group"))));
        job.run(&[], 0);
        assert_eq!(copied(&job), expected, "{options}");
        assert_eq!(
            job.kafka.committed(&job.topic("group"), &job.topic("numbers"), 2),
            [Some(2), Some(4)],
            "the group is only read"
        );
    }
}

#[test]
fn a_group_without_offsets_is_an_error_unless_a_reset_is_given() {
    let job = timed_job();
    job.kafka.commit(&job.topic("group"), &job.topic("numbers"), &[(0, 3)]);
    let script = bounded(
        &with_options(&copy_and_sums(), "numbers", &format!("'properties.group.id' = '{}'", job.topic("group"))),
        "numbers",
    );
    job.set_script(&script);
    assert_contains(&job.run(&[], 2), &["has no offset for partition 1", "auto.offset.reset"]);
    job.set_script(&with_options(&script, "numbers", "'properties.auto.offset.reset' = 'latest'"));
    job.run(&[], 0);
    assert_eq!(copied(&job), [3, 4]);
}

#[test]
fn latest_becomes_offsets_once_and_new_partitions_are_read_whole() {
    let job = numbers_job("latest").with_setting("checkpoint.interval=5min");
    job.write("numbers", 1, numbers([100]));
    job.set_script(&with_options(&copy_and_sums(), "numbers", "'scan.startup.mode' = 'latest-offset'"));
    job.start(&[]).kill();
    job.write("numbers", 0, numbers([1]));
    job.write("numbers", 1, numbers([2, 3]));
    job.kafka.grow(&job.topic("numbers"), 3);
    job.write("numbers", 2, numbers([4]));
    let mut instance = job.start(&["checkpoint.interval=100ms"]);
    job.kafka.grow(&job.topic("numbers"), 4);
    job.write("numbers", 3, numbers(5..=8));
    job.await_caught_up("numbers");
    instance.stop();
    assert_exact(&job, 8);
}

#[test]
fn a_bounded_end_is_fixed_at_the_first_start_and_a_finished_job_stays_finished() {
    let job = numbers_job("bounded");
    job.set_script(&bounded(&copy_and_sums(), "numbers"));
    // An open transaction keeps the job from reaching its end, and an aborted one must not be read.
    let (producer, topic) = (job.kafka.producer(&[("transactional.id", &job.topic("upstream"))]), job.topic("numbers"));
    producer.init_transactions(PATIENCE).unwrap();
    for (values, keep_open) in [(numbers([99]), false), (numbers(1..=3), true)] {
        producer.begin_transaction().unwrap();
        values.iter().for_each(|value| send(&producer, BaseRecord::to(&topic).partition(0).payload(value.as_bytes())));
        flush(&producer);
        if !keep_open {
            producer.abort_transaction(PATIENCE).unwrap();
        }
    }
    job.write("numbers", 0, numbers([4]));
    job.start(&[]).kill();
    producer.commit_transaction(PATIENCE).unwrap();
    job.write("numbers", 0, numbers([50]));
    job.write("numbers", 1, numbers([60]));
    assert_contains(&job.run(&[], 0), &["has finished"]);
    assert_contains(&job.run(&[], 0), &["already finished"]);
    assert_exact(&job, 4);
}

#[test]
fn input_that_retention_deleted_is_named_and_skipped_only_on_request() {
    let job = numbers_job("retention");
    job.write("numbers", 0, numbers(0..20));
    job.catch_up("numbers", &[]);
    job.write("numbers", 0, numbers(20..100));
    job.kafka.delete_before(&job.topic("numbers"), 0, 60);
    assert_contains(
        &job.run(&[], 3),
        &["offsets 20 to 59 of partition 0", &job.topic("numbers"), "source.skip_lost_input"],
    );
    let mut instance = job.start(&["source.skip_lost_input=true"]);
    job.await_caught_up("numbers");
    assert_eq!(instance.metric("semel_source_lost_records_total"), 40.0);
    instance.stop();
    assert_eq!(copied(&job), (0..20).chain(60..100).collect::<Vec<_>>());
}

#[test]
fn a_topic_made_anew_stops_the_job_until_it_is_repositioned() {
    let job = numbers_job("anew");
    job.write("numbers", 0, numbers(1..=2));
    let mut instance = job.start(&[]);
    job.await_caught_up("numbers");
    job.kafka.delete(&job.topic("numbers"));
    assert_contains(&instance.exits_with(2), &["does not exist"]);
    job.kafka.create(&job.topic("numbers"), 2);
    job.write("numbers", 0, numbers(3..=7));
    assert_contains(&job.run(&[], 3), &["was deleted and made anew", "source.reposition_at"]);
    // The setting stays, as it would in a deployment, and must rewind only once.
    for _ in 0..2 {
        job.catch_up("numbers", &["source.reposition_at=2001-01-01 00:00:00"]);
    }
    assert_exact(&job, 7);
}

#[test]
fn a_source_may_be_on_another_cluster_but_cannot_move_or_shrink_and_sinks_cannot_span_two() {
    let (job, mut elsewhere) = (numbers_job("clusters"), Broker::start());
    let address = elsewhere.kafka().address;
    let there = |topic| with_options(&copy_and_sums(), topic, &format!("'properties.bootstrap.servers' = '{address}'"));
    for topic in ["numbers", "sums"] {
        elsewhere.kafka().create(&job.topic(topic), 2);
    }
    job.set_script(&there("sums"));
    assert_contains(&job.run(&[], 2), &["sink `sums`", "another Kafka cluster"]);

    elsewhere.kafka().write(&job.topic("numbers"), 0, numbers(1..=3));
    job.set_script(&there("numbers"));
    let mut instance = job.start(&[]);
    job.await_records("copy", 3);
    instance.stop();
    assert_exact(&job, 3);
    assert_eq!(elsewhere.kafka().committed(&job.name, &job.topic("numbers"), 1), [Some(3)]);

    elsewhere.lose_partition(&job.topic("numbers"), 0);
    assert_contains(&job.run(&[], 3), &["was truncated: it ends at offset 0, and the job had read up to 3"]);

    job.write("numbers", 0, numbers(4..=9));
    job.set_script(&copy_and_sums());
    assert_contains(&job.run(&[], 3), &["is on another cluster than before"]);
}
