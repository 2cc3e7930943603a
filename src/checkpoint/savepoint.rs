//! A savepoint is a committed checkpoint copied to a folder of its own, which no job ever sweeps.

use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::transfer::{FILES_AT_ONCE, copy};
use super::{Manifest, Store};
use crate::error::{Error, Result};

/// Written last, so a folder without it is no savepoint.
const MANIFEST: &str = "savepoint.manifest";
/// Written first, and only if absent, which settles who has the folder.
const SCRIPT: &str = "job.sql";
const PLAN: &str = "plan.txt";

/// Stays the same when a savepoint is moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavepointId {
    job: Uuid,
    checkpoint: u64,
}

pub struct Savepoint {
    pub manifest: Manifest,
    pub store: Store,
}

impl Savepoint {
    /// `address` is a savepoint's folder, or the manifest of a retained checkpoint.
    pub async fn open(address: &str) -> Result<Self> {
        let (folder, name) = match address.rsplit_once('/').unwrap_or((".", address)) {
            (folder, name) if name.ends_with(".manifest") => (folder, name),
            _ => (address, MANIFEST),
        };
        let store = Store::open(folder)?;
        let manifest = store.manifest(name).await.map_err(|error| error.within("this is not a whole savepoint"))?;
        Ok(Self { manifest, store })
    }

    pub fn id(&self) -> SavepointId {
        SavepointId { job: self.manifest.job.id, checkpoint: self.manifest.id }
    }
}

/// A folder that has been taken for a savepoint.
pub struct Reservation(Store);

impl Reservation {
    /// `script` must hold no secret.
    pub async fn new(folder: Store, script: &str, plan: &str) -> Result<Self> {
        if !folder.list().await?.is_empty() || !folder.create(SCRIPT, script.into()).await? {
            return Err(Error::invalid(format_args!("{folder} exists already, and is never overwritten")));
        }
        folder.put(PLAN, plan.to_owned()).await.map(|()| Self(folder))
    }

    /// Copies a checkpoint whose blobs are in `local`, and gives the savepoint's address. After a
    /// failure, of the checkpoint or the copy, the folder is left empty.
    pub async fn fill(self, checkpoint: Result<&Manifest>, local: &Store) -> Result<String> {
        let outcome = async { self.copy(checkpoint?, local).await }.await;
        if outcome.is_err()
            && let Ok(names) = self.0.list().await
        {
            let _ = self.0.delete(&names).await;
        }
        outcome.map(|()| self.0.to_string()).map_err(|error| error.within("the savepoint failed"))
    }

    async fn copy(&self, checkpoint: &Manifest, local: &Store) -> Result<()> {
        let mut manifest = checkpoint.clone();
        manifest.files.iter_mut().for_each(|(checksum, name)| *name = format!("{checksum}.state"));
        let blobs: std::collections::BTreeSet<_> = checkpoint.content.keyed_state.blobs().cloned().collect();
        let files = &manifest.files;
        let copies = stream::iter(blobs)
            .map(|blob| async move { copy(&blob, (local, &blob.checksum), (&self.0, &files[&blob.checksum])).await });
        // Fewer than a checkpoint takes, so that those go on beside it.
        copies.buffer_unordered(FILES_AT_ONCE / 4).try_collect::<()>().await?;
        super::step("savepoint-copied");
        self.0.put(MANIFEST, manifest.encode()?).await
    }
}
