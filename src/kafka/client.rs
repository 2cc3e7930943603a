//! Consumers that read exactly what they are told to, and errors that say why Kafka did not answer.

use std::fmt::Display;
use std::time::Duration;

use parking_lot::Mutex;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer as _, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{ClientConfig, ClientContext};

use super::Connection;
use crate::error::{Context, Error, Result};

/// How long one request may go unanswered before the job says so.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

pub type Consumer = BaseConsumer<Listener>;

/// Keeps the last error, since a call that fails says only that it timed out.
#[derive(Default)]
pub struct Listener {
    last_error: Mutex<Option<String>>,
}

impl ClientContext for Listener {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!(facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        if !matches!(
            error.rdkafka_error_code(),
            Some(RDKafkaErrorCode::AllBrokersDown | RDKafkaErrorCode::PartitionEOF)
        ) {
            *self.last_error.lock() = Some(reason.into());
        }
    }
}

impl ConsumerContext for Listener {}

/// A consumer that never joins `group`, stores an offset or jumps to one unasked.
pub fn consumer_config(connection: &Connection, group: &str, defaults: &[(&str, &str)]) -> ClientConfig {
    let fixed = [
        ("group.id", group),
        ("enable.auto.commit", "false"),
        ("enable.auto.offset.store", "false"),
        ("auto.offset.reset", "error"),
        ("enable.partition.eof", "true"),
        ("check.crcs", if connection.embedded { "false" } else { "true" }),
        ("isolation.level", "read_committed"),
        ("allow.auto.create.topics", "false"),
    ];
    connection.config(defaults, &fixed)
}

pub fn create<C: ConsumerContext>(config: &ClientConfig, context: C) -> Result<BaseConsumer<C>> {
    config.create_with_context(context).or_invalid("the Kafka properties cannot be used")
}

/// Serves the errors and log lines that have piled up. Gives whether a record was among them, and so is lost.
pub fn serve_events(consumer: &Consumer) -> bool {
    (0..32).any(|_| matches!(consumer.poll(Duration::ZERO), Some(Ok(_))))
}

/// A failed call, with the client's last complaint.
pub fn failure(consumer: &Consumer, connection: &Connection, doing: impl Display, error: impl Display) -> Error {
    serve_events(consumer);
    let complaint =
        consumer.context().last_error.lock().take().map_or_else(String::new, |reason| format!(" ({reason})"));
    Error::unavailable(format_args!("{connection:?}: {doing}: {error}{complaint}"))
}

/// After these errors librdkafka goes on with the next batch, which would lose records.
pub fn skips_records(code: RDKafkaErrorCode) -> bool {
    use RDKafkaErrorCode::{BadCompression, BadMessage, InvalidMessage, NotImplemented};
    matches!(code, BadMessage | BadCompression | InvalidMessage | NotImplemented)
}
