//! `semel run` and `semel reset`.

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use super::say;
use super::script::{Resume, Script};
use crate::error::{Context, Error, Result};
use crate::job::{Control, Job, Outcome, Shutdown};
use crate::server;
use crate::settings::{LogFormat, LogSettings};

static LOGS_JSON: AtomicBool = AtomicBool::new(false);

pub async fn run(script: &Script, resume: &Resume) -> Result<()> {
    let job = resume.job(script.load()?).await?;
    let name = job.names.job.clone();
    match serve(job).await? {
        Outcome::Stopped(Some(id)) => tracing::info!("stopped at checkpoint {id}, which is committed"),
        Outcome::Stopped(None) => tracing::info!("stopped before reading anything"),
        Outcome::Drained => tracing::info!("drained: every window has fired, and all output is committed"),
        Outcome::Cancelled => tracing::info!("cancelled"),
        Outcome::Finished { earlier: false } => {
            tracing::info!("the job `{name}` has finished: its input has ended, and all output is committed")
        }
        Outcome::Finished { earlier: true } => {
            tracing::info!("the job `{name}` has already finished. To run it again, use `semel reset` or another name")
        }
    }
    Ok(())
}

/// Runs a job with its log, its HTTP server and its signals.
pub async fn serve(job: Job) -> Result<Outcome> {
    start_logging(&job.settings.log)?;
    let control = Control::new(&job.names.job)?;
    stop_on_signal(Arc::clone(&control))?;
    let listener = server::bind(job.settings.http.listen).await?;
    tracing::info!("listening on http://{}", listener.local_addr().or_unavailable("listening")?);
    let server = tokio::spawn(server::serve(listener, Arc::clone(&control)));
    let outcome = job.run(control).await;
    let _ = tokio::time::timeout(Duration::from_secs(1), server).await;
    outcome
}

/// The first signal stops the job with a last checkpoint. A second does not wait for it.
fn stop_on_signal(control: Arc<Control>) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate()).or_unavailable("handling signals")?;
    let mut interrupt = signal(SignalKind::interrupt()).or_unavailable("handling signals")?;
    tokio::spawn(async move {
        let mut signalled = async || {
            tokio::select! {
                signal = terminate.recv() => signal.is_some(),
                signal = interrupt.recv() => signal.is_some(),
            }
        };
        signalled().await;
        control.request_shutdown(Shutdown::Stop { drain: false });
        // One Ctrl-C can arrive twice: from the terminal, and passed on by a wrapper.
        let first = Instant::now();
        while signalled().await && first.elapsed() < Duration::from_secs(1) {}
        control.request_shutdown(Shutdown::Cancel { reset: false });
    });
    Ok(())
}

fn start_logging(settings: &LogSettings) -> Result<()> {
    // Libraries' debug output can hold credentials, so a bare level applies to Semel alone.
    let filter =
        if settings.level.contains('=') { settings.level.clone() } else { format!("error,semel={}", settings.level) };
    let filter = EnvFilter::builder().parse(filter).or_invalid("the setting `log.level`")?;
    let builder = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_target(false);
    LOGS_JSON.store(settings.format == LogFormat::Json, Ordering::Relaxed);
    // A program that embeds Semel may have set up its own.
    let _ = match settings.format {
        LogFormat::Text => builder.with_ansi(std::io::stderr().is_terminal()).try_init(),
        LogFormat::Json => builder.json().flatten_event(true).try_init(),
    };
    Ok(())
}

/// Whether the error went to the log, as it must where every line is to be JSON.
pub fn log_failure(error: &Error) -> bool {
    let as_json = LOGS_JSON.load(Ordering::Relaxed);
    if as_json {
        tracing::error!("{error}");
    }
    as_json
}

pub async fn reset(script: &Script, confirmed: bool) -> Result<()> {
    let job = Resume::default().job(script.load()?).await?;
    let (topic, folder) = (&job.names.commit_topic, &job.home.job);
    if !confirmed {
        eprint!(
            "Delete the topic `{topic}` and the checkpoints in {folder}? The next run will write all output again. [y/N] "
        );
        let mut answer = String::new();
        std::io::stdin().read_line(&mut answer).or_invalid("reading the answer")?;
        if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            return Err(Error::invalid("nothing was deleted. To reset without being asked, pass --yes"));
        }
    }
    job.reset().await?;
    say(format_args!(
        "Deleted the topic `{topic}` and the checkpoints in {folder}. The sinks and the dead letters are as they were."
    ));
    Ok(())
}
