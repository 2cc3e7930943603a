//! Keyed state: its files, its backends, and state that is larger than its cache.

use std::path::Path;

use rdkafka::Message;

use crate::fixtures::*;
use crate::support::eventually;
use crate::support::job::Job;

fn flip_a_byte(path: &Path) {
    let mut bytes = std::fs::read(path).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    std::fs::write(path, bytes).unwrap();
}

fn keyed(keys: std::ops::Range<usize>) -> impl Iterator<Item = String> {
    keys.map(|key| format!(r#"{{"k":"key-{key}","n":1}}"#))
}

#[test]
fn either_backend_restores_the_other_from_full_or_incremental_checkpoints() {
    let job = numbers_job("backends");
    let runs = [("rocksdb", true), ("heap", true), ("rocksdb", false), ("heap", false), ("rocksdb", true)];
    for (n, (backend, incremental)) in (1..).zip(runs) {
        job.write("numbers", 0, numbers([n]));
        job.delete_state_dir();
        job.catch_up(
            "numbers",
            &[
                &format!("state.backend={backend}"),
                &format!("checkpoint.incremental={incremental}"),
                "checkpoint.retained=1",
            ],
        );
        let attempt = |name: &String| name.split('-').next().unwrap().to_owned();
        let shares_files =
            job.stored(".state").iter().any(|file| attempt(file) != attempt(&job.stored(".manifest")[0]));
        assert_eq!(shares_files, incremental && n > 1);
    }
    assert_exact(&job, 5);
}

#[test]
fn local_files_are_reused_only_if_intact_and_a_damaged_stored_file_is_named() {
    let job = numbers_job("damage");
    job.write("numbers", 0, numbers(1..=3));
    job.catch_up("numbers", &[]);
    assert_contains(&job.start(&[]).stop(), &["of which 0 B was downloaded"]);
    let local = job.folder().join("semel-state").join(&job.name).join("0/blobs");
    std::fs::read_dir(local).unwrap().for_each(|blob| flip_a_byte(&blob.unwrap().path()));
    job.write("numbers", 0, numbers([4]));
    assert!(!job.catch_up("numbers", &[]).contains("of which 0 B"));
    assert_exact(&job, 4);

    job.write("numbers", 0, numbers([5]));
    for name in [job.stored(".state").remove(0), job.stored(".manifest").pop().unwrap()] {
        let path = job.shard_folder().join(&name);
        let intact = std::fs::read(&path).unwrap();
        let damages: [(&dyn Fn(), &str); 3] = [
            (&|| flip_a_byte(&path), "damaged"),
            (&|| std::fs::write(&path, "").unwrap(), "damaged"),
            (&|| std::fs::remove_file(&path).unwrap(), "missing"),
        ];
        for (damage, verdict) in damages {
            damage();
            job.delete_state_dir();
            assert_contains(&job.run(&[], 3), &[&name, verdict]);
        }
        std::fs::write(&path, intact).unwrap();
    }
    job.catch_up("numbers", &[]);
    assert_exact(&job, 5);
}

#[test]
fn files_level_off_and_an_idle_job_uploads_nothing() {
    let job = numbers_job("files").with_setting("checkpoint.interval=2ms");
    let mut instance = job.start(&[]);
    let (producer, topic) = (job.kafka.producer(&[("linger.ms", "0")]), job.topic("numbers"));
    let local = job.folder().join("semel-state").join(&job.name).join("0/blobs");
    let mut written = 0;
    while instance.metric("semel_checkpoints_completed_total") < 2000.0 {
        for value in keyed(written..written + 10) {
            crate::support::topics::send(
                &producer,
                rdkafka::producer::BaseRecord::to(&topic).payload(value.as_bytes()),
            );
        }
        crate::support::topics::flush(&producer);
        written += 10;
        assert!(job.stored("").len() < 250 && std::fs::read_dir(&local).unwrap().count() < 250);
    }
    job.await_caught_up("numbers");
    eventually("the job writes nothing more", || {
        let before = job.stored("");
        std::thread::sleep(std::time::Duration::from_secs(1));
        job.stored("") == before
    });
    instance.stop();
    assert_eq!(job.stored(".manifest").len(), 3);

    job.delete_state_dir();
    job.write("numbers", 0, keyed(0..written));
    job.catch_up("numbers", &[]);
    let sums = final_sums(&job);
    assert!(sums.len() == written && sums.iter().all(|sum| sum.ends_with(r#""c":2,"s":2}"#)));
}

#[test]
fn checkpoints_expire_by_age_but_never_the_last() {
    let job = numbers_job("age").with_setting("checkpoint.retained=100");
    for (n, max_age, kept) in [(1, "1h", 2), (2, "1h", 3), (3, "1ms", 1)] {
        job.write("numbers", 0, numbers([n]));
        job.catch_up(
            "numbers",
            &[&format!("checkpoint.max_age={max_age}"), "job.parallelism=1", "checkpoint.interval=1s"],
        );
        assert_eq!(job.stored(".manifest").len(), kept);
    }
    job.catch_up("numbers", &[]);
    assert_exact(&job, 3);
}

/// With this budget neither aggregate's keys fit its cache, and the window fires from the store in parts.
#[test]
fn state_larger_than_the_cache_is_exact_across_kills_in_mid_firing() {
    const KEYS: usize = 600_000;
    let script = format!(
        "CREATE TABLE numbers (k STRING, n INT, ts AS TO_TIMESTAMP_LTZ(n, 0), WATERMARK FOR ts AS ts) WITH ('topic' = 'numbers');
         CREATE TABLE windows (k STRING, c BIGINT) WITH ('topic' = 'windows');
         INSERT INTO windows SELECT k, COUNT(*) FROM TUMBLE(TABLE numbers, DESCRIPTOR(ts), INTERVAL '1' HOUR) GROUP BY k, window_start, window_end;
         {}",
        sums()
    );
    let job = Job::new("large")
        .with_topics(&[("numbers", 2), ("windows", 1), ("sums", 1)])
        .with_setting("memory.budget=128MiB");
    job.set_script(&bounded(&script, "numbers"));
    (0..2).for_each(|partition| job.write("numbers", partition, keyed(0..KEYS)));
    let mut cache_misses = 0.0;
    for parallelism in ["job.parallelism=2", "job.parallelism=3"] {
        let mut instance = job.start(&[parallelism, "checkpoint.interval=20ms"]);
        let fired = job.kafka.ends(&job.topic("windows"))[0];
        eventually("more of the window has fired", || {
            cache_misses += instance.metric("semel_state_cache_misses_total");
            instance.metric(r#"semel_sink_records_total{table="windows"}"#) > 100_000.0
                && job.kafka.ends(&job.topic("windows"))[0] > fired
        });
        instance.kill();
        job.delete_state_dir();
    }
    job.run(&["job.parallelism=1"], 0);
    assert!(cache_misses > 0.0);
    let mut fired = Vec::new();
    job.kafka.scan(&job.topic("windows"), true, |message| {
        fired.push(String::from_utf8(message.payload().unwrap().into()).unwrap())
    });
    let mut expected: Vec<_> = (0..KEYS).map(|key| format!(r#"{{"k":"key-{key}","c":2}}"#)).collect();
    expected.sort();
    fired.sort();
    assert!(fired == expected, "{} results for {KEYS} keys", fired.len());
    let sums = final_sums(&job);
    assert!(sums.len() == KEYS && sums.iter().all(|sum| sum.ends_with(r#""c":2,"s":2}"#)));
}
