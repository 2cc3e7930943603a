//! Savepoints: taking them, and starting from them.

use std::os::unix::process::ExitStatusExt;

use crate::fixtures::*;
use crate::support::job::Job;

fn path_of(job: &Job, name: &str) -> String {
    job.folder().join("semel-savepoints").join(name).display().to_string()
}

#[test]
fn a_replay_beside_the_live_job_gives_what_that_gave_and_outlives_it() {
    let secret = "'properties.sasl.password' = 'hunter2' -- was hunter1\n";
    let live = numbers_job("live").with_script(&with_options(&copy_and_sums(), "numbers", secret));
    live.write("numbers", 0, numbers(1..=5));
    let mut instance = live.start(&[]);
    live.await_caught_up("numbers");
    assert_contains(&instance.command(&["savepoint", "daily/first"]).1, &[&path_of(&live, "daily/first")]);
    live.write("numbers", 1, numbers(6..=9));
    let script = std::fs::read_to_string(path_of(&live, "daily/first/job.sql")).unwrap();
    assert!(script.contains("GROUP BY k") && !script.contains("hunter"), "{script}");

    // It is moved, and restored twice: beside the live job, and after that has been reset.
    let moved = live.folder().join("moved");
    std::fs::rename(path_of(&live, "daily/first"), &moved).unwrap();
    for settings in [["state.backend=heap", "job.parallelism=3"], ["state.backend=rocksdb", "job.parallelism=1"]] {
        let replay = Job::new("replay").with_topics(&[("copy", 1), ("sums", 1)]);
        let script = replay
            .expand(&bounded(&copy_and_sums(), "numbers"))
            .replace(&replay.topic("numbers"), &live.topic("numbers"));
        std::fs::write(replay.folder().join("job.sql"), script).unwrap();
        replay.run(&[&settings[..], &["--from-savepoint", moved.to_str().unwrap()]].concat(), 0);
        assert_eq!(copied(&replay), [6, 7, 8, 9]);
        live.await_caught_up("numbers");
        assert_eq!(final_sums(&replay), final_sums(&live));
        if instance.status().is_none() {
            assert_eq!(instance.metric("semel_restarts_total"), 0.0);
            assert_eq!(instance.command(&["cancel", "--reset"]).0, 0);
            instance.exits_with(0);
        }
    }
    assert_exact(&live, 9);
}

#[test]
fn the_flag_may_stay_in_a_deployment_and_only_rewind_goes_back() {
    let job = numbers_job("deployed");
    job.write("numbers", 0, numbers(1..=2));
    let mut instance = job.start(&[]);
    job.await_caught_up("numbers");
    assert_eq!(instance.command(&["stop", "--savepoint", "upgrade"]).0, 0);
    instance.exits_with(0);
    job.invoke("reset", &["--yes"]).exits_with(0);

    let from = ["--from-savepoint", "upgrade"];
    assert_contains(&job.invoke("check", &from).exits_with(0), &["carries over: GROUP BY"]);
    assert_eq!(job.killed_at("durable", 0, &from).wait().signal(), Some(9));
    for n in [3, 4] {
        job.write("numbers", 0, numbers([n]));
        job.catch_up("numbers", &from);
    }
    assert_exact(&job, 4);

    let mut instance = job.start(&["--from-savepoint", "upgrade", "--rewind"]);
    job.await_records("copy", 6);
    instance.stop();
    assert_eq!(copied(&job), [1, 2, 3, 3, 4, 4]);

    // Nothing depends on the savepoint's files any more.
    std::fs::remove_dir_all(path_of(&job, "upgrade")).unwrap();
    job.delete_state_dir();
    job.write("numbers", 0, numbers([5]));
    job.catch_up("numbers", &[]);
    assert_eq!(final_sums(&job), [r#"{"k":"a","c":5,"s":15}"#]);

    let other = numbers_job("other");
    other.start(&[]).stop();
    let retained = job.shard_folder().join(job.stored(".manifest").pop().unwrap());
    assert_contains(
        &other.run(&["--from-savepoint", retained.to_str().unwrap()], 3),
        &["checkpoints of its own", "--rewind"],
    );
}

#[test]
fn a_savepoint_that_fails_leaves_the_job_running_and_overwrites_nothing() {
    let job = numbers_job("failing");
    job.write("numbers", 0, numbers(1..=2));
    let mut doomed = job.killed_at("savepoint-copied", 0, &[]);
    job.await_caught_up("numbers");
    assert_eq!((doomed.command(&["savepoint", "half"]).0, doomed.wait().signal()), (5, Some(9)));
    assert_contains(&job.run(&["--from-savepoint", "half"], 3), &["not a whole savepoint"]);

    let mut instance = job.start(&[]);
    let elsewhere = job.folder().join("elsewhere").display().to_string();
    for (path, reason) in [("half", "exists already"), ("../up", "must be beneath"), (&elsewhere, "must be beneath")] {
        let (code, output) = instance.command(&["stop", "--savepoint", path]);
        assert!(code == 2 && output.contains(reason), "{output}");
    }
    // With its local files gone, the copy fails after the sources have paused.
    let blobs = job.folder().join("semel-state").join(&job.name).join("0/blobs");
    std::fs::read_dir(blobs).unwrap().for_each(|blob| std::fs::remove_file(blob.unwrap().path()).unwrap());
    assert_contains(&instance.command(&["stop", "--savepoint", "late"]).1, &["the savepoint failed"]);
    assert_eq!(std::fs::read_dir(path_of(&job, "late")).unwrap().count(), 0);
    job.write("numbers", 1, numbers([3]));
    job.await_caught_up("numbers");
    instance.stop();
    assert_exact(&job, 3);
}
