//! Apache Flink, by way of `scripts/flink`.

use std::path::Path;
use std::process::Command;

/// The command that runs a script, with its state in `folder`.
pub fn command(script: &str, folder: &Path, settings: &[&str]) -> Command {
    let path = folder.join("flink.sql");
    std::fs::write(&path, script).unwrap();
    let mut command = Command::new(super::in_project("scripts/flink"));
    command.arg(path).arg(folder.join("flink")).args(settings);
    command
}
