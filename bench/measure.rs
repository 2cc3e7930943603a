//! Times a whole process.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

#[derive(Clone, Copy)]
pub struct Usage {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub peak_mib: f64,
}

/// Runs a command to its end, under GNU time.
pub fn measure(command: &Command, folder: &Path) -> Usage {
    let report = folder.join("usage");
    let mut timed = Command::new("time");
    timed
        .args(["--format", "%U %S %M", "--output"])
        .arg(&report)
        .arg(command.get_program())
        .args(command.get_args())
        .current_dir(folder);
    let start = Instant::now();
    let output = timed.output().expect("GNU time is needed");
    let seconds = start.elapsed().as_secs_f64();
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    let numbers: Vec<f64> =
        std::fs::read_to_string(report).unwrap().split_whitespace().map(|number| number.parse().unwrap()).collect();
    Usage { seconds, cpu_seconds: numbers[0] + numbers[1], peak_mib: numbers[2] / 1024.0 }
}

pub fn median(mut runs: Vec<Usage>) -> Usage {
    runs.sort_by(|left, right| left.seconds.total_cmp(&right.seconds));
    runs[runs.len() / 2]
}
