//! Starts, instructs and stops a shard's workers.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::JoinHandle;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::exchange::{Mail, Mailbox};
use super::worker::Worker;
use super::{Allowance, Outlet, Task};
use crate::checkpoint::{Barrier, Report, Tasks};
use crate::error::{Context, Error, Result};
use crate::graph::{NodeId, StreamGraph};
use crate::metrics::StateMetrics;
use crate::state::{Base, KeyGroups, KeyedState, StateStore};

/// Room for the deepest expression that the planner lets through.
const STACK_BYTES: usize = 32 << 20;

pub struct Environment {
    pub groups: KeyGroups,
    pub first_checkpoint: u64,
    pub exchange_bytes: usize,
    pub store: Arc<StateStore>,
    pub outlet: Arc<dyn Outlet>,
    pub reports: mpsc::UnboundedSender<Report>,
    pub metrics: StateMetrics,
}

pub(super) struct Shared {
    pub environment: Environment,
    pub mailboxes: Vec<Mailbox>,
    pub in_flight: Arc<Allowance>,
}

impl Shared {
    /// Nobody listens once the shard is being dropped.
    pub fn report(&self, report: Report) {
        let _ = self.environment.reports.send(report);
    }
}

pub struct Workers {
    shared: Arc<Shared>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl Workers {
    /// The workers start paused. Each calls `instantiate` on its own thread, with its index, for every node.
    pub fn start<Step: Send + Sync + 'static>(
        graph: &Arc<StreamGraph<Step>>,
        environment: Environment,
        instantiate: impl Fn(NodeId, usize, &KeyedState) -> Result<Task> + Send + Sync + 'static,
    ) -> Result<Self> {
        let (mailboxes, inboxes): (Vec<_>, Vec<_>) = (0..environment.groups.workers).map(|_| Mailbox::new()).unzip();
        let shared = Arc::new(Shared { in_flight: Allowance::new(environment.exchange_bytes), environment, mailboxes });
        let workers = Self { shared, threads: Mutex::default() };
        let instantiate = Arc::new(instantiate);
        for (index, inbox) in inboxes.into_iter().enumerate() {
            let (shared, graph, instantiate) =
                (Arc::clone(&workers.shared), Arc::clone(graph), Arc::clone(&instantiate));
            let body = move || {
                shared.mailboxes[index].thread.get_or_init(std::thread::current);
                let Environment { store, groups, metrics, .. } = &shared.environment;
                let outcome = catch_unwind(AssertUnwindSafe(|| {
                    let state = KeyedState::new(Arc::clone(store), *groups, index, metrics.clone());
                    let tasks =
                        (0..graph.nodes.len()).map(|node| instantiate(node, index, &state)).collect::<Result<_>>()?;
                    Worker::new(index, Arc::clone(&shared), &graph, tasks, state).run(&inbox)
                }));
                if let Err(error) =
                    outcome.unwrap_or_else(|_| Err(Error::internal(format_args!("worker {index} panicked"))))
                {
                    shared.report(Report::Failed(error));
                }
            };
            let builder = std::thread::Builder::new().name(format!("worker-{index}")).stack_size(STACK_BYTES);
            workers.threads.lock().push(builder.spawn(body).or_unavailable("starting a worker")?);
        }
        Ok(workers)
    }

    fn tell_all(&self, mail: impl Fn() -> Mail) {
        self.shared.mailboxes.iter().for_each(|mailbox| mailbox.send(mail()));
    }

    pub fn resume(&self) {
        self.tell_all(|| Mail::Resume);
    }

    /// Blocks until every worker has gone. What they had not committed is lost, and will be read again.
    pub fn stop(&self) {
        self.tell_all(|| Mail::Exit);
        for thread in self.threads.lock().drain(..) {
            let _ = thread.join();
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.tell_all(|| Mail::Exit);
    }
}

impl Tasks for Workers {
    fn trigger(&self, barrier: Barrier) {
        self.tell_all(|| Mail::Trigger(barrier));
    }

    fn drain(&self) {
        self.tell_all(|| Mail::Drain);
    }

    fn write_base(&self) -> BoxFuture<'static, Result<Base>> {
        let store = Arc::clone(&self.shared.environment.store);
        Box::pin(async { tokio::task::spawn_blocking(move || store.write_base()).await? })
    }
}
