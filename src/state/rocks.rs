//! The RocksDB backend. It is written only by ingesting deltas, so it has no log and no memtable to flush.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::Path;

use parking_lot::Mutex;
use rocksdb::checkpoint::Checkpoint;
use rocksdb::{
    BlockBasedIndexType, BlockBasedOptions, Cache, ColumnFamilyDescriptor, DB, DBCompressionType,
    DEFAULT_COLUMN_FAMILY_NAME, IngestExternalFileOptions, LogLevel, Options, ReadOptions,
};

use super::backend::{Backend, FinishSnapshot, Found, Visit};
use super::delta::Edit;
use super::files::link;
use super::{Blob, Snapshot, StateDir};
use crate::error::{Context, Error, Result};

const ROCKSDB: &str = "RocksDB in `state.dir`";

pub struct Rocks {
    db: DB,
    /// The last base, so that its tables are not read again for their checksums.
    last_base: Mutex<BTreeMap<String, Blob>>,
}

fn table_options() -> BlockBasedOptions {
    let mut table = BlockBasedOptions::default();
    table.set_bloom_filter(10.0, false);
    // Filters and indexes in small parts share the block cache, so that all of them fit the budget.
    table.set_index_type(BlockBasedIndexType::TwoLevelIndexSearch);
    table.set_partition_filters(true);
    table.set_cache_index_and_filter_blocks(true);
    table.set_pin_top_level_index_and_filter(true);
    // Fixed, because these files are checkpoints: a newer RocksDB must not change them unasked.
    table.set_format_version(6);
    table
}

/// How a sorted file is laid out, whoever writes it.
pub(super) fn file_options() -> Options {
    let mut options = Options::default();
    options.set_compression_type(DBCompressionType::Lz4);
    options.set_block_based_table_factory(&table_options());
    options
}

fn is_table(name: &str) -> bool {
    name.ends_with(".sst")
}

impl Rocks {
    /// Opens a fresh store that holds `snapshot`, whose blobs are in `dir`.
    pub fn open(dir: &StateDir, snapshot: &Snapshot, cache_bytes: usize) -> Result<Self> {
        let home = dir.temporary();
        fs::create_dir(&home).or_unavailable(ROCKSDB)?;
        for (name, blob) in &snapshot.base {
            if is_table(name) {
                link(&dir.path_of(blob), &home.join(name))?;
            } else {
                // RocksDB may append to these, and a blob must not change.
                fs::copy(dir.path_of(blob), home.join(name)).or_unavailable(ROCKSDB)?;
            }
        }
        let mut table = table_options();
        table.set_block_cache(&Cache::new_lru_cache(cache_bytes));
        let mut options = file_options();
        options.set_block_based_table_factory(&table);
        options.create_if_missing(snapshot.base.is_empty());
        options.set_log_level(LogLevel::Warn);
        options.set_stats_dump_period_sec(0);
        options.set_max_manifest_file_size(1 << 20);
        // Every delta spans all keys, so merging few at a time would rewrite the next level too often.
        options.set_level_zero_file_num_compaction_trigger(12);
        options.set_level_zero_slowdown_writes_trigger(48);
        options.set_level_zero_stop_writes_trigger(96);
        let family = ColumnFamilyDescriptor::new(DEFAULT_COLUMN_FAMILY_NAME, options.clone());
        let db = DB::open_cf_descriptors(&options, &home, [family]).or_unavailable(ROCKSDB)?;
        let rocks = Self { db, last_base: Mutex::new(snapshot.base.clone()) };
        for delta in &snapshot.deltas {
            let spare = dir.temporary();
            link(&dir.path_of(delta), &spare)?;
            rocks.apply(&spare, Vec::new())?;
        }
        Ok(rocks)
    }

    fn keep_files(&self, folder: &Path, dir: &StateDir) -> Result<Snapshot> {
        let mut last_base = self.last_base.lock();
        let mut base = BTreeMap::new();
        for entry in fs::read_dir(folder).or_unavailable(ROCKSDB)? {
            let entry = entry.or_unavailable(ROCKSDB)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let blob = match last_base.get(&name) {
                Some(known) if is_table(&name) => link(&entry.path(), &dir.path_of(known)).map(|()| known.clone())?,
                _ if name.ends_with(".log") || name.starts_with("OPTIONS") => continue,
                _ => dir.keep(&entry.path())?,
            };
            base.insert(name, blob);
        }
        fs::remove_dir_all(folder).or_unavailable(ROCKSDB)?;
        last_base.clone_from(&base);
        Ok(Snapshot { base, deltas: Vec::new() })
    }
}

impl Backend for Rocks {
    fn get_sorted(&self, keys: &[Vec<u8>], found: Found) -> Result<()> {
        let family =
            self.db.cf_handle(DEFAULT_COLUMN_FAMILY_NAME).ok_or_else(|| Error::internal("no column family"))?;
        // Each value that is found pins its block until it is dropped.
        const AT_ONCE: usize = 256;
        for (chunk, keys) in keys.chunks(AT_ONCE).enumerate() {
            for (index, value) in self.db.batched_multi_get_cf(family, keys, true).into_iter().enumerate() {
                if let Some(value) = value.or_unavailable(ROCKSDB)? {
                    found(chunk * AT_ONCE + index, &value)?;
                }
            }
        }
        Ok(())
    }

    fn scan(&self, range: Range<Vec<u8>>, visit: Visit) -> Result<()> {
        let mut options = ReadOptions::default();
        options.set_iterate_upper_bound(range.end);
        options.fill_cache(false);
        let mut entries = self.db.raw_iterator_opt(options);
        entries.seek(range.start);
        while let Some((key, value)) = entries.item()
            && visit(key, value)?.is_continue()
        {
            entries.next();
        }
        entries.status().or_unavailable(ROCKSDB)
    }

    fn wants_edits(&self) -> bool {
        false
    }

    fn apply(&self, file: &Path, _: Vec<Edit>) -> Result<()> {
        let mut options = IngestExternalFileOptions::default();
        options.set_move_files(true);
        self.db.ingest_external_file_opts(&options, vec![file]).or_unavailable(ROCKSDB)
    }

    fn snapshot<'a>(&'a self, dir: &'a StateDir) -> Result<FinishSnapshot<'a>> {
        let folder = dir.temporary();
        Checkpoint::new(&self.db)
            .and_then(|checkpoint| checkpoint.create_checkpoint(&folder))
            .or_unavailable(ROCKSDB)?;
        Ok(Box::new(move || self.keep_files(&folder, dir)))
    }
}

impl Drop for Rocks {
    fn drop(&mut self) {
        // The folder is scratch, so a compaction is not worth waiting for.
        self.db.cancel_all_background_work(false);
    }
}
