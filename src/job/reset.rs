//! Deletes what a stopped job has stored, so that it can start afresh.

use std::time::{Duration, Instant};

use super::Job;
use crate::error::{Error, Result};
use crate::kafka::{Admin, Writer, blocking};

/// A process that was killed stays in its group until its session ends.
const LAST_MEMBER_WAIT: Duration = Duration::from_secs(8);

impl Job {
    /// The sinks and the dead letters stay, as they hold the user's data.
    pub async fn reset(&self) -> Result<()> {
        let (connection, names) = (self.plan.connection.clone(), self.names.clone());
        let admin = blocking(move || {
            let (admin, start) = (Admin::new(&connection, &names.job)?, Instant::now());
            while admin.has_members(&names.membership_group)? {
                if start.elapsed() > LAST_MEMBER_WAIT {
                    return Err(Error::invalid(format_args!(
                        "the job `{}` is running: stop every instance of it first",
                        names.job
                    )));
                }
                std::thread::sleep(Duration::from_millis(200));
            }
            Ok(admin)
        });
        let admin = admin.await?;
        // An instance that is only paused must not commit when it wakes.
        let writer = Writer::start(
            &self.plan.connection,
            &self.names,
            &self.writer_options(),
            tokio::sync::mpsc::unbounded_channel().0,
        )?;
        writer.fence().await?;
        let topic = self.names.commit_topic.clone();
        blocking(move || admin.delete_topic(&topic)).await?;
        self.home.wipe().await
    }
}
