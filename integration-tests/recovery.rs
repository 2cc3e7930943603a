//! Crashes, pauses and rivals: nothing is lost or repeated.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use crate::fixtures::*;
use crate::support::job::Job;
use crate::support::{eventually, free_port};
use crate::workload::Workload;

fn with_short_transactions(job: Job) -> Job {
    job.with_script(&with_options(&copy_and_sums(), "copy", "'properties.transaction.timeout.ms' = '1000'"))
}

#[test]
fn kill_9_under_load_loses_and_repeats_nothing_at_any_parallelism() {
    let workload = Workload::start(Job::new("kill"));
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..12 {
        let mut instance = workload.job.start(&[&format!("job.parallelism={}", random.usize(1..=5))]);
        std::thread::sleep(Duration::from_millis(random.u64(..700)));
        instance.kill();
        workload.job.delete_state_dir();
    }
    workload.finish().assert_exact();
}

#[test]
fn a_kill_at_each_step_of_a_first_start_is_recovered() {
    for step in ["identity-stored", "fenced", "claimed", "durable", "committed"] {
        let job = numbers_job("first").with_script(&bounded(&copy_and_sums(), "numbers"));
        job.write("numbers", 0, numbers(1..=10));
        assert_eq!(job.killed_at(step, 0, &[]).wait().signal(), Some(9), "{step}");
        job.run(&[], 0);
        assert_exact(&job, 10);
    }
}

#[test]
fn a_kill_around_a_commit_is_recovered_even_after_the_transaction_has_timed_out() {
    let job = with_short_transactions(numbers_job("commit"));
    job.start(&[]).stop();
    let mut last = 0;
    for stays_down in [false, true] {
        for step in ["aligned", "files-uploaded", "durable", "committed"] {
            job.write("numbers", last as i32 / 125 % 2, numbers(last + 1..=last + 125));
            last += 125;
            // The initial checkpoint aligns too, but is then skipped, as nothing has changed.
            let mut instance = job.killed_at(step, usize::from(step == "aligned"), &["checkpoint.interval=400ms"]);
            assert_eq!(instance.wait().signal(), Some(9), "{step}");
            job.delete_state_dir();
            if stays_down {
                // This returns only once the broker has given up on the transaction.
                job.read("copy");
            }
        }
    }
    job.catch_up("numbers", &[]);
    assert_exact(&job, 1000);
}

#[test]
fn output_is_invisible_until_its_checkpoint_and_a_stop_takes_one() {
    let job = numbers_job("invisible").with_setting("checkpoint.interval=5min");
    job.write("numbers", 0, numbers(1..=5));
    let mut instance = job.start(&[]);
    eventually("the output is written", || job.kafka.ends(&job.topic("copy")) == [5]);
    assert!(job.kafka.visible(&job.topic("copy")).is_empty());
    assert_contains(&instance.command(&["checkpoint"]).1, &["is committed"]);
    assert_exact(&job, 5);
    job.write("numbers", 1, numbers(6..=9));
    eventually("more is read", || instance.metric("semel_source_records_total") == 9.0);
    instance.signal("INT");
    assert_contains(&instance.exits_with(0), &["which is committed"]);
    assert_exact(&job, 9);
    assert_eq!(job.read("sums").len(), 2, "a key is emitted once a checkpoint");
    assert_eq!(job.kafka.committed(&job.name, &job.topic("numbers"), 2), [Some(5), Some(4)]);
}

#[test]
fn a_pause_past_the_transaction_timeout_restarts_the_shard_in_process() {
    let job = with_short_transactions(numbers_job("paused")).with_setting("checkpoint.interval=500ms");
    let mut instance = job.start(&[]);
    let mut last = 0;
    // A pause that falls between two transactions harms none, and is tried again.
    eventually("a pause has outlasted a transaction", || {
        last += 1;
        job.write("numbers", 0, numbers([last]));
        eventually("the record is written", || {
            instance.metric(r#"semel_sink_records_total{table="copy"}"#) >= last as f64
        });
        std::thread::sleep(Duration::from_millis(50));
        instance.signal("STOP");
        job.read("copy");
        instance.signal("CONT");
        job.await_caught_up("numbers");
        instance.metric("semel_restarts_total") > 0.0
    });
    instance.stop();
    assert_exact(&job, last);
}

#[test]
fn a_second_instance_stands_by_and_a_paused_owner_does_not_fight_back() {
    let job = numbers_job("rivals");
    job.write("numbers", 0, numbers(1..=10));
    let mut first = job.start(&[]);
    let mut second = job.invoke("run", &[]);
    second.logs("stands by");
    assert_eq!(second.get("/readyz"), (200, "standby\n".into()));
    job.await_caught_up("numbers");
    assert_eq!(first.metric("semel_restarts_total"), 0.0);

    first.signal("STOP");
    job.write("numbers", 1, numbers(11..=20));
    second.logs("is running");
    job.write("numbers", 0, numbers(21..=30));
    first.signal("CONT");
    first.logs("stands by");
    job.await_caught_up("numbers");
    assert_eq!(second.metric("semel_restarts_total"), 0.0);

    second.stop();
    job.write("numbers", 1, numbers(31..=40));
    job.await_caught_up("numbers");
    first.stop();
    assert_exact(&job, 40);
}

#[test]
fn cancel_keeps_the_checkpoints_unless_told_to_reset() {
    let job = numbers_job("cancel").with_setting("checkpoint.interval=5min");
    job.write("numbers", 0, numbers(1..=3));
    let mut instance = job.start(&[]);
    eventually("the output is written", || job.kafka.ends(&job.topic("copy")) == [3]);
    assert_eq!(instance.command(&["cancel"]).0, 0);
    instance.exits_with(0);
    assert!(copied(&job).is_empty());

    let mut instance = job.start(&["checkpoint.interval=100ms"]);
    instance.logs("resuming from checkpoint");
    job.await_caught_up("numbers");
    assert_eq!(instance.command(&["cancel", "--reset"]).0, 0);
    instance.exits_with(0);
    assert!(job.stored("").is_empty());
    job.catch_up("numbers", &["checkpoint.interval=100ms"]);
    eventually("all is written again", || copied(&job) == [1, 1, 2, 2, 3, 3]);
}

#[test]
fn reset_asks_first_and_refuses_a_running_job() {
    let job = numbers_job("reset");
    let mut instance = job.start(&[]);
    assert_contains(&job.invoke("reset", &["--yes"]).exits_with(2), &["is running"]);
    instance.stop();
    assert_contains(&job.invoke("reset", &[]).exits_with(2), &["[y/N]", "nothing was deleted"]);
    assert!(!job.stored(".manifest").is_empty());
    job.invoke("reset", &["--yes"]).exits_with(0);
    assert!(job.stored("").is_empty());
    eventually("the commit topic is gone", || job.kafka.leaders(&job.topic("commits")).is_empty());
    assert!(!job.start(&[]).stop().contains("resuming"));
}

#[test]
fn at_least_once_shows_output_before_its_checkpoint_and_repeats_it_after_a_crash() {
    let job = numbers_job("eager").with_setting("checkpoint.mode=at-least-once");
    job.write("numbers", 0, numbers(1..=2));
    let mut instance = job.start(&["checkpoint.interval=5min"]);
    job.await_records("copy", 2);
    instance.kill();
    job.catch_up("numbers", &[]);
    assert_eq!(copied(&job), [1, 1, 2, 2]);
    assert_eq!(final_sums(&job), [r#"{"k":"a","c":2,"s":3}"#]);
}

#[test]
fn with_no_broker_the_job_says_so_and_a_stop_still_ends_it() {
    let job = Job::on(crate::support::topics::Kafka::at(&format!("127.0.0.1:{}", free_port())), "absent")
        .with_script(&copy_and_sums());
    let mut instance = job.invoke("run", &[]);
    instance.logs("Connection refused");
    let (status, reason) = instance.get("/readyz");
    assert_eq!((status, instance.get("/healthz").0), (503, 200));
    assert_contains(&reason, &[&job.kafka.address]);
    instance.signal("TERM");
    assert_contains(&instance.exits_with(5), &["without committing a last checkpoint"]);
}

#[test]
fn a_stop_ends_the_job_in_a_rebalance_and_just_after_its_topic_is_deleted() {
    let job = numbers_job("shutdown");
    for last in [2, 4, 6] {
        let mut owner = job.start(&[]);
        let mut joining = job.invoke("run", &[]);
        joining.address();
        job.write("numbers", 0, numbers([last - 1, last]));
        [&owner, &joining].iter().for_each(|instance| instance.signal("TERM"));
        assert_contains(&owner.exits_with(0), &["which is committed"]);
        joining.exits_with(0);
    }
    let mut instance = job.start(&[]);
    job.await_caught_up("numbers");
    job.kafka.delete(&job.topic("numbers"));
    instance.signal("TERM");
    assert!(instance.wait().code().is_some());
    assert_exact(&job, 6);
}
