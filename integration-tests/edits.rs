//! An edit of the script keeps the state that still fits, and is refused before it loses any.

use crate::fixtures::*;
use crate::support::job::Job;

const ORIGINAL: &str = "SELECT k, COUNT(*), SUM(n), CAST(NULL AS INT) FROM numbers GROUP BY k";

fn script(source: &str, query: &str) -> String {
    format!(
        "{source} CREATE TABLE sums (k STRING PRIMARY KEY NOT ENFORCED, c BIGINT, s BIGINT, m INT) WITH ('topic' = 'sums', {UPSERT});
         INSERT INTO sums {query};"
    )
}

/// A count of 3 and a sum of 30 are stored, and a 5 waits to be read.
fn stopped_job(label: &str) -> Job {
    let job = numbers_job(label).with_script(&script(NUMBERS, ORIGINAL));
    job.write("numbers", 0, numbers([10, 10, 10]));
    job.catch_up("numbers", &[]);
    job.write("numbers", 0, numbers([5]));
    job
}

#[test]
fn reformatting_renaming_filtering_and_widening_keep_the_state() {
    let job = stopped_job("harmless");
    job.set_script(&script(
        "create table renamed (extra BOOLEAN, n BIGINT NOT NULL, k VARCHAR(20)) WITH ('topic' = 'numbers');
         CREATE VIEW kept AS SELECT n AS amount, k AS name FROM renamed WHERE n < 100;",
        "(s, k, c) select sum( amount ), v.name, count(1) from kept v group by v.name",
    ));
    assert!(!job.invoke("check", &[]).exits_with(0).contains("starts empty"));
    job.catch_up("numbers", &[]);
    assert_eq!(final_sums(&job), [r#"{"k":"a","c":4,"s":35,"m":null}"#]);
}

#[test]
fn adding_or_dropping_an_aggregate_takes_a_flag_and_keeps_the_rest() {
    let job = stopped_job("flags");
    job.set_script(&script(NUMBERS, &ORIGINAL.replace("CAST(NULL AS INT)", "MAX(n)")));
    for verb in ["check", "run"] {
        assert_contains(&job.invoke(verb, &[]).exits_with(3), &["MAX(n: integer)", "--allow-new-state"]);
    }
    job.catch_up("numbers", &["--allow-new-state"]);
    assert_eq!(final_sums(&job), [r#"{"k":"a","c":4,"s":35,"m":5}"#]);

    job.set_script(&script(NUMBERS, ORIGINAL));
    assert_contains(&job.run(&["--allow-new-state"], 3), &["MAX(n: integer)", "--allow-dropped-state"]);
    job.write("numbers", 0, numbers([1]));
    job.catch_up("numbers", &["--allow-dropped-state"]);
    assert_eq!(final_sums(&job), [r#"{"k":"a","c":5,"s":36,"m":null}"#]);
}

#[test]
fn a_new_key_or_type_is_refused_before_anything_is_written() {
    let job = stopped_job("refused");
    let before = (job.stored(""), job.kafka.ends(&job.topic("commits")));
    let regrouped = "SELECT CAST(c AS STRING), COUNT(*), SUM(s), 0 FROM (SELECT COUNT(*) c, SUM(n) s FROM numbers GROUP BY k) GROUP BY c";
    for (edited, named) in [
        (script(NUMBERS, &ORIGINAL.replace(" k", " UPPER(k)")), "GROUP BY (k: string) over topic"),
        (
            script(&NUMBERS.replace("n INT", "n DOUBLE"), &ORIGINAL.replace("SUM(n)", "CAST(SUM(n) AS INT)")),
            "SUM(n: float)",
        ),
        (script(NUMBERS, regrouped), "take back rows that it never had"),
    ] {
        job.set_script(&edited);
        for verb in ["check", "run"] {
            assert_contains(&job.invoke(verb, &[]).exits_with(3), &[named]);
        }
    }
    assert_eq!((job.stored(""), job.kafka.ends(&job.topic("commits"))), before);

    job.set_script(&script(NUMBERS, &ORIGINAL.replace(" k", " UPPER(k)")));
    job.catch_up("numbers", &["--allow-new-state", "--allow-dropped-state"]);
    assert_contains(&final_sums(&job)[0], &[r#"{"k":"A","c":1,"s":5"#]);
}

#[test]
fn a_new_window_size_is_refused() {
    let job = Job::new("window").with_topics(&[("events", 1), ("counts", 1)]).with_script(MINUTES);
    job.start(&[]).stop();
    job.set_script(&MINUTES.replace("'1' MINUTE", "'60' SECOND"));
    job.invoke("check", &[]).exits_with(0);
    job.set_script(&MINUTES.replace("'1' MINUTE", "'2' MINUTE"));
    assert_contains(&job.run(&[], 3), &["TUMBLE(ts, 60000 ms", "would be discarded"]);
}
