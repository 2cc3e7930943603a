//! A broker or a store that goes away is waited for, and `/readyz` says why.

use std::process::Command;
use std::time::Duration;

use crate::fixtures::*;
use crate::support::broker::Broker;
use crate::support::job::{Instance, Job};
use crate::support::proxy::{Mode, Proxy};
use crate::support::s3::{S3, SECRET_KEY};
use crate::support::{PATIENCE, eventually, free_port, within};

#[track_caller]
fn await_unready(instance: &mut Instance, reason: &str) {
    let found = within(PATIENCE, || {
        Some(instance.get("/readyz")).filter(|(status, body)| *status == 503 && body.contains(reason))
    });
    assert!(found.is_some(), "{:?} lacks {reason:?}", instance.get("/readyz"));
}

#[test]
fn an_unanswered_commit_and_a_broker_outage_are_ridden_out() {
    let proxy = Proxy::new();
    let mut broker = Broker::start_with(|port| proxy.in_front_of_broker(port));
    let job = prepare_numbers(Job::on(broker.kafka(), "outage"));
    let mut instance = job.start(&[]);
    // The first copy of the commit arrives before the second, or while a later transaction is open.
    for (round, delay) in [(1, Duration::ZERO), (2, Duration::from_millis(700))] {
        proxy.delay_next_commit(Some(delay));
        (1..=10).for_each(|n| job.write("numbers", 0, numbers([10 * (round - 1) + n])));
        job.await_caught_up("numbers");
        assert!(!proxy.awaits_commit());
        assert_eq!(instance.metric("semel_restarts_total"), round as f64);
    }
    assert_contains(&instance.log(), &["a commit had to be sent twice"]);

    job.write("numbers", 1, numbers(21..=30));
    broker.kill();
    await_unready(&mut instance, "Kafka");
    instance.logs("session ended");
    broker.launch();
    broker.kafka().wait_until_up();
    job.write("numbers", 1, numbers(31..=40));
    job.await_caught_up("numbers");
    eventually("the job is ready", || instance.get("/readyz").0 == 200);
    assert_exact(&job, 40);

    proxy.set(Mode::Stalled);
    await_unready(&mut instance, "Kafka");
    instance.signal("TERM");
    assert!(matches!(instance.wait().code(), Some(0 | 5)), "{}", instance.log());
}

/// While `store_is_down`, nothing commits. Afterwards all does, once.
fn ride_out_the_store(job: &Job, store_is_down: impl Fn(&Instance, bool)) {
    job.write("numbers", 0, numbers(1..=5));
    let mut instance = job.start(&["checkpoint.tolerable_failures=1000"]);
    job.await_caught_up("numbers");
    store_is_down(&instance, true);
    job.write("numbers", 1, numbers(6..=10));
    await_unready(&mut instance, "the store");
    job.write("numbers", 0, numbers(11..=15));
    assert_eq!(instance.command(&["checkpoint"]).0, 5);
    assert_eq!(job.kafka.visible(&job.topic("copy")).len(), 5);
    store_is_down(&instance, false);
    job.await_caught_up("numbers");
    assert_eq!(instance.metric("semel_restarts_total"), 0.0, "the failed checkpoints' changes were carried forward");
    instance.kill();

    job.delete_state_dir();
    let mut instance = job.start(&["checkpoint.tolerable_failures=0"]);
    store_is_down(&instance, true);
    job.write("numbers", 1, numbers(16..=20));
    eventually("the shard has failed twice", || instance.metric("semel_restarts_total") >= 2.0);
    await_unready(&mut instance, "the store");
    store_is_down(&instance, false);
    job.await_caught_up("numbers");
    assert!(!instance.stop().contains(SECRET_KEY));
    assert_exact(job, 20);
}

#[test]
fn a_folder_that_fails_is_ridden_out() {
    let job = numbers_job("folder");
    let (folder, aside) = (job.folder().join("semel-checkpoints"), job.folder().join("aside"));
    // A file in the folder's place makes every call fail. The job is paused so that it never finds neither.
    ride_out_the_store(&job, |instance, is_down| {
        instance.signal("STOP");
        if is_down {
            std::fs::rename(&folder, &aside).and_then(|()| std::fs::write(&folder, "")).unwrap();
        } else {
            std::fs::remove_file(&folder).and_then(|()| std::fs::rename(&aside, &folder)).unwrap();
        }
        instance.signal("CONT");
    });
}

#[test]
#[ignore = "needs MinIO: scripts/test-stores"]
fn s3_holds_checkpoints_and_its_outage_is_ridden_out() {
    let s3 = S3::start();
    let job = s3.serve(numbers_job("s3"));
    ride_out_the_store(&job, |_, is_down| s3.proxy.set(if is_down { Mode::Erring } else { Mode::Open }));
    assert!((4..20).contains(&s3.objects(&job)));
    restores_files_of_many_parts(&s3.serve(numbers_job("s3")));
}

/// Keys that do not compress make a delta of some 20 MB.
fn restores_files_of_many_parts(job: &Job) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut record = || {
        format!(
            r#"{{"k":"{}","n":1}}"#,
            std::iter::repeat_with(|| random.alphanumeric()).take(2000).collect::<String>()
        )
    };
    let records: Vec<_> = (0..10_000).map(|_| record()).collect();
    for _ in 0..2 {
        job.write("numbers", 0, &records);
        job.delete_state_dir();
        job.catch_up("numbers", &["job.parallelism=1", "checkpoint.interval=3s"]);
    }
    let sums = final_sums(job);
    assert!(sums.len() == records.len() && sums.iter().all(|sum| sum.ends_with(r#""c":2,"s":2}"#)));
}

#[test]
#[ignore = "needs Hadoop: scripts/test-stores"]
fn hdfs_holds_checkpoints() {
    let port = free_port();
    let job = numbers_job("hdfs").with_setting(&format!("checkpoint.dir=hdfs://127.0.0.1:{port}/checkpoints"));
    let mut java = Command::new("java");
    java.args(["-cp", &std::env::var("HDFS_CLASSPATH").unwrap(), "RunHdfs"])
        .arg(job.folder().join("hdfs"))
        .arg(port.to_string());
    let mut hdfs = job.spawn(&mut java);
    hdfs.logs("HDFS is up");
    restores_files_of_many_parts(&job);
    job.invoke("reset", &["--yes"]).exits_with(0);
    assert_contains(&job.invoke("check", &[]).exits_with(0), &["There is no checkpoint in hdfs://"]);
}

#[test]
fn a_slow_sink_slows_the_source() {
    const RECORDS: usize = 60_000;
    let proxy = Proxy::new();
    let slow = Broker::start_with(|port| proxy.in_front_of_broker(port));
    let job = Job::new("slow").with_topics(&[("numbers", 1)]).with_script(&format!(
        "{NUMBERS} CREATE TABLE wide (k STRING) WITH ('topic' = 'wide', 'properties.bootstrap.servers' = '{}');
         INSERT INTO wide SELECT REPEAT(k, 10000) FROM numbers;",
        slow.kafka().address
    ));
    slow.kafka().create(&job.topic("wide"), 1);
    let mut instance = job.start(&["memory.budget=256MiB"]);
    proxy.set(Mode::Stalled);
    job.write("numbers", 0, numbers(0..RECORDS as i64));
    eventually("the source has started", || instance.metric("semel_source_records_total") > 0.0);
    std::thread::sleep(Duration::from_secs(2));
    assert!(instance.metric("semel_source_records_total") < RECORDS as f64 / 4.0);
    proxy.set(Mode::Open);
    job.await_caught_up("numbers");
    assert!(instance.peak_bytes().unwrap() < 320 << 20, "600 MB of output were not held in memory");
    let mut written = 0;
    slow.kafka().scan(&job.topic("wide"), true, |_| written += 1);
    assert_eq!(written, RECORDS);
}
