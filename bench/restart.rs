//! From the start of a process, after `kill -9`, to newly committed output.

use std::process::Command;
use std::time::Instant;

use crate::Options;
use crate::support::job::{BINARY, Job};
use crate::support::process::Process;
use crate::support::topics::Kafka;
use crate::support::{PATIENCE, flink};
use crate::throughput::{Engine, sink_options};

const KEYS: usize = 1000;

/// Flink resumes only from a checkpoint that it is pointed to.
fn last_flink_checkpoint(job: &Job) -> Option<String> {
    let runs = std::fs::read_dir(job.folder().join("flink/checkpoints")).ok()?.flatten();
    let checkpoints = runs.flat_map(|run| std::fs::read_dir(run.path()).unwrap().flatten());
    let written = checkpoints
        .filter_map(|folder| Some((folder.path().join("_metadata").metadata().ok()?.modified().ok()?, folder.path())));
    Some(format!("execution.state-recovery.path=file://{}", written.max()?.1.display()))
}

fn command(engine: Engine, job: &Job, script: &str) -> Command {
    match engine {
        Engine::Semel => job.command(BINARY.as_ref(), "run", &[]),
        Engine::Flink => {
            flink::command(&job.expand(script), job.folder(), last_flink_checkpoint(job).as_deref().as_slice())
        }
    }
}

fn median_seconds(kafka: &Kafka, engine: Engine, runs: usize) -> f64 {
    let job =
        Job::on(kafka.clone(), "restart").with_topics(&[("in", 4), ("out", 1)]).with_setting("checkpoint.interval=1s");
    let script = format!(
        "CREATE TABLE input (k INT) WITH ('topic' = 'in', 'scan.startup.mode' = 'earliest-offset');
         CREATE TABLE counts (k INT, n BIGINT, PRIMARY KEY (k) NOT ENFORCED) WITH ('topic' = 'out', {});
         INSERT INTO counts SELECT k, COUNT(*) FROM input GROUP BY k;",
        sink_options(&job.name, true)
    );
    job.set_script(&script);
    let output = kafka.follow(&job.topic("out"));
    let mut seconds = Vec::new();
    // The first life only makes the state. Each later one must show that it has kept it.
    for life in 1..=runs + 1 {
        job.write("in", 0, (0..KEYS).map(|key| format!(r#"{{"k":{key}}}"#)));
        let (wanted, start) = (format!(r#"{{"k":{},"n":{life}}}"#, KEYS - 1), Instant::now());
        let _process = Process::spawn(&mut command(engine, &job, &script), &job.folder().join("output"));
        while !output
            .poll(PATIENCE)
            .expect("no output")
            .is_ok_and(|message| rdkafka::Message::payload(&message) == Some(wanted.as_bytes()))
        {}
        seconds.push(start.elapsed().as_secs_f64());
    }
    let restarts = &mut seconds[1..];
    restarts.sort_by(f64::total_cmp);
    restarts[runs / 2]
}

pub fn compare(kafka: &Kafka, options: &Options) {
    println!("\nFrom process start to newly committed output, with {KEYS} keys of state and 1 s checkpoints.\n");
    println!("| Engine | Seconds |\n|---|--:|");
    for engine in options.engines() {
        println!("| {engine:?} | {:.2} |", median_seconds(kafka, engine, options.runs));
    }
}
