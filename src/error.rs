//! The one error type. Its kind tells the caller what to do about it.

use std::fmt::Display;

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What the caller should do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The script, a setting or the cluster's set-up is wrong. Fix it and run again.
    Invalid,
    /// What is stored does not fit this job, or is damaged. Running on could give wrong results.
    State,
    /// A record can be neither processed nor set aside.
    Data,
    /// Kafka, the store or the disk failed. Restoring the last checkpoint is safe.
    Unavailable,
    /// A bug in Semel.
    Internal,
}

/// A failure, with a message that names its cause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn state(message: impl Display) -> Self {
        Self::new(ErrorKind::State, message)
    }

    pub(crate) fn data(message: impl Display) -> Self {
        Self::new(ErrorKind::Data, message)
    }

    pub(crate) fn unavailable(message: impl Display) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    pub(crate) fn internal(message: impl Display) -> Self {
        Self::new(ErrorKind::Internal, format!("internal error: {message}"))
    }

    /// What to do about it.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Says where it happened, in front of the cause.
    pub(crate) fn within(self, place: impl Display) -> Self {
        Self::new(self.kind, format!("{place}: {}", self.message))
    }
}

impl From<arrow::error::ArrowError> for Error {
    fn from(error: arrow::error::ArrowError) -> Self {
        Self::internal(error)
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::internal(error)
    }
}

/// Turns a library's error into ours, saying what was being done.
pub(crate) trait Context<T> {
    fn or_unavailable(self, doing: impl Display) -> Result<T>;
    fn or_invalid(self, doing: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn or_unavailable(self, doing: impl Display) -> Result<T> {
        self.map_err(|cause| Error::unavailable(cause).within(doing))
    }

    fn or_invalid(self, doing: impl Display) -> Result<T> {
        self.map_err(|cause| Error::invalid(cause).within(doing))
    }
}

/// " (did you mean `x`?)" for the known name nearest to a misspelt one, or nothing.
pub(crate) fn suggestion<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let wrong = wrong.to_lowercase();
    known
        .into_iter()
        .map(|name| (strsim::damerau_levenshtein(&wrong, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= wrong.len().div_ceil(4))
        .min()
        .map_or_else(String::new, |(_, name)| format!(" (did you mean `{name}`?)"))
}
