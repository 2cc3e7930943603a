//! The command line.

mod check;
mod demo;
mod remote;
mod run;
mod script;

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::remote::Remote;
use self::script::{Resume, Script};
use crate::error::{Context, ErrorKind, Result};

/// Runs a Flink SQL script from Kafka to Kafka, exactly once.
#[derive(Parser)]
#[command(name = "semel", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a sample job on an embedded broker, and show its results until Ctrl-C
    Demo,
    /// Run or resume a job. SIGTERM and Ctrl-C take a last checkpoint and commit it
    Run {
        #[command(flatten)]
        script: Script,
        #[command(flatten)]
        resume: Resume,
    },
    /// Plan and explain a job, and say which state carries over. Writes nothing
    Check {
        #[command(flatten)]
        script: Script,
        #[command(flatten)]
        resume: Resume,
    },
    /// Take a checkpoint of a running job now
    Checkpoint(Remote),
    /// Take a savepoint of a running job, which goes on
    Savepoint {
        /// A new folder, relative to `savepoint.dir` or in full
        path: String,
        #[command(flatten)]
        remote: Remote,
    },
    /// Stop a running job with a last checkpoint, and wait for its commit
    Stop {
        #[command(flatten)]
        remote: Remote,
        /// Fire every open window first. A drained job cannot be resumed
        #[arg(long)]
        drain: bool,
        /// Also take a savepoint. If that fails, the job goes on
        #[arg(long, value_name = "PATH")]
        savepoint: Option<String>,
    },
    /// End a running job without a last checkpoint. It resumes from the one before
    Cancel {
        #[command(flatten)]
        remote: Remote,
        /// Also delete its checkpoints and its commit topic
        #[arg(long)]
        reset: bool,
    },
    /// Delete a stopped job's checkpoints and commit topic, so that it starts afresh
    Reset {
        #[command(flatten)]
        script: Script,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let command = Arguments::parse().command;
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let outcome = runtime.or_unavailable("starting the runtime").and_then(|runtime| {
        let outcome = runtime.block_on(execute(command));
        // A call that still blocks on a broker that is away must not hold up the exit.
        runtime.shutdown_background();
        outcome
    });
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if !run::log_failure(&error) {
        let _ = writeln!(std::io::stderr(), "error: {error}");
    }
    ExitCode::from(match error.kind() {
        ErrorKind::Internal => 1,
        ErrorKind::Invalid => 2,
        ErrorKind::State => 3,
        ErrorKind::Data => 4,
        ErrorKind::Unavailable => 5,
    })
}

async fn execute(command: Command) -> Result<()> {
    match command {
        Command::Demo => demo::demo().await,
        Command::Run { script, resume } => run::run(&script, &resume).await,
        Command::Check { script, resume } => check::check(&script, &resume).await,
        Command::Checkpoint(remote) => remote.checkpoint().await,
        Command::Savepoint { path, remote } => remote.savepoint(path).await,
        Command::Stop { remote, drain, savepoint } => remote.stop(drain, savepoint).await,
        Command::Cancel { remote, reset } => remote.cancel(reset).await,
        Command::Reset { script, yes } => run::reset(&script, yes).await,
    }
}

/// Prints a line, and says whether anyone is still reading.
fn say(line: impl Display) -> bool {
    writeln!(std::io::stdout(), "{line}").is_ok()
}
