//! The files that state is made of, and their home in `state.dir`.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use crate::error::{Context, Result};

/// A file that never changes, known by its content.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Blob {
    /// XXH3, 128 bits, in hex. It is also the file's local name.
    pub checksum: String,
    pub bytes: u64,
}

pub fn checksum_of(hasher: &Xxh3) -> String {
    format!("{:032x}", hasher.digest128())
}

/// All keyed state at one moment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// RocksDB's own files, by the names that it knows. None stands for an empty store.
    pub base: BTreeMap<String, Blob>,
    /// Sorted files of changes, to apply in this order.
    pub deltas: Vec<Blob>,
}

impl Snapshot {
    pub fn blobs(&self) -> impl Iterator<Item = &Blob> {
        self.base.values().chain(&self.deltas)
    }

    pub fn bytes(&self) -> u64 {
        self.blobs().map(|blob| blob.bytes).sum()
    }
}

#[derive(Clone, Debug)]
pub struct Delta {
    pub blob: Blob,
    /// The first checkpoint that includes it.
    pub checkpoint: u64,
    /// Its place among the deltas applied to this store, from 1.
    pub sequence: u64,
}

/// A snapshot that replaces the deltas up to a point.
#[derive(Clone, Debug)]
pub struct Base {
    pub snapshot: Snapshot,
    pub last_sequence: u64,
    /// Earlier checkpoints cannot use it, as it holds changes from after their barriers.
    pub first_checkpoint: u64,
}

/// A folder under `state.dir` that this process has to itself.
pub struct StateDir {
    root: PathBuf,
    next_temporary: AtomicU64,
    _lock: File,
}

impl StateDir {
    /// Takes the first folder under `parent` that no live process holds, so a restart finds its own files.
    pub fn acquire(parent: &Path) -> Result<Self> {
        let attempt = || {
            for slot in 0.. {
                let root = std::path::absolute(parent)?.join(slot.to_string());
                fs::create_dir_all(&root)?;
                let lock = File::create(root.join("lock"))?;
                match lock.try_lock() {
                    Ok(()) => return Ok(Self { root, next_temporary: AtomicU64::new(0), _lock: lock }),
                    Err(TryLockError::WouldBlock) => {}
                    Err(TryLockError::Error(error)) => return Err(error),
                }
            }
            Err(io::Error::other("every folder is in use"))
        };
        attempt().or_invalid(format_args!("`state.dir` cannot be used: {}", parent.display()))
    }

    /// Where blobs live, each under its checksum.
    pub fn blobs(&self) -> PathBuf {
        self.root.join("blobs")
    }

    /// Clears what a previous run left, except for the blobs that `wanted` can use again.
    pub fn reset(&self, wanted: &Snapshot) -> Result<()> {
        let clear = || {
            let work = self.root.join("work");
            if work.exists() {
                fs::remove_dir_all(&work)?;
            }
            fs::create_dir_all(work)?;
            fs::create_dir_all(self.blobs())?;
            let wanted: std::collections::HashSet<_> = wanted.blobs().map(|blob| self.path_of(blob)).collect();
            for entry in fs::read_dir(self.blobs())? {
                let path = entry?.path();
                if !wanted.contains(&path) {
                    fs::remove_file(path)?;
                }
            }
            io::Result::Ok(())
        };
        clear().or_unavailable(format_args!("preparing {}", self.root.display()))
    }

    pub(super) fn path_of(&self, blob: &Blob) -> PathBuf {
        self.blobs().join(&blob.checksum)
    }

    pub(super) fn temporary(&self) -> PathBuf {
        self.root.join("work").join(self.next_temporary.fetch_add(1, Ordering::Relaxed).to_string())
    }

    /// Makes a finished file a blob, without copying it.
    pub(super) fn keep(&self, path: &Path) -> Result<Blob> {
        let hash = || {
            let mut reader = BufReader::with_capacity(1 << 18, File::open(path)?);
            let (mut hasher, mut bytes) = (Xxh3::new(), 0);
            while let chunk @ [_, ..] = reader.fill_buf()? {
                hasher.update(chunk);
                let len = chunk.len();
                bytes += len as u64;
                reader.consume(len);
            }
            io::Result::Ok(Blob { checksum: checksum_of(&hasher), bytes })
        };
        let blob = hash().or_unavailable(format_args!("reading {}", path.display()))?;
        link(path, &self.path_of(&blob))?;
        Ok(blob)
    }
}

/// Gives a file a second name. One that exists is a blob with the same content.
pub(super) fn link(from: &Path, to: &Path) -> Result<()> {
    match fs::hard_link(from, to) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        outcome => outcome.or_unavailable(format_args!("linking {} as {}", from.display(), to.display())),
    }
}
