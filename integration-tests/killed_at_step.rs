//! Semel, except that it kills itself at a step of the commit protocol: `KILL_AT=NAME` and the `KILL_AFTER`th time.

use std::fmt::Debug;
use std::sync::atomic::{AtomicUsize, Ordering};

use tracing::field::Field;
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

struct Killer {
    step: String,
    passes_left: AtomicUsize,
}

impl<S: Subscriber> Layer<S> for Killer {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        event.record(&mut |field: &Field, value: &dyn Debug| {
            if field.name() == "step"
                && format!("{value:?}") == self.step
                && self.passes_left.fetch_sub(1, Ordering::Relaxed) == 0
            {
                // This thread goes no further, since it waits for the command that kills it.
                let _ = std::process::Command::new("kill").args(["-9", &std::process::id().to_string()]).status();
                std::process::abort();
            }
        });
    }
}

fn main() -> std::process::ExitCode {
    let step = format!("{:?}", std::env::var("KILL_AT").unwrap_or_default());
    let passes_left = std::env::var("KILL_AFTER").ok().and_then(|count| count.parse().ok()).unwrap_or(0).into();
    let killer = Killer { step, passes_left }.with_filter(Targets::new().with_target("semel", LevelFilter::DEBUG));
    let log =
        tracing_subscriber::fmt::layer().with_ansi(false).with_writer(std::io::stderr).with_filter(LevelFilter::INFO);
    tracing_subscriber::registry().with(killer).with(log).init();
    semel::cli::main()
}
