//! Copies blobs between stores in bounded memory, and checks every byte on the way.

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use object_store::{ObjectStoreExt, WriteMultipart};
use tokio::sync::Semaphore;
use xxhash_rust::xxh3::Xxh3;

use super::{Manifest, Store};
use crate::error::{Error, ErrorKind, Result};
use crate::state::{Blob, checksum_of};

/// Above S3's smallest part.
const CHUNK_BYTES: u64 = 6 << 20;
pub const FILES_AT_ONCE: usize = 8;
/// Each large copy holds a few chunks. Small ones never wait behind them.
static LARGE_COPIES: Semaphore = Semaphore::const_new(3);

fn damaged(store: &Store, name: &str, why: &str) -> Error {
    Error::state(format_args!("the file {store}/{name} is damaged: {why}"))
}

/// The blob's bytes. The last chunk comes only if the whole is intact.
fn chunks<'a>(store: &'a Store, name: &'a str, blob: &'a Blob) -> impl Stream<Item = Result<Bytes>> + 'a {
    let mut hasher = Xxh3::new();
    let read = move |start: u64| async move {
        let (path, end) = (store.path(name), (start + CHUNK_BYTES).min(blob.bytes));
        match store.objects.get_range(&path, start..end).await {
            Ok(chunk) => Ok((end, chunk)),
            // A range past the end of a file that was cut short is an error like any other.
            Err(error) => match store.objects.head(&path).await {
                Ok(file) if file.size != blob.bytes => Err(damaged(store, name, "its size is wrong")),
                _ => Err(store.failure(name, error)),
            },
        }
    };
    stream::iter((0..blob.bytes).step_by(CHUNK_BYTES as usize)).then(read).map(move |chunk| {
        let (end, chunk) = chunk?;
        hasher.update(&chunk);
        if end == blob.bytes && checksum_of(&hasher) != blob.checksum {
            return Err(damaged(store, name, "its checksum does not match"));
        }
        Ok(chunk)
    })
}

pub async fn verify(store: &Store, name: &str, blob: &Blob) -> Result<()> {
    chunks(store, name, blob).map_ok(drop).try_collect().await
}

/// The copy appears whole or not at all.
pub async fn copy(blob: &Blob, (from, from_name): (&Store, &str), (to, to_name): (&Store, &str)) -> Result<()> {
    let mut chunks = std::pin::pin!(chunks(from, from_name, blob));
    if blob.bytes <= CHUNK_BYTES {
        return to.put(to_name, chunks.try_next().await?.unwrap_or_default()).await;
    }
    let _turn = LARGE_COPIES.acquire().await;
    let upload = to.objects.put_multipart(&to.path(to_name)).await.map_err(|error| to.unavailable(error))?;
    let mut upload = WriteMultipart::new_with_chunk_size(upload, CHUNK_BYTES as usize);
    let sent = async {
        while let Some(chunk) = chunks.try_next().await? {
            upload.wait_for_capacity(2).await.map_err(|error| to.unavailable(error))?;
            upload.put(chunk);
        }
        Ok(())
    };
    match sent.await {
        Ok(()) => upload.finish().await.map(drop).map_err(|error| to.unavailable(error)),
        Err(error) => {
            let _ = upload.abort().await;
            Err(error)
        }
    }
}

/// Brings a checkpoint's blobs to `local`, and gives the bytes that had to be downloaded. Those that
/// are there already are used if they are intact, and if the store still has its own copies.
pub async fn fetch_state(manifest: &Manifest, store: &Store, local: &Store) -> Result<u64> {
    let fetch = |blob: Blob| async move {
        let name = &manifest.files[&blob.checksum];
        if verify(local, &blob.checksum, &blob).await.is_err() {
            return copy(&blob, (store, name), (local, &blob.checksum)).await.map(|()| blob.bytes);
        }
        // Later checkpoints will name this file, so finding it gone must not wait for a lost disk.
        match store.objects.head(&store.path(name)).await {
            Ok(file) if file.size == blob.bytes => Ok(0),
            Ok(_) => Err(damaged(store, name, "its size is wrong")),
            Err(error) => Err(store.failure(name, error)),
        }
    };
    let blobs: std::collections::BTreeSet<_> = manifest.content.keyed_state.blobs().cloned().collect();
    let fetched = stream::iter(blobs).map(fetch).buffer_unordered(FILES_AT_ONCE);
    fetched.try_fold(0, |total, bytes| async move { Ok(total + bytes) }).await.map_err(|error| match error.kind() {
        ErrorKind::State => error.within(format_args!("checkpoint {} cannot be restored", manifest.id)),
        _ => error,
    })
}
