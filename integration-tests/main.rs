//! Semel as its users meet it: the real binary, on real Apache Kafka.
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a test that cannot go on should fail")]

mod sql;
mod support;
