//! Which files this attempt has in the store and on disk: what to upload, and what to sweep.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::OnceCell;

use super::store::{blob_name, manifest_name};
use super::transfer::copy;
use super::{Manifest, Store};
use crate::error::Result;
use crate::state::{Blob, Snapshot};

/// A blob under its name in the store. Checkpoints that overlap share its one upload, and after a
/// failure the next to need it tries again.
struct Upload {
    blob: Blob,
    name: String,
    done: OnceCell<()>,
}

pub struct Inventory {
    store: Store,
    local: Store,
    attempt: u64,
    next_number: u64,
    /// Blobs that need no second name, by checksum.
    shared: BTreeMap<String, Arc<Upload>>,
    /// What may exist and is ours to sweep: earlier attempts' files, and our own. Never a successor's.
    stored_names: BTreeSet<String>,
    local_names: BTreeSet<String>,
}

/// The files that a snapshot needs in the store.
pub struct Uploads {
    store: Store,
    local: Store,
    files: BTreeMap<String, Arc<Upload>>,
}

impl Inventory {
    /// Later checkpoints may use the files of the `shared` one.
    pub fn new(store: Store, local: Store, attempt: u64, inherited: Vec<String>, shared: Option<&Manifest>) -> Self {
        let stored_names = inherited.into_iter().collect();
        let mut inventory = Self {
            store,
            local,
            attempt,
            next_number: 0,
            shared: BTreeMap::new(),
            stored_names,
            local_names: BTreeSet::new(),
        };
        if let Some(manifest) = shared {
            for blob in manifest.content.keyed_state.blobs() {
                let upload = Upload {
                    blob: blob.clone(),
                    name: manifest.files[&blob.checksum].clone(),
                    done: OnceCell::from(()),
                };
                inventory.shared.insert(blob.checksum.clone(), Arc::new(upload));
            }
        }
        inventory
    }

    pub fn note_local<'a>(&mut self, blobs: impl Iterator<Item = &'a Blob>) {
        self.local_names.extend(blobs.map(|blob| blob.checksum.clone()));
    }

    /// Names the snapshot's blobs. Unless they are to be `shared`, each gets a copy of its own.
    pub fn plan(&mut self, snapshot: &Snapshot, shared: bool) -> Uploads {
        let mut files = BTreeMap::new();
        for blob in snapshot.blobs() {
            let known = self.shared.get(&blob.checksum).filter(|_| shared).cloned();
            let upload = known.unwrap_or_else(|| {
                self.next_number += 1;
                let name = blob_name(self.attempt, self.next_number);
                self.stored_names.insert(name.clone());
                Arc::new(Upload { blob: blob.clone(), name, done: OnceCell::new() })
            });
            if shared {
                self.shared.insert(blob.checksum.clone(), Arc::clone(&upload));
            }
            files.insert(blob.checksum.clone(), upload);
        }
        Uploads { store: self.store.clone(), local: self.local.clone(), files }
    }

    pub fn put_manifest(&mut self, manifest: &Manifest) -> impl Future<Output = Result<()>> + use<> {
        let (store, name, content) = (self.store.clone(), manifest_name(manifest.reference()), manifest.encode());
        self.stored_names.insert(name.clone());
        async move { store.put(&name, content?).await }
    }

    /// Deletes every file that `manifests` do not name, unless it is one of the blobs that are `live`.
    /// The future gives back the stored files that it could not delete.
    pub fn sweep<'a>(
        &mut self,
        manifests: impl Iterator<Item = &'a Manifest>,
        live: impl Iterator<Item = &'a Blob>,
    ) -> BoxFuture<'static, Vec<String>> {
        let live: BTreeSet<_> = live.map(|blob| blob.checksum.as_str()).collect();
        self.shared.retain(|checksum, _| live.contains(checksum.as_str()));
        let mut needed: BTreeSet<_> = self.shared.values().map(|upload| upload.name.clone()).collect();
        for manifest in manifests {
            needed.insert(manifest_name(manifest.reference()));
            needed.extend(manifest.files.values().cloned());
        }
        let stored: Vec<_> = self.stored_names.extract_if(.., |name| !needed.contains(name)).collect();
        let on_disk: Vec<_> = self.local_names.extract_if(.., |name| !live.contains(name.as_str())).collect();
        let (store, local) = (self.store.clone(), self.local.clone());
        Box::pin(async move {
            if let Err(error) = local.delete(&on_disk).await {
                tracing::warn!("unused files stay in `state.dir` until the next start: {error}");
            }
            super::step("sweep");
            match store.delete(&stored).await {
                Ok(()) => Vec::new(),
                Err(error) => {
                    tracing::debug!("unused files will be swept later: {error}");
                    stored
                }
            }
        })
    }

    pub fn sweep_again(&mut self, names: Vec<String>) {
        self.stored_names.extend(names);
    }
}

impl Uploads {
    pub fn names(&self) -> BTreeMap<String, String> {
        self.files.iter().map(|(checksum, upload)| (checksum.clone(), upload.name.clone())).collect()
    }

    /// Makes all files durable, and gives the bytes that this call sent.
    pub async fn run(self, files_at_once: usize) -> Result<u64> {
        let Self { store, local, files } = &self;
        let send = |upload: Arc<Upload>| async move {
            let mut sent = 0;
            let attempt = || {
                sent = upload.blob.bytes;
                copy(&upload.blob, (local, &upload.blob.checksum), (store, &upload.name))
            };
            upload.done.get_or_try_init(attempt).await?;
            Ok(sent)
        };
        let waiting: Vec<_> = files.values().filter(|upload| !upload.done.initialized()).cloned().collect();
        let sent = stream::iter(waiting).map(send).buffer_unordered(files_at_once);
        sent.try_fold(0, |total, bytes| async move { Ok(total + bytes) }).await
    }
}
