//! Why a script cannot be run, and where in it.

use std::fmt::{self, Display};

use sqlparser::parser::ParserError;
use sqlparser::tokenizer::{Location, Span};

/// A place in the script. Line 0 stands for a place that is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct At {
    line: u64,
    column: u64,
}

#[derive(Clone, Debug)]
pub struct Refusal {
    at: At,
    reason: String,
}

impl At {
    pub const START: Self = Self { line: 1, column: 1 };

    pub fn new(line: u64, column: u64) -> Self {
        Self { line, column }
    }

    pub fn or(self, other: Self) -> Self {
        if self.line == 0 { other } else { self }
    }

    /// The script's text is never quoted, since a line may hold a secret.
    pub fn refuse(self, reason: impl Display) -> Refusal {
        Refusal { at: self, reason: reason.to_string() }
    }

    pub fn unsupported(self, what: impl Display) -> Refusal {
        self.refuse(format_args!("{what} is not supported"))
    }
}

impl From<Location> for At {
    fn from(location: Location) -> Self {
        Self::new(location.line, location.column)
    }
}

impl From<Span> for At {
    fn from(span: Span) -> Self {
        span.start.into()
    }
}

impl Refusal {
    /// Places it, unless it has a place.
    pub fn or_at(self, at: At) -> Self {
        Self { at: self.at.or(at), ..self }
    }
}

/// The parser's errors are text that ends in their position.
impl From<ParserError> for Refusal {
    fn from(error: ParserError) -> Self {
        let (ParserError::ParserError(message) | ParserError::TokenizerError(message)) = error else {
            return At::default().refuse("the statement is nested too deeply");
        };
        let position = |(reason, place): (_, &str)| {
            let (line, column) = place.split_once(", Column: ")?;
            Some((reason, At::new(line.parse().ok()?, column.parse().ok()?)))
        };
        let (reason, at) = message.rsplit_once(" at Line: ").and_then(position).unwrap_or((&message, At::default()));
        match reason.split_once("found: '") {
            Some((expected, _)) => at.refuse(format_args!("{expected}found: a string")),
            None => at.refuse(reason),
        }
    }
}

impl From<Refusal> for ParserError {
    fn from(Refusal { at, reason }: Refusal) -> Self {
        Self::ParserError(format!("{reason} at Line: {}, Column: {}", at.line, at.column))
    }
}

impl Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: {}", self.at.line, self.at.column, self.reason)
    }
}
