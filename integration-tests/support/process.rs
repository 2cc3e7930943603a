//! A child process whose output goes to a file, and which cannot outlive its owner.

use std::fs::OpenOptions;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use super::{PATIENCE, within};

pub struct Process {
    child: Child,
    log: PathBuf,
    /// Kills the child when this process ends, even if nothing is dropped.
    watchdog: Child,
}

impl Process {
    pub fn spawn(command: &mut Command, log: &Path) -> Self {
        let file = OpenOptions::new().create(true).append(true).open(log).unwrap();
        let child = command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file).spawn();
        let child = child.unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let mut watchdog = Command::new("sh");
        watchdog.args(["-c", "read _; kill -9 $0", &child.id().to_string()]);
        let watchdog = watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        Self { child, log: log.into(), watchdog }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()).into_owned()
    }

    /// Such as `TERM`, `STOP` or `CONT`.
    pub fn signal(&self, name: &str) {
        Command::new("kill").args(["-s", name, &self.id().to_string()]).status().unwrap();
    }

    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        within(PATIENCE, || self.status()).unwrap_or_else(|| panic!("the process did not end:\n{}", self.log()))
    }

    /// Waits for this exit code, and gives the log.
    #[track_caller]
    pub fn exits_with(&mut self, code: i32) -> String {
        assert_eq!(self.wait().code(), Some(code), "{}", self.log());
        self.log()
    }

    /// Waits until its log has this text, and gives the rest of that line.
    #[track_caller]
    pub fn logs(&mut self, text: &str) -> String {
        let found = within(PATIENCE, || {
            let ended = self.status().is_some();
            let rest = self.log().split_once(text).and_then(|(_, rest)| Some(rest.split_once('\n')?.0.to_owned()));
            (rest.is_some() || ended).then_some(rest)
        });
        found.flatten().unwrap_or_else(|| panic!("the log lacks {text:?}:\n{}", self.log()))
    }

    /// With SIGKILL.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// The most memory that it has had resident.
    pub fn peak_bytes(&self) -> Option<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id())).ok()?;
        let kib: u64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
        Some(kib << 10)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.watchdog.kill();
        let _ = self.watchdog.wait();
        self.kill();
        if std::thread::panicking() {
            let log = std::fs::read_to_string(&self.log).unwrap_or_default();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("--- the end of {}\n{}", self.log.display(), lines[lines.len().saturating_sub(25)..].join("\n"));
        }
    }
}
