//! Semel as a process: the demo, HTTP, logs and secrets.

use std::process::Command;

use crate::fixtures::*;
use crate::support::job::{BINARY, Job};
use crate::support::process::Process;
use crate::support::topics::sorted_texts;
use crate::support::{eventually, in_project};

#[test]
fn the_demo_prints_results_until_ctrl_c() {
    let folder = tempfile::tempdir().unwrap();
    let mut demo = Process::spawn(Command::new(BINARY).arg("demo").current_dir(&folder), &folder.path().join("output"));
    eventually("two windows have fired", || demo.log().lines().count() > 6);
    demo.signal("INT");
    for line in demo.exits_with(0).lines() {
        let row: serde_json::Value = serde_json::from_str(line).unwrap_or_else(|_| panic!("{line}"));
        assert!(row["bids"].as_u64() > Some(0) && row["total"].as_u64() >= row["highest"].as_u64(), "{line}");
    }
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1, "the demo leaves nothing behind");
}

#[test]
fn the_example_runs_as_the_readme_says() {
    let mut job = Job::new("example");
    let script = std::fs::read_to_string(in_project("examples/auction-totals.sql")).unwrap();
    assert!(std::fs::read_to_string(in_project("README.md")).unwrap().contains(&script));
    std::fs::write(job.folder().join("job.sql"), script).unwrap();
    job.environment.push(("BROKERS".into(), job.kafka.address.clone()));
    ["bids", "totals"].iter().for_each(|topic| job.kafka.create(topic, 1));
    let bid = |price, second| format!(r#"{{"auction":7,"price":{price},"ts":"2024-01-01 09:00:{second}"}}"#);
    job.kafka.write("bids", 0, [bid(5, "01"), bid(1, "12"), bid(6, "09"), bid(1, "14")]);
    let mut instance = job.start(&[]);
    assert_eq!(
        sorted_texts(&job.kafka.await_records("totals", 1)),
        [r#"{"auction":7,"window_end":"2024-01-01 09:00:10","bids":2,"total":11}"#]
    );
    instance.stop();
}

#[test]
fn probes_and_metrics_answer_and_only_this_machine_may_command() {
    let job = numbers_job("http");
    let mut instance = job.start(&[]);
    assert_eq!((instance.get("/healthz").0, instance.get("/readyz")), (200, (200, "running\n".into())));
    assert_eq!(instance.metric("semel_dead_letters_total") + instance.metric("semel_checkpoints_failed_total"), 0.0);
    job.write("numbers", 0, numbers(1..=3));
    job.await_caught_up("numbers");
    assert_eq!(instance.metric(r#"semel_source_records_total{table="numbers"}"#), 3.0);
    assert_eq!(instance.metric(r#"semel_sink_records_total{table="copy"}"#), 3.0);
    assert_eq!(instance.metric("semel_source_lag_records"), 0.0);
    assert!(
        instance.metric("semel_checkpoint_size_bytes") > 0.0 && instance.metric("process_resident_memory_bytes") > 0.0
    );
    let status: serde_json::Value = serde_json::from_str(&instance.get("/api/status").1).unwrap();
    assert_eq!(status["checkpoints"]["recent"][0]["outcome"], "completed");

    // What a web page could send: a plain form post, and one under the page's own name.
    assert_eq!(instance.request("POST /api/checkpoint HTTP/1.1\r\nHost: localhost").0, 403);
    assert_eq!(instance.request("POST /api/checkpoint HTTP/1.1\r\nHost: page.example\r\nX-Semel-Control: 1").0, 403);
    assert_eq!(instance.request("POST /api/checkpoint HTTP/1.1\r\nHost: 127.0.0.1:1\r\nX-Semel-Control: 1").0, 200);
    let taken = format!("http.listen={}", instance.address());
    assert_contains(&job.run(&[&taken], 2), &["cannot listen on", "http.listen"]);
    instance.stop();
}

#[test]
fn a_secret_reaches_no_log_metric_or_checkpoint() {
    let script = ["numbers", "copy"]
        .iter()
        .fold(copy_and_sums(), |script, topic| with_options(&script, topic, "'properties.sasl.password' = 'hunter2'"));
    let job = numbers_job("secret").with_script(&script);
    job.write("numbers", 0, numbers([1]));
    let mut instance = job.invoke("run", &["log.level=debug", "log.format=json"]);
    job.await_caught_up("numbers");
    let log = instance.stop();
    assert!(log.lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()), "{log}");
    let mut instance = job.start(&[]);
    let manifests =
        job.stored(".manifest").into_iter().map(|name| std::fs::read_to_string(job.shard_folder().join(name)).unwrap());
    let seen = [log, instance.get("/metrics").1, instance.get("/api/status").1, job.invoke("check", &[]).exits_with(0)];
    assert!(
        !seen
            .into_iter()
            .chain(manifests)
            .chain(sorted_texts(&job.read("commits")))
            .any(|text| text.contains("hunter2"))
    );
}
