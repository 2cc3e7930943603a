//! Watermarks, and which records are late.

use rdkafka::producer::{BaseRecord, Producer};

use crate::fixtures::*;
use crate::support::job::Job;
use crate::support::topics::{flush, send};
use crate::support::{PATIENCE, eventually};

fn minutes_job(label: &str, partitions: i32) -> Job {
    Job::new(label).with_topics(&[("events", partitions), ("counts", 1)]).with_script(MINUTES)
}

#[test]
fn a_late_record_is_set_aside_even_in_the_batch_that_made_it_late() {
    let job = minutes_job("late", 1).with_script(&bounded(MINUTES, "events"));
    job.write("events", 0, events(["09:00:10", "09:05:00", "09:00:20"]).iter().map(String::as_str).chain(["{}"]));
    job.run(&[], 0);
    assert_eq!(counts(&job), ["09:00=1", "09:05=1"]);
    let describe = |letter: &crate::support::topics::Record| {
        format!("{} {}", letter.headers["semel.offset"], letter.headers["semel.cause"])
    };
    let mut letters: Vec<_> = job.read("dead-letters").iter().map(describe).collect();
    letters.sort();
    assert_eq!(letters, ["2 late", "3 unevaluable"]);
}

#[test]
fn a_window_that_has_fired_stays_closed_after_a_restore() {
    let job = minutes_job("closed", 2);
    job.write("events", 0, events(["09:00:10", "09:01:30"]));
    job.write("events", 1, events(["09:00:20", "09:01:10"]));
    let mut instance = job.start(&["job.parallelism=2"]);
    job.await_records("counts", 1);
    instance.kill();
    job.kafka.grow(&job.topic("events"), 3);
    job.write("events", 2, events(["09:00:30", "09:01:20"]));
    job.set_script(&bounded(MINUTES, "events"));
    job.run(&["job.parallelism=3"], 0);
    assert_eq!(counts(&job), ["09:00=2", "09:01=3"]);
    assert_eq!(job.read("dead-letters").len(), 1);
}

#[test]
fn records_in_order_are_not_late_at_the_last_millisecond_of_a_window() {
    let job = minutes_job("edge", 1);
    job.write("events", 0, std::iter::repeat_n(events(["09:00:59.999"]), 5000).flatten());
    let mut instance = job.start(&[]);
    job.await_records("counts", 1);
    instance.stop();
    assert_eq!(counts(&job), ["09:00=5000"]);
}

#[test]
fn a_silent_partition_holds_the_watermark_so_nothing_turns_late() {
    let job = minutes_job("silent", 2);
    job.write("events", 0, events(["09:00:10", "09:05:00", "09:00:20"]));
    let mut instance = job.start(&[]);
    assert_contains(
        &instance.logs("no window of `events` can close"),
        &["partition 1 of", "scan.watermark.idle-timeout"],
    );
    assert!(counts(&job).is_empty());
    job.write("events", 1, events(["09:00:30", "09:01:00"]));
    job.await_records("counts", 1);
    instance.stop();
    assert_eq!(counts(&job), ["09:00=3"]);
    assert!(job.read("dead-letters").is_empty());
}

#[test]
fn an_idle_partition_lets_go_but_an_open_transaction_is_not_silence() {
    let job = minutes_job("idle", 3).with_script(&with_options(
        MINUTES,
        "events",
        "'scan.watermark.idle-timeout' = '500 ms'",
    ));
    let (producer, topic) = (job.kafka.producer(&[("transactional.id", &job.topic("upstream"))]), job.topic("events"));
    producer.init_transactions(PATIENCE).and_then(|()| producer.begin_transaction()).unwrap();
    send(&producer, BaseRecord::to(&topic).partition(1).payload(events(["09:00:50"])[0].as_bytes()));
    flush(&producer);
    job.write("events", 0, events(["09:00:05", "09:00:40", "09:01:10"]));
    let mut instance = job.start(&["job.parallelism=4"]);
    std::thread::sleep(std::time::Duration::from_secs(2));
    assert!(counts(&job).is_empty());
    producer.commit_transaction(PATIENCE).unwrap();
    job.await_records("counts", 1);
    job.write("events", 0, events(["09:01:20", "09:02:10"]));
    eventually("the second window fires", || counts(&job).len() == 2);
    instance.stop();
    assert_eq!(counts(&job), ["09:00=3", "09:01=2"]);
    assert!(job.read("dead-letters").is_empty());
}

#[test]
fn partitions_far_apart_in_time_make_nothing_late() {
    let job = minutes_job("skew", 3).with_script(&bounded(MINUTES, "events"));
    let second = |hour: usize, second: usize| events([&format!("{hour:02}:{:02}:{:02}", second / 60, second % 60)]);
    for (partition, (hour, per_second)) in [(9, 1), (9, 120), (20, 110)].into_iter().enumerate() {
        job.write(
            "events",
            partition as i32,
            (0..3600 * per_second).flat_map(|index| second(hour, index / per_second)),
        );
    }
    job.run(&["job.parallelism=2"], 0);
    let expected = [(9, 7260), (20, 6600)]
        .map(|(hour, count)| (0..60).map(move |minute| format!("{hour:02}:{minute:02}={count}")));
    assert_eq!(counts(&job), expected.into_iter().flatten().collect::<Vec<_>>());
}

#[test]
fn a_plain_stop_fires_no_window_and_a_drain_fires_all_for_good() {
    let job = minutes_job("drain", 2);
    job.write("events", 0, events(["09:00:10", "09:05:00"]));
    for (command, expected) in [(&["stop"][..], &[][..]), (&["stop", "--drain"], &["09:00=1", "09:05=1"])] {
        let mut instance = job.start(&[]);
        job.await_caught_up("events");
        assert_eq!(instance.command(command).0, 0);
        assert_eq!(counts(&job), expected);
        instance.exits_with(0);
    }
    assert_contains(&job.run(&[], 3), &["was drained", "semel reset"]);
}
