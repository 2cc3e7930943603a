//! Mail between workers. Sending never blocks, so workers cannot deadlock; the bytes in flight are
//! bounded by pausing the sources instead.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::Thread;

use super::task::Event;
use crate::checkpoint::Barrier;
use crate::data::{ColumnView, Rows};
use crate::error::Result;
use crate::graph::NodeId;
use crate::state::KeyGroups;

/// A number of bytes that may be waiting somewhere.
pub struct Allowance {
    used: AtomicUsize,
    limit: usize,
}

/// Counts against an [`Allowance`] until it is dropped.
pub struct Permit {
    allowance: Arc<Allowance>,
    bytes: usize,
}

impl Allowance {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { used: AtomicUsize::new(0), limit })
    }

    /// Always succeeds, even past the limit.
    pub fn take(self: &Arc<Self>, bytes: usize) -> Permit {
        self.used.fetch_add(bytes, Ordering::Relaxed);
        Permit { allowance: Arc::clone(self), bytes }
    }

    pub fn is_spent(&self) -> bool {
        self.used.load(Ordering::Relaxed) >= self.limit
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.allowance.used.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// An event on its way to one channel of a node's gate.
pub(super) struct Envelope {
    pub channel: usize,
    pub event: Event,
    pub _permit: Option<Permit>,
}

pub(super) enum Mail {
    Deliver(NodeId, Envelope),
    Trigger(Barrier),
    Resume,
    Drain,
    Exit,
}

pub(super) struct Mailbox {
    sender: mpsc::Sender<Mail>,
    /// Set by the worker before it first looks at its mail.
    pub thread: OnceLock<Thread>,
}

impl Mailbox {
    pub fn new() -> (Self, mpsc::Receiver<Mail>) {
        let (sender, receiver) = mpsc::channel();
        (Self { sender, thread: OnceLock::new() }, receiver)
    }

    /// A worker that is gone has reported why, so its mail can be dropped.
    pub fn send(&self, mail: Mail) {
        if self.sender.send(mail).is_ok()
            && let Some(thread) = self.thread.get()
        {
            thread.unpark();
        }
    }
}

/// Each worker's share of the rows, by the encoded key in the first column. Order is kept.
pub(super) fn partition(rows: &Rows, groups: KeyGroups) -> Result<Vec<(usize, Rows)>> {
    if groups.workers == 1 {
        return Ok(vec![(0, rows.clone())]);
    }
    let keys = ColumnView::of(rows.batch.column(0));
    let mut shares = vec![Vec::new(); groups.workers];
    for row in 0..rows.len() {
        shares[groups.worker_of(keys.bytes(row))].push(row as u32);
    }
    let shares = shares.into_iter().enumerate().filter(|(_, share)| !share.is_empty());
    shares.map(|(worker, share)| Ok((worker, rows.take(share)?))).collect()
}
