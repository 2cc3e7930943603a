//! Real brokers and real processes, for the tests and the benchmarks.
#![allow(dead_code, reason = "the tests and the benchmarks each use a part")]

pub mod broker;
pub mod flink;
pub mod job;
pub mod process;
pub mod proxy;
pub mod s3;
pub mod topics;

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

/// Far longer than anything takes, so that only a fault reaches it.
pub const PATIENCE: Duration = Duration::from_secs(90);

pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A port that is free, as is the next. It lies below those that the system gives to clients.
pub fn free_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(0);
    let is_free = |port| TcpListener::bind(("127.0.0.1", port)).is_ok();
    let next = || 10_000 + ((std::process::id() % 200 * 100) as u16 + NEXT.fetch_add(2, Ordering::Relaxed)) % 20_000;
    std::iter::repeat_with(next).find(|&port| is_free(port) && is_free(port + 1)).unwrap()
}

/// Polls until `check` gives something, or gives up with `None`.
pub fn within<T>(limit: Duration, mut check: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match check() {
            None if start.elapsed() < limit => std::thread::sleep(Duration::from_millis(20)),
            found => return found,
        }
    }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    assert!(within(PATIENCE, || holds().then_some(())).is_some(), "gave up waiting until {what}");
}
