use std::time::Duration;

use super::*;

fn pairs(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|(key, value)| ((*key).into(), (*value).into())).collect()
}

fn with_file(content: &str, sources: Sources) -> Result<Settings> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    Sources { file: Some(file.path().into()), ..sources }.load()
}

#[test]
fn each_source_overrides_those_before_it() {
    let sources = Sources {
        script: pairs(&[
            ("job.name", "script"),
            ("job.parallelism", "1"),
            ("job.key_groups", "1"),
            ("checkpoint.retained", "1"),
        ]),
        environment: pairs(&[
            ("SEMEL_JOB_KEY_GROUPS", "30"),
            ("SEMEL_CHECKPOINT_RETAINED", "3"),
            ("SEMEL_SERVICE_HOST", "ignored"),
        ]),
        command_line: pairs(&[("checkpoint.retained", "4"), ("dead_letters.topic", "007")]),
        file: None,
    };
    let file =
        "\u{feff}# As Windows saves it\r\ncheckpoint.retained = 2\r\n[job]\r\nparallelism = 2\r\nkey_groups = 2\r\n";
    let Settings { job, checkpoint, dead_letters, .. } = with_file(file, sources).unwrap();
    assert_eq!((&*job.name.unwrap(), job.parallelism, job.key_groups, checkpoint.retained), ("script", Some(2), 30, 4));
    assert_eq!((checkpoint.interval, dead_letters.topic.as_deref()), (Duration::from_secs(1), Some("007")));
}

#[test]
fn a_wrong_key_or_value_is_named_wherever_it_comes_from() {
    let set = |key, value| Sources { command_line: pairs(&[(key, value)]), ..Sources::default() }.load();
    let variable = |name| Sources { environment: pairs(&[(name, "1s")]), ..Sources::default() }.load();
    for (outcome, expected) in [
        (set("checkpoint.intervall", "1s"), "did you mean `checkpoint.interval`"),
        (with_file("[chekpoint]\ninterval = '1s'", Sources::default()), "did you mean `checkpoint.interval`"),
        (variable("SEMEL_CHEKPOINT_INTERVAL"), "did you mean `SEMEL_CHECKPOINT_INTERVAL`"),
        (variable("SEMEL_JOB_COLOUR"), "`SEMEL_JOB_COLOUR` is not a setting"),
        (set("checkpoint.interval", "5"), "a time with its unit"),
        (set("checkpoint.interval", "0s"), "at least 1ms"),
        (set("memory.budget", "512"), "at least 128MiB"),
        (set("job.name", "../other"), "a name for Kafka topics"),
        (set("job.parallelism", "0"), "`job.parallelism` must be"),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

/// `RECORD=1 scripts/test the_reference` rewrites it.
#[test]
fn the_reference_is_what_the_code_says() {
    let row = |setting: &Described| {
        let default = if setting.default.is_empty() { String::new() } else { format!("`{}`", setting.default) };
        format!("| `{}` | {default} |{} |\n", setting.key, setting.description.concat())
    };
    let table =
        format!("| Key | Default | Meaning |\n|---|---|---|\n{}", Settings::ALL.iter().map(row).collect::<String>());
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/settings.md");
    let page = std::fs::read_to_string(path).unwrap();
    let (introduction, written) = page.split_at(page.find("| Key | Default |").unwrap());
    if std::env::var_os("RECORD").is_some() {
        return std::fs::write(path, format!("{introduction}{table}")).unwrap();
    }
    assert_eq!(written, table);
}
