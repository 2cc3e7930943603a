//! The file that describes a checkpoint: a header line with its version and checksum, then JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use uuid::Uuid;
use xxhash_rust::xxh3::xxh3_128;

use super::log::CheckpointRef;
use super::{Catalog, Kind, SavepointId};
use crate::error::{Error, Result};
use crate::state::{Snapshot, StateId};

/// Covers the manifest, and the encodings of the keys and values in its files.
const VERSION: u32 = 1;
const MAGIC: &str = "semel-manifest";

/// State that is not keyed, such as offsets. On a restore every worker sees all items.
pub type OperatorState = BTreeMap<StateId, Vec<serde_json::Value>>;

/// What is fixed at a job's first start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobIdentity {
    pub id: Uuid,
    pub name: String,
    pub shards: u32,
    pub key_groups: u16,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub written_by: String,
    pub job: JobIdentity,
    pub shard: u32,
    /// The offset of the writer's claim in the commit topic.
    pub attempt: u64,
    pub id: u64,
    pub kind: Kind,
    pub created_ms: i64,
    /// The last checkpoint that was committed when this one was written.
    pub previous: Option<u64>,
    pub parallelism: usize,
    pub content: Content,
    /// The name in the store of each blob, by checksum.
    pub files: BTreeMap<String, String>,
}

/// What a restore gives back. A checkpoint whose content equals the last one's is skipped.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Content {
    pub catalog: Catalog,
    pub operator_state: OperatorState,
    pub keyed_state: Snapshot,
    /// A drain has begun, so the watermarks are at the end of time.
    pub draining: bool,
    /// All input had ended and every window had fired.
    pub ended: bool,
    /// The savepoint that this line of checkpoints started from.
    pub savepoint: Option<SavepointId>,
}

fn checksum(bytes: &[u8]) -> String {
    format!("{:032x}", xxh3_128(bytes))
}

pub fn too_new(what: &str, found: u32, supported: u32) -> Error {
    Error::state(format_args!(
        "{what} has format version {found}, and this Semel reads up to {supported}: upgrade Semel"
    ))
}

impl Manifest {
    pub fn reference(&self) -> CheckpointRef {
        CheckpointRef { attempt: self.attempt, id: self.id }
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        let body = serde_json::to_vec(self).map_err(Error::internal)?;
        Ok([format!("{MAGIC} {VERSION} {}\n", checksum(&body)).into_bytes(), body].concat())
    }

    pub fn decode(file: &[u8]) -> Result<Self> {
        let damaged = |why: &str| Error::state(format_args!("it is damaged: {why}"));
        let (header, body) = file.split_at(memchr::memchr(b'\n', file).map_or(0, |end| end + 1));
        let header = String::from_utf8_lossy(header);
        let [MAGIC, version, expected] = header.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(damaged("it does not start like a manifest"));
        };
        match version.parse() {
            Ok(VERSION) => {}
            Ok(newer @ VERSION..) => return Err(too_new("it", newer, VERSION)),
            _ => return Err(damaged("its version is unreadable")),
        }
        if checksum(body) != expected {
            return Err(damaged("its checksum does not match"));
        }
        let manifest: Self = serde_json::from_slice(body).map_err(|error| damaged(&error.to_string()))?;
        // These become paths, so none may lead out of its folder.
        let plain = |name: &String| name.starts_with(char::is_alphanumeric) && !name.contains(['/', '\\']);
        let state = &manifest.content.keyed_state;
        let named =
            state.blobs().all(|blob| plain(&blob.checksum) && manifest.files.get(&blob.checksum).is_some_and(plain));
        if named && state.base.keys().all(plain) { Ok(manifest) } else { Err(damaged("it names a file wrongly")) }
    }
}
