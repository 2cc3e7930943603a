//! Semel as its users meet it: the real binary, on real Apache Kafka.
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a test that cannot go on should fail")]

mod edits;
mod event_time;
mod faults;
mod fixtures;
mod identity;
mod offsets;
mod outages;
mod records;
mod recovery;
mod refusals;
mod savepoints;
mod service;
mod sql;
mod state;
mod support;
mod workload;
