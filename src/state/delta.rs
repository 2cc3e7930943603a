//! Writes one sorted file of changes. It is both the update to the store and a part of the checkpoint.

use std::ops::Range;
use std::path::PathBuf;

use rocksdb::SstFileWriter;

use super::{Blob, StateDir, rocks};
use crate::error::{Context, Result};

const WRITING: &str = "writing state to `state.dir`";

pub enum Edit {
    Put(Box<[u8]>, Box<[u8]>),
    Delete(Box<[u8]>),
    DeleteRange(Range<Vec<u8>>),
}

/// Keys must come in order. A range delete does not cover keys of the same file.
pub struct DeltaWriter<'a> {
    file: SstFileWriter<'a>,
    edits: Option<Vec<Edit>>,
    is_empty: bool,
}

impl DeltaWriter<'_> {
    pub fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.note(|| Edit::Put(key.into(), value.into()));
        self.file.put(key, value).or_unavailable(WRITING)
    }

    pub fn delete(&mut self, key: &[u8]) -> Result<()> {
        self.note(|| Edit::Delete(key.into()));
        self.file.delete(key).or_unavailable(WRITING)
    }

    pub fn delete_range(&mut self, range: Range<Vec<u8>>) -> Result<()> {
        self.file.delete_range(&range.start, &range.end).or_unavailable(WRITING)?;
        self.note(|| Edit::DeleteRange(range));
        Ok(())
    }

    fn note(&mut self, edit: impl FnOnce() -> Edit) {
        self.is_empty = false;
        if let Some(edits) = &mut self.edits {
            edits.push(edit());
        }
    }
}

pub struct Written {
    pub blob: Blob,
    /// Another name for the blob's file, which the backend may take away.
    pub spare: PathBuf,
    pub edits: Vec<Edit>,
}

/// `None` if `fill` wrote nothing.
pub fn write(
    dir: &StateDir,
    keep_edits: bool,
    fill: impl FnOnce(&mut DeltaWriter) -> Result<()>,
) -> Result<Option<Written>> {
    let (options, path) = (rocks::file_options(), dir.temporary());
    let file = SstFileWriter::create(&options);
    file.open(&path).or_unavailable(WRITING)?;
    let mut writer = DeltaWriter { file, edits: keep_edits.then(Vec::new), is_empty: true };
    fill(&mut writer)?;
    if writer.is_empty {
        std::fs::remove_file(&path).or_unavailable(WRITING)?;
        return Ok(None);
    }
    writer.file.finish().or_unavailable(WRITING)?;
    Ok(Some(Written { blob: dir.keep(&path)?, spare: path, edits: writer.edits.unwrap_or_default() }))
}
