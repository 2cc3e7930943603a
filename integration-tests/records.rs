//! Bad records are set aside, each with its bytes and its reason, and harm no other.

use apache_avro::types::Value;
use apache_avro::writer::datum::GenericDatumWriter;
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::BaseRecord;

use crate::fixtures::*;
use crate::support::job::Job;
use crate::support::topics::{flush, send, sorted_texts};

#[test]
fn a_bad_message_harms_no_other_and_is_set_aside_once() {
    let job = numbers_job("bad");
    let bad: [&[u8]; 8] = [
        br#"{"k":"a","n":"#,
        br#"{"k":"a","n":007}"#,
        b"{\"k\":\"a\",\"n\":9,\"unread\":\"\xff\"}",
        br#"{"k":"a","n":9}{"k":"a","n":9}"#,
        br#"{"k":"a","n":"nine"}"#,
        br#"{"k":"a","n":1.9}"#,
        br#"[{"k":"a","n":9},{"k":"a","n":2147483648}]"#,
        b"",
    ];
    let (producer, topic) = (job.kafka.producer(&[]), job.topic("numbers"));
    for (bad, good) in bad.iter().zip(numbers(1..=8)) {
        let headers = OwnedHeaders::new().insert(Header { key: "trace", value: Some("abc") });
        send(&producer, BaseRecord::to(&topic).partition(1).key(&b"\0key"[..]).headers(headers).payload(*bad));
        send(&producer, BaseRecord::to(&topic).partition(1).payload(good.as_bytes()));
    }
    send(&producer, BaseRecord::to(&topic).partition(1).key(&b"a tombstone"[..]));
    flush(&producer);

    let mut doomed = job.start(&["checkpoint.interval=5min"]);
    doomed.logs("set aside");
    doomed.kill();
    let mut instance = job.start(&[]);
    job.await_caught_up("numbers");
    assert_eq!(instance.metric(r#"semel_dead_letters_total{cause="undecodable"}"#), 8.0);
    assert_eq!(instance.metric("semel_source_tombstones_total"), 1.0);
    instance.stop();

    assert_exact(&job, 8);
    let letters = job.read("dead-letters");
    assert_eq!(letters.iter().map(|letter| letter.value.as_deref().unwrap()).collect::<Vec<_>>(), bad);
    for (index, letter) in letters.iter().enumerate() {
        assert_eq!(letter.key.as_deref(), Some(&b"\0key"[..]));
        let origin = ["trace", "semel.topic", "semel.partition", "semel.offset", "semel.cause"]
            .map(|name| letter.headers[name].as_str());
        assert_eq!(origin, ["abc", &topic, "1", &(2 * index).to_string(), "undecodable"]);
    }
    assert_contains(
        &letters[4].headers["semel.reason"],
        &["source `numbers`", "field `n`", "\"nine\" is not a valid INT"],
    );
}

#[test]
fn avro_from_another_library_is_read_and_no_prefix_of_it_is() {
    let job = Job::new("avro").with_topics(&[("numbers", 1), ("copy", 1), ("sums", 1)]);
    job.set_script(&bounded(&with_options(&copy_and_sums(), "numbers", "'format' = 'avro'"), "numbers"));
    let schema = r#"{"type":"record","name":"r","fields":[{"name":"k","type":["null","string"]},{"name":"n","type":["null","int"]}]}"#;
    let schema = apache_avro::Schema::parse_str(schema).unwrap();
    let datum = |n: i32| {
        let present = |value| Value::Union(1, Box::new(value));
        let record = Value::Record(vec![("k".into(), present("a".into())), ("n".into(), present(n.into()))]);
        GenericDatumWriter::builder(&schema).build().unwrap().write_value_to_vec(record).unwrap()
    };
    let whole = datum(1_000_000);
    let bad =
        (0..whole.len()).map(|len| whole[..len].to_vec()).chain([b"plain text".into(), [&whole[..], &[0]].concat()]);
    job.write("numbers", 0, bad.zip(1..).flat_map(|(bad, n)| [bad, datum(n)]));
    job.run(&[], 0);
    assert_exact(&job, whole.len() as i64 + 2);
    assert_eq!(job.read("dead-letters").len(), whole.len() + 2);
}

#[test]
fn rows_that_cannot_be_computed_or_written_are_set_aside() {
    let job = Job::new("faults").with_topics(&[("numbers", 1), ("out", 1)]).with_script(&bounded(
        &format!(
            "{NUMBERS} CREATE TABLE `out` (k STRING NOT NULL, share INT) WITH ('topic' = 'out');
             INSERT INTO `out` SELECT REPEAT(k, ABS(n)), 100 / n FROM numbers;"
        ),
        "numbers",
    ));
    let values = [
        r#"{"k":"a","n":2}"#,
        r#"{"k":"a","n":0}"#,
        r#"{"n":1}"#,
        r#"{"k":"a","n":2000000}"#,
        r#"{"k":"a","n":-2147483648}"#,
        r#"{"k":"b","n":1}"#,
    ];
    job.write("numbers", 0, values);
    job.run(&[], 0);
    assert_eq!(sorted_texts(&job.read("out")), [r#"{"k":"aa","share":50}"#, r#"{"k":"b","share":100}"#]);
    let letters = job.read("dead-letters");
    assert_eq!(letters.len(), 4);
    for (value, reason) in
        values[1..].iter().zip(["division by zero", "`k` is NULL", "max.request.size", "out of range for INT"])
    {
        assert_contains(
            &letters.iter().find(|letter| letter.text() == *value).unwrap().headers["semel.reason"],
            &[reason],
        );
    }
}

#[test]
fn a_bad_message_of_any_size_does_not_stop_the_job() {
    let job =
        Job::new("huge").with_topics(&[("copy", 1), ("sums", 1)]).with_script(&bounded(&copy_and_sums(), "numbers"));
    job.kafka.create_with(&job.topic("numbers"), 1, &[("max.message.bytes", "40000000")]);
    job.write("numbers", 0, ["[".repeat(3 << 20), "x".repeat(20 << 20), numbers([1]).remove(0)]);
    job.run(&[], 0);
    assert_exact(&job, 1);
    let letters = job.read("dead-letters");
    assert_eq!(
        letters.iter().map(|letter| letter.value.as_ref().map(Vec::len)).collect::<Vec<_>>(),
        [Some(3 << 20), None]
    );
    assert_eq!(letters[1].headers["semel.omitted-bytes"], (20 << 20).to_string());
}

#[test]
fn a_sum_that_overflows_is_never_a_wrong_number() {
    let job = numbers_job("overflow");
    job.write("numbers", 0, numbers([2_000_000_000, 2_000_000_000]));
    let widened = bounded(&format!("{NUMBERS}{}", sums()), "numbers");
    job.set_script(&widened.replace("CAST(n AS BIGINT)", "n"));
    assert_contains(&job.run(&[], 4), &["SUM(n: integer) is 4000000000, too large for INT"]);
    assert!(job.read("sums").iter().all(|record| record.json()["c"] == 1));
    job.set_script(&widened);
    job.run(&[], 0);
    assert_eq!(final_sums(&job), [r#"{"k":"a","c":2,"s":4000000000}"#]);

    let job = Job::new("overflow").with_topics(&[("events", 1), ("counts", 1)]);
    job.set_script(&bounded(&MINUTES.replace("COUNT(*)", "SUM(2000000000)"), "events"));
    job.write("events", 0, events(["09:00:00", "09:00:01", "09:01:00"]));
    job.run(&[], 0);
    assert_eq!(counts(&job), ["09:01=2000000000"]);
    assert_contains(&job.read("dead-letters")[0].headers["semel.reason"], &["4000000000"]);
}

/// Flink drops such a record without a word.
#[test]
fn a_record_without_a_key_has_null_key_fields() {
    let keyed = "'key.format' = 'json', 'key.fields' = 'k', 'value.fields-include' = 'EXCEPT_KEY'";
    let job = numbers_job("keyless");
    job.set_script(&bounded(
        &with_options(
            &format!("{NUMBERS}{}", COPY.replace("FROM numbers", "FROM numbers WHERE k IS NULL")),
            "numbers",
            keyed,
        ),
        "numbers",
    ));
    job.write("numbers", 0, numbers([1, 2]));
    job.run(&[], 0);
    assert_eq!(copied(&job), [1, 2]);
}
