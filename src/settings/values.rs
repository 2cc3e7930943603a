//! How the text of a setting becomes its value.

use std::fmt;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

/// The error says what was expected.
pub trait Value: Sized {
    fn parse(text: &str) -> Result<Self, &'static str>;
}

impl<T: Value> Value for Option<T> {
    fn parse(text: &str) -> Result<Self, &'static str> {
        if text.is_empty() { Ok(None) } else { T::parse(text).map(Some) }
    }
}

macro_rules! from_str {
    ($($ty:ty => $expected:literal),+) => {$(
        impl Value for $ty {
            fn parse(text: &str) -> Result<Self, &'static str> {
                text.parse().map_err(|_| $expected)
            }
        }
    )+};
}

from_str!(String => "text", PathBuf => "a path", usize => "a whole number", u32 => "a whole number", u16 => "a whole number up to 32768");

fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Option<T> {
    choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&text.replace('_', "-"))).map(|(_, value)| *value)
}

impl Value for bool {
    fn parse(text: &str) -> Result<Self, &'static str> {
        choice(text, &[("true", true), ("false", false)]).ok_or("true or false")
    }
}

/// Reads `1s`, `1min 30s`, and Flink's `500 ms` and bare milliseconds. At most a year.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let duration = text.parse().map(Duration::from_millis).or_else(|_| humantime::parse_duration(&text.to_lowercase()));
    duration.ok().filter(|duration| duration.as_secs() <= 366 * 86_400)
}

impl Value for Duration {
    fn parse(text: &str) -> Result<Self, &'static str> {
        // A bare number could be seconds or milliseconds.
        parse_duration(text)
            .filter(|_| text == "0" || text.parse::<u64>().is_err())
            .ok_or("a time with its unit, such as 500ms, 10s or 5min")
    }
}

impl Value for SocketAddr {
    fn parse(text: &str) -> Result<Self, &'static str> {
        text.to_socket_addrs().ok().and_then(|mut found| found.next()).ok_or("an address such as 127.0.0.1:9464")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bytes(pub u64);

impl Value for Bytes {
    fn parse(text: &str) -> Result<Self, &'static str> {
        text.parse().map(|size: bytesize::ByteSize| Self(size.0)).map_err(|_| "a size such as 512MiB")
    }
}

/// Milliseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timestamp(pub i64);

impl Value for Timestamp {
    fn parse(text: &str) -> Result<Self, &'static str> {
        crate::data::temporal::parse_timestamp(text, 3).map(Self).map_err(|_| "a time such as 2024-01-31 09:00:00")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BackendKind {
    Rocksdb,
    Heap,
}

impl Value for BackendKind {
    fn parse(text: &str) -> Result<Self, &'static str> {
        choice(text, &[("rocksdb", Self::Rocksdb), ("heap", Self::Heap)]).ok_or("rocksdb or heap")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guarantee {
    ExactlyOnce,
    AtLeastOnce,
}

impl Value for Guarantee {
    fn parse(text: &str) -> Result<Self, &'static str> {
        choice(text, &[("exactly-once", Self::ExactlyOnce), ("at-least-once", Self::AtLeastOnce)])
            .ok_or("exactly-once or at-least-once")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogFormat {
    Text,
    Json,
}

impl Value for LogFormat {
    fn parse(text: &str) -> Result<Self, &'static str> {
        choice(text, &[("text", Self::Text), ("json", Self::Json)]).ok_or("text or json")
    }
}

/// A name that is safe in a topic and in a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobName(String);

impl Value for JobName {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let legal = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
        if legal && text.len() <= 200 && !text.starts_with('.') {
            return Ok(Self(text.into()));
        }
        Err("a name for Kafka topics: up to 200 letters, digits, `-`, `_` and `.`, not starting with `.`")
    }
}

impl std::ops::Deref for JobName {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for JobName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
