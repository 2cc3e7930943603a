//! Writes dead letters in the job's transaction: the original bytes, with origin and reason as headers.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::writer::{MAX_MESSAGE_BYTES, Outgoing};
use super::{Names, Writer};
use crate::metrics::Metrics;
use crate::runtime::{Cause, DeadLetter, Outlet, RawRecord};

const LOG_EVERY: Duration = Duration::from_secs(10);
/// Leaves room for our own headers.
const MAX_ORIGINAL_BYTES: usize = MAX_MESSAGE_BYTES - (64 << 10);
const MAX_REASON_BYTES: usize = 4096;

pub struct DeadLetterOutlet {
    writer: Arc<Writer>,
    topic: Arc<str>,
    metrics: Arc<Metrics>,
    last_logged: Mutex<Option<Instant>>,
}

impl DeadLetterOutlet {
    pub fn new(writer: Arc<Writer>, names: &Names, metrics: Arc<Metrics>) -> Self {
        for cause in Cause::ALL {
            metrics.dead_letters.with_label_values(&[cause.name()]);
        }
        Self { writer, topic: names.dead_letter_topic.as_str().into(), metrics, last_logged: Mutex::default() }
    }

    fn log(&self, letter: &DeadLetter) {
        let mut last_logged = self.last_logged.lock();
        if last_logged.is_none_or(|last| last.elapsed() >= LOG_EVERY) {
            *last_logged = Some(Instant::now());
            let origin: String = letter.record.origin.iter().map(|(part, value)| format!("{part} {value}, ")).collect();
            tracing::warn!("records are being set aside in `{}`, such as: {origin}{}", self.topic, letter.reason);
        }
    }
}

impl Outlet for DeadLetterOutlet {
    fn is_full(&self) -> bool {
        self.writer.is_full()
    }

    fn set_aside(&self, checkpoint: u64, letters: Vec<DeadLetter>) {
        let mut outgoing = Outgoing::to(&self.topic, None);
        letters.first().inspect(|letter| self.log(letter));
        for DeadLetter { cause, mut reason, record } in letters {
            self.metrics.dead_letters.with_label_values(&[cause.name()]).inc();
            let RawRecord { mut key, mut value, mut headers, mut origin } = record;
            let parts = [&key, &value].into_iter().chain(headers.iter().map(|(_, value)| value));
            let bytes =
                parts.flatten().map(Vec::len).chain(headers.iter().map(|(name, _)| name.len() + 10)).sum::<usize>();
            if bytes > MAX_ORIGINAL_BYTES {
                // It can still be read at its offset, and must not stop the job.
                (key, value, headers) = (None, None, Vec::new());
                origin.push(("omitted-bytes", bytes.to_string()));
            }
            reason.truncate(reason.floor_char_boundary(MAX_REASON_BYTES));
            let ours = origin.into_iter().chain([("cause", cause.name().into()), ("reason", reason)]);
            headers.extend(ours.map(|(name, text)| (format!("semel.{name}"), Some(text.into_bytes()))));
            outgoing.push(key.as_deref(), value.as_deref());
            outgoing.headers.push(headers);
        }
        self.writer.write(checkpoint, outgoing);
    }
}
