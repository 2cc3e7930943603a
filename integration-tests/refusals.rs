//! What cannot be run correctly is refused by name, with its line and column. None of this needs a broker.

use std::process::Command;

use crate::fixtures::assert_contains;
use crate::support::job::BINARY;

const KAFKA: &str = "'topic' = 't', 'properties.bootstrap.servers' = '127.0.0.1:1'";

/// Three lines that declare `t`, `appended` and `upserted`.
fn tables() -> String {
    format!(
        "CREATE TABLE t (a INT, b STRING, ts TIMESTAMP(3), plain TIMESTAMP(3), WATERMARK FOR ts AS ts) WITH ('connector' = 'kafka', 'format' = 'json', {KAFKA});
         CREATE TABLE appended (a INT) WITH ('connector' = 'kafka', 'format' = 'json', {KAFKA});
         CREATE TABLE upserted (a INT PRIMARY KEY NOT ENFORCED, n BIGINT) WITH ('connector' = 'upsert-kafka', 'key.format' = 'json', 'value.format' = 'json', {KAFKA});\n"
    )
}

/// The exit code of `semel check`, and all that it printed.
fn check(script: impl AsRef<[u8]>) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("job.sql"), script).unwrap();
    let output = Command::new(BINARY)
        .args(["check", "job.sql"])
        .current_dir(&folder)
        .env("PASSWORD", "hunter2', 'x")
        .output()
        .unwrap();
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1, "check writes nothing");
    (output.status.code().unwrap_or(-1), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// In each case, `^` marks the place that the error must give.
fn assert_refused(cases: impl IntoIterator<Item = (String, &'static str)>) {
    let wrong = cases.into_iter().filter_map(|(statement, reason)| {
        let place =
            format!("job.sql: line 4, column {}: ", statement[..statement.find('^').unwrap()].chars().count() + 1);
        let (code, output) = check(tables() + &statement.replace('^', ""));
        (code != 2 || !output.contains(&place) || !output.contains(reason) || output.contains("hunter2"))
            .then(|| format!("{statement}\n  {output}"))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.concat());
}

#[test]
fn queries() {
    let cases = [
        ("SELECT t.a FROM t JOIN ^t u ON t.a = u.a", "JOIN is not supported"),
        ("SELECT t.a FROM t, ^t u", "JOIN"),
        ("SELECT a FROM ^t FOR SYSTEM_TIME AS OF ts", "FOR SYSTEM_TIME AS OF"),
        ("SELECT a FROM t, ^UNNEST(ARRAY[a])", "UNNEST"),
        ("SELECT ^MAP[1, 2][1] FROM t", "MAP[…]"),
        ("SELECT a FROM t ORDER BY ^ts", "ORDER BY"),
        ("SELECT a FROM t LIMIT ^5", "LIMIT"),
        ("SELECT a FROM t UNION ^SELECT a FROM t", "UNION without ALL"),
        ("SELECT a FROM t EXCEPT ^SELECT a FROM t", "EXCEPT"),
        ("SELECT ^SUM(a) OVER (ORDER BY ts) FROM t", "SUM with OVER"),
        ("SELECT ^COUNT(DISTINCT a) FROM t", "COUNT(DISTINCT"),
        ("SELECT ^STDDEV_POP(a) FROM t", "the function STDDEV_POP is not supported"),
        ("SELECT ^CHAR_LENTH(b) FROM t", "did you mean `CHAR_LENGTH`"),
        ("SELECT a FROM t WHERE ^a IN (SELECT a FROM t)", "IN with a subquery"),
        ("SELECT a FROM t WHERE ^b SIMILAR TO 'x'", "SIMILAR TO"),
        ("SELECT a FROM t GROUP BY ROLLUP (^a)", "ROLLUP"),
        ("SELECT a FROM t ^MATCH_RECOGNIZE (PATTERN (x) DEFINE x AS TRUE)", "MATCH_RECOGNIZE"),
        ("SELECT a FROM t ^/*+ OPTIONS('topic' = 'other') */", "hint"),
        (
            "SELECT a FROM TABLE(^HOP(TABLE t, DESCRIPTOR(ts), INTERVAL '1' SECOND, INTERVAL '2' SECOND))",
            "the table function HOP",
        ),
        ("SELECT a FROM TABLE(SESSION(^TABLE t PARTITION BY a, DESCRIPTOR(ts), INTERVAL '1' SECOND))", "SESSION"),
        ("SELECT a FROM TABLE(^TUMBLE(TABLE t, DESCRIPTOR(plain), INTERVAL '1' SECOND))", "needs an event time"),
        ("SELECT a FROM TABLE(^TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MONTH))", "size"),
        ("SELECT a FROM TABLE(^TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '0' SECOND))", "positive"),
        ("SELECT ^MAX(n) FROM (SELECT SUM(a) AS n FROM t GROUP BY b)", "MAX of an updating result"),
        ("SELECT ^A FROM t", "there is no column `A` (did you mean `a`?)"),
        ("SELECT a FROM ^tt", "there is no table or view `tt`"),
        ("SELECT ^a FROM t GROUP BY b", "GROUP BY"),
        ("SELECT a FROM t WHERE ^a = b", "= cannot be applied to (INT, STRING)"),
        ("SELECT a FROM t WHERE ^a + 1", "must be BOOLEAN"),
        ("SELECT ^SUM(b) FROM t", "SUM cannot be applied to STRING"),
        ("SELECT ^CAST(ts AS INT) FROM t", "TIMESTAMP(3) cannot be cast to INT"),
        ("SELECT CAST(a AS ^UUID) FROM t", "the type UUID"),
        ("SELECT ^1 / 0 FROM t", "division by zero"),
        ("SELECT a FROM t WHERE ^REGEXP(b, '(?=x)')", "look-around"),
        ("SELECT a FROM t WHERE ^DATE_FORMAT(ts, 'YYYY') = ''", "`YYYY`"),
        ("SELECT a FROM t WHERE b = ^\"x\"", "double quotes"),
        ("SELECT a FROM t WHERE b = ^‘x’", "typographic"),
        ("SELECT a FROM t WHERE b = ^'x", "Unterminated"),
        ("SELECT a FROM t WHERE (a > ^)", "Expected: an expression"),
    ];
    assert_refused(cases.map(|(query, reason)| (format!("INSERT INTO appended {query}"), reason)));
}

#[test]
fn statements() {
    let cases = [
        ("INSERT INTO ^appended SELECT SUM(a) FROM t", "use the 'upsert-kafka' connector"),
        (
            "INSERT INTO ^appended SELECT a FROM TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' DAY) GROUP BY a, window_end",
            "only appends",
        ),
        ("INSERT INTO ^upserted SELECT a, COUNT(*) FROM t GROUP BY a, b", "lacks some of the query's GROUP BY keys"),
        (
            "INSERT INTO ^upserted SELECT a, n FROM (SELECT a, COUNT(*) n FROM t GROUP BY a) WHERE n < SECOND(NOW())",
            "reading the clock",
        ),
        (
            "INSERT INTO upserted SELECT a, ^n FROM (SELECT a, COUNT(*) n FROM t GROUP BY a) GROUP BY a",
            "must appear in GROUP BY",
        ),
        ("INSERT INTO ^appended SELECT a, a FROM t", "the query has 2 columns"),
        ("INSERT INTO ^appended SELECT CAST(a AS BIGINT) FROM t", "is INT, but the query gives BIGINT"),
        ("INSERT INTO ^apended SELECT a FROM t", "did you mean `appended`"),
        ("INSERT INTO appended SELECT a FROM t WHERE a > 1 ^INSERT INTO appended SELECT a FROM t", "`;` is missing"),
        ("^INSERT OVERWRITE appended SELECT a FROM t", "INSERT OVERWRITE"),
        ("^SELECT * FROM t", "INSERT INTO"),
        ("^CREATE FUNCTION f AS 'F'", "CREATE FUNCTION"),
        ("CREATE VIEW ^t AS SELECT a FROM t", "exists already"),
        ("CREATE TABLE u (a INT) ^LIKE t", "CREATE TABLE LIKE"),
        ("CREATE TABLE u (a INT, ^a INT)", "declared twice"),
        ("CREATE TABLE u (a ^DECIMAL(39, 0))", "DECIMAL takes 1 to 38"),
        ("SET ^'table.exec.state.ttl' = '1 h'", "table.exec.state.ttl"),
        ("SET ^'table.local-time-zone' = 'Europe/Oslo'", "other than 'UTC'"),
        ("SET ^'pipeline.nam' = 'x'", "did you mean `pipeline.name`"),
    ];
    assert_refused(cases.map(|(statement, reason)| (statement.into(), reason)));
}

#[test]
fn table_options_without_a_word_of_their_secrets() {
    let cases = [
        ("^'connector' = 'jdbc'", "the connector 'jdbc'"),
        ("^'format' = 'protobuf'", "the format 'protobuf'"),
        ("^'scan.startup.mod' = 'latest-offset'", "did you mean `scan.startup.mode`"),
        ("^'scan.startup.mode' = 'earliest'", "must be one of 'earliest-offset'"),
        (
            "'scan.startup.mode' = 'specific-offsets', ^'scan.startup.specific-offsets' = '0:42'",
            "partition:0,offset:42",
        ),
        ("^'topic-pattern' = 't.*'", "'topic-pattern' is not supported"),
        ("^'value.json.ignore-parse-errors' = 'true'", "did you mean `json.ignore-parse-errors`"),
        ("^'topic' = 'a b'", "not a topic's name"),
        ("^'properties.isolation.level' = 'read_uncommitted'", "would break a guarantee"),
        ("^'properties.transactional.id' = 'mine'", "would break a guarantee"),
        ("^'properties.sasl.pasword' = 'hunter2'", "no such property"),
        ("^'properties.security.protocol' = '${PASSWORD}'", "does not take this value"),
        ("^'properties.sasl.jaas.config' = 'Other required password=\"hunter2\";'", "PlainLoginModule"),
        ("'properties.sasl.password' ^'hunter2'", "expected `=`"),
        ("'properties.sasl.password' = ^hunter2", "in single quotes"),
        ("^'properties.sasl.password' = '${UNSET}'", "UNSET is not set"),
    ];
    let table = |options| {
        format!(
            "CREATE TABLE u (a INT) WITH ('connector' = 'kafka', 'format' = 'json', {KAFKA}, {options}); INSERT INTO appended SELECT a FROM u"
        )
    };
    assert_refused(cases.map(|(options, reason)| (table(options), reason)));
}

#[test]
fn a_script_past_a_limit_is_refused_and_one_near_it_is_planned() {
    let select = |expression: String| check(format!("{}INSERT INTO appended SELECT {expression} FROM t", tables()));
    let doubling: String =
        (0..40).map(|n| format!(", w{} AS (SELECT * FROM w{n} UNION ALL SELECT * FROM w{n})", n + 1)).collect();
    for ((code, output), reason) in [
        (select(format!("{}a{}", "(".repeat(100_000), ")".repeat(100_000))), "nested too deeply"),
        (select(format!("a{}", "+a".repeat(400_000))), "nested more than 500 deep"),
        (select(format!("{}a{}", "NULLIF(".repeat(40), ", 1)".repeat(40))), "more than 100000 operations"),
        (select(format!("{}a{}", "CASE ".repeat(30), " WHEN 1 THEN 1 WHEN 2 THEN 2 END".repeat(30))), "operations"),
        (
            check(format!("{}INSERT INTO appended WITH w0 AS (SELECT a FROM t){doubling} SELECT a FROM w40", tables())),
            "more than 1000 times",
        ),
        (check(format!("CREATE TABLE u (a {}INT)", "ARRAY<".repeat(50_000))), "nested more than 64"),
        (select(format!("a /* {} */", "x".repeat(1 << 20))), "larger than 1 MiB"),
        (check(b"-- \xe9\n"), "UTF-8"),
        (check(""), "no INSERT"),
    ] {
        assert_eq!(code, 2, "{reason}: {output}");
        assert_contains(&output, &[reason]);
    }
    assert_eq!(select(format!("a{}", "+a".repeat(450))).0, 0);
    assert_eq!(select(format!("IF(a IN (0{}), 1, 0)", (1..10_000).map(|n| format!(", {n}")).collect::<String>())).0, 0);
}

#[test]
fn a_script_as_people_save_it_is_planned_like_a_clean_one() {
    let clean = tables() + "INSERT INTO upserted SELECT a, COUNT(*) FROM t GROUP BY a;\n";
    let secret = "'properties.sasl.password' = '${PASSWORD}', 'sink.transactional-id-prefix' = 'x', 'topic'";
    let saved = format!(
        "\u{feff}-- it's; a comment\n{}; set 'table.exec.mini-batch.enabled' = 'true';\nEXECUTE STATEMENT SET BEGIN\n\
         /* ; */ insert into `upserted`\u{a0}select a, count(*) from t group by a; END",
        tables().replace("CREATE TABLE", "create temporary table if not exists").replace("'topic'", secret)
    );
    let (code, plan) = check(clean);
    assert_eq!(code, 0, "{plan}");
    assert_contains(&plan, &["decodes a\n", "by key", "kept for ever"]);
    assert_eq!(check(saved.replace('\n', "\r\n")), (0, plan));
}
