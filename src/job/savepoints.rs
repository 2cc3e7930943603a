//! Where savepoints may be written, and whether a start goes by one or by the job's own checkpoint.

use std::path::Path;

use super::Job;
use crate::checkpoint::{Manifest, Reservation, Savepoint, Store};
use crate::error::{Error, Result};
use crate::settings::Settings;
use crate::sql;

const DEFAULT_FOLDER: &str = "semel-savepoints";

/// The savepoint that the command line names.
pub struct StartingPoint {
    pub savepoint: Savepoint,
    /// Go back to it even though the job has committed output since.
    pub rewind: bool,
}

fn savepoint_dir(settings: &Settings) -> Result<Store> {
    let checkpoints = settings.checkpoint.dir.trim_end_matches('/');
    let beside = match checkpoints.rsplit_once('/') {
        // A bucket's root has nothing beside it.
        Some((parent, _)) if parent.ends_with(":/") => format!("{checkpoints}/{DEFAULT_FOLDER}"),
        Some((parent, _)) => format!("{parent}/{DEFAULT_FOLDER}"),
        None => DEFAULT_FOLDER.into(),
    };
    Store::open(settings.savepoint.dir.as_ref().unwrap_or(&beside)).map_err(|error| error.within("`savepoint.dir`"))
}

fn is_relative(path: &str) -> bool {
    !path.starts_with('/') && !path.contains("://")
}

impl StartingPoint {
    /// A relative path that is not in the working directory is beneath `savepoint.dir`, as when it was written.
    pub async fn open(path: &str, rewind: bool, settings: &Settings) -> Result<Self> {
        let is_beneath = is_relative(path) && !Path::new(path).exists();
        let address = if is_beneath { format!("{}/{path}", savepoint_dir(settings)?) } else { path.into() };
        Ok(Self { savepoint: Savepoint::open(&address).await?, rewind })
    }

    /// The savepoint, unless the job's `last` checkpoint is to be preferred.
    pub fn choose(&self, last: Option<&Manifest>, settings: &Settings) -> Result<Option<&Savepoint>> {
        let Savepoint { manifest, store } = &self.savepoint;
        match last.filter(|_| !self.rewind) {
            // A deployment keeps its flags, and must not go back at every restart.
            Some(last) if last.job.id == manifest.job.id || last.content.savepoint == Some(self.savepoint.id()) => {
                Ok(None)
            }
            Some(last) => Err(Error::state(format_args!(
                "the job `{}` has checkpoints of its own, so starting from {store} could write its output again. \
                 Run it under another name, or pass --rewind",
                last.job.name
            ))),
            None if manifest.job.key_groups != settings.job.key_groups => {
                Err(Error::state(format_args!("the savepoint needs `job.key_groups` = {}", manifest.job.key_groups)))
            }
            None => Ok(Some(&self.savepoint)),
        }
    }
}

impl Job {
    /// `path` is relative to `savepoint.dir`, or a full address beneath it.
    pub(super) async fn reserve_savepoint(&self, path: &str) -> Result<Reservation> {
        let dir = savepoint_dir(&self.settings)?;
        let outside = || Error::invalid(format_args!("a savepoint must be beneath `savepoint.dir`, which is {dir}"));
        let full = if is_relative(path) { format!("{dir}/{path}") } else { Store::open(path)?.to_string() };
        let parts: Vec<_> =
            full.strip_prefix(&format!("{dir}/")).ok_or_else(outside)?.trim_end_matches('/').split('/').collect();
        if parts.iter().any(|part| {
            matches!(*part, "" | "." | "..")
                || !part.chars().all(|c| c.is_ascii_alphanumeric() || "._-+=:@".contains(c))
        }) {
            return Err(Error::invalid(format_args!(
                "{}, in folders named with letters, digits and ._-+=:@",
                outside()
            )));
        }
        Reservation::new(
            parts.into_iter().fold(dir.clone(), |folder, part| folder.child(part)),
            &self.plan.script,
            &sql::explain(&self.plan),
        )
        .await
    }
}
