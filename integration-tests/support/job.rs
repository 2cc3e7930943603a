//! A job in a folder of its own, run by the real binary.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use tempfile::TempDir;

use super::process::Process;
use super::topics::{Kafka, Record};
use super::{broker, eventually};

pub const BINARY: &str = env!("CARGO_BIN_EXE_semel");

pub struct Job {
    pub kafka: Kafka,
    pub name: String,
    pub settings: Vec<String>,
    pub environment: Vec<(String, String)>,
    folder: TempDir,
    runs: AtomicUsize,
}

impl Job {
    pub fn new(label: &str) -> Self {
        Self::on(broker::shared(), label)
    }

    pub fn on(kafka: Kafka, label: &str) -> Self {
        let name = format!("{label}-{:08x}", fastrand::u32(..));
        let folder = tempfile::Builder::new().prefix(&name).tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let settings =
            vec![format!("job.name={name}"), "http.listen=127.0.0.1:0".into(), "checkpoint.interval=100ms".into()];
        Self { kafka, name, settings, environment: Vec::new(), folder, runs: AtomicUsize::new(0) }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Where its manifests and state files are, by default.
    pub fn shard_folder(&self) -> PathBuf {
        self.folder().join("semel-checkpoints").join(&self.name).join("shard-0")
    }

    /// The names of those files that end so.
    pub fn stored(&self, suffix: &str) -> Vec<String> {
        let names = std::fs::read_dir(self.shard_folder())
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<_> = names.filter(|name| name.ends_with(suffix)).collect();
        names.sort();
        names
    }

    pub fn delete_state_dir(&self) {
        let _ = std::fs::remove_dir_all(self.folder().join("semel-state"));
    }

    /// The full name of one of its topics, its internal ones included.
    pub fn topic(&self, short: &str) -> String {
        format!("{}-{short}", self.name)
    }

    /// Makes topics, each with its number of partitions.
    pub fn with_topics(self, topics: &[(&str, i32)]) -> Self {
        topics.iter().for_each(|(short, partitions)| self.kafka.create(&self.topic(short), *partitions));
        self
    }

    pub fn with_setting(mut self, setting: &str) -> Self {
        self.settings.push(setting.into());
        self
    }

    pub fn with_script(self, script: &str) -> Self {
        self.set_script(script);
        self
    }

    /// Gives each `'topic' = 'short'` its full name and the broker. A connector and a format are
    /// needed only where they are not `kafka` and `json`.
    pub fn expand(&self, script: &str) -> String {
        let options = regex::Regex::new(r"WITH \('topic' = '([\w;-]+)'((?:[^)']|'[^']*')*)\)").unwrap();
        let expanded = options.replace_all(script, |found: &regex::Captures| {
            let (topics, rest): (Vec<_>, _) = (found[1].split(';').map(|short| self.topic(short)).collect(), &found[2]);
            let connector = if rest.contains("'connector'") { "" } else { ", 'connector' = 'kafka'" };
            let format =
                if rest.contains("'format'") || rest.contains("'value.format'") { "" } else { ", 'format' = 'json'" };
            format!(
                "WITH ('topic' = '{}', 'properties.bootstrap.servers' = '{}'{connector}{format}{rest})",
                topics.join(";"),
                self.kafka.address
            )
        });
        expanded.into_owned()
    }

    pub fn set_script(&self, script: &str) {
        std::fs::write(self.folder().join("job.sql"), self.expand(script)).unwrap();
    }

    pub fn write(&self, short: &str, partition: i32, values: impl IntoIterator<Item = impl AsRef<[u8]>>) {
        self.kafka.write(&self.topic(short), partition, values);
    }

    pub fn read(&self, short: &str) -> Vec<Record> {
        self.kafka.read(&self.topic(short))
    }

    #[track_caller]
    pub fn await_records(&self, short: &str, count: usize) -> Vec<Record> {
        self.kafka.await_records(&self.topic(short), count)
    }

    /// Waits until all of a topic is read and its results are committed.
    #[track_caller]
    pub fn await_caught_up(&self, short: &str) {
        let (topic, group) = (self.topic(short), &self.name);
        let ends: Vec<_> = self.kafka.ends(&topic).into_iter().map(Some).collect();
        eventually(&format!("the job has read `{topic}`"), || self.kafka.committed(group, &topic, ends.len()) == ends);
    }

    /// `semel VERB job.sql` with the job's settings. An argument with a `=` is a further setting.
    pub fn command(&self, program: &Path, verb: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder()).envs(self.environment.iter().cloned()).args([verb, "job.sql"]);
        for argument in self.settings.iter().map(String::as_str).chain(arguments.iter().copied()) {
            command.args(argument.contains('=').then_some("--set")).arg(argument);
        }
        command
    }

    pub fn spawn(&self, command: &mut Command) -> Instance {
        Instance(Process::spawn(
            command,
            &self.folder().join(format!("run-{}.log", self.runs.fetch_add(1, Ordering::Relaxed))),
        ))
    }

    pub fn invoke(&self, verb: &str, arguments: &[&str]) -> Instance {
        self.spawn(&mut self.command(BINARY.as_ref(), verb, arguments))
    }

    /// Starts it so that it kills itself at a step of the protocol, having passed that so many times.
    pub fn killed_at(&self, step: &str, passes: usize, arguments: &[&str]) -> Instance {
        let program = Path::new(BINARY).with_file_name("examples/killed-at-step");
        self.spawn(self.command(&program, "run", arguments).env("KILL_AT", step).env("KILL_AFTER", passes.to_string()))
    }

    /// Starts it, and waits until it is reading.
    #[track_caller]
    pub fn start(&self, arguments: &[&str]) -> Instance {
        let mut instance = self.invoke("run", arguments);
        instance.logs("is running");
        instance
    }

    /// Runs it until it exits with this code, and gives its log.
    #[track_caller]
    pub fn run(&self, arguments: &[&str], code: i32) -> String {
        self.invoke("run", arguments).exits_with(code)
    }

    /// Runs it until it has read all of a topic.
    #[track_caller]
    pub fn catch_up(&self, short: &str, arguments: &[&str]) -> String {
        let mut instance = self.start(arguments);
        self.await_caught_up(short);
        instance.stop()
    }
}

pub struct Instance(Process);

impl Deref for Instance {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.0
    }
}

impl DerefMut for Instance {
    fn deref_mut(&mut self) -> &mut Process {
        &mut self.0
    }
}

impl Instance {
    /// With SIGTERM. Gives the log.
    #[track_caller]
    pub fn stop(&mut self) -> String {
        self.signal("TERM");
        self.exits_with(0)
    }

    pub fn address(&mut self) -> String {
        self.logs("listening on http://")
    }

    /// The status and body of the answer to a request, which is given up to its last header.
    pub fn request(&mut self, head: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(self.address()).unwrap();
        write!(stream, "{head}\r\nConnection: close\r\n\r\n").unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.into())
    }

    pub fn get(&mut self, path: &str) -> (u16, String) {
        self.request(&format!("GET {path} HTTP/1.1\r\nHost: localhost"))
    }

    /// The sum of the series that start so.
    #[track_caller]
    pub fn metric(&mut self, prefix: &str) -> f64 {
        let page = self.get("/metrics").1;
        let values = page
            .lines()
            .filter(|line| line.starts_with(prefix))
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap());
        values.reduce(|sum, value| sum + value).unwrap_or_else(|| panic!("no series {prefix} in\n{page}"))
    }

    /// Runs a command against it, such as `checkpoint`, and gives the exit code and all that was printed.
    pub fn command(&mut self, arguments: &[&str]) -> (i32, String) {
        let output = Command::new(BINARY).args(arguments).args(["--url", &self.address()]).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
    }
}
