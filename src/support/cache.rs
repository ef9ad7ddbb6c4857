//! Caches for compiled code: one on disk that runs share, and one in memory.

use crate::support::digest::{self, Digest};
use crate::support::files;
use std::collections::HashMap;
use std::fs::{DirEntry, File};
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

/// The size of the cache on disk, unless `RUNNER_CACHE_MB` gives another.
const DEFAULT_MEGABYTES: u32 = 512;

/// A trim lists the whole folder, so it waits until one part in this many of the limit has been written.
const TRIMS_PER_LIMIT: u64 = 8;

/// One file for each entry, written whole and led by its checksum. Any failure is a miss.
pub struct DiskCache {
    folder: PathBuf,
    limit: u64,
    /// Bytes written since the last trim; starts full, so that a run's first write trims.
    unchecked: AtomicU64,
}

impl DiskCache {
    /// The user's cache of compiled code.
    pub fn open() -> Self {
        let setting = std::env::var("RUNNER_CACHE_MB").unwrap_or_default();
        let megabytes = setting.parse().unwrap_or(DEFAULT_MEGABYTES);
        Self::new(files::cache_folder().join("compiled"), u64::from(megabytes) << 20)
    }

    fn new(folder: PathBuf, limit: u64) -> Self {
        Self { folder, limit, unchecked: AtomicU64::new(limit) }
    }

    fn path(&self, key: &Digest) -> PathBuf {
        self.folder.join(digest::hex(&digest::of(&(env!("CARGO_PKG_VERSION"), key))))
    }

    pub fn get(&self, key: &Digest) -> Option<Vec<u8>> {
        let path = self.path(key);
        let stored = std::fs::read(&path).ok()?;
        let (stored_checksum, contents) = stored.split_first_chunk()?;
        mark_used(&path);
        if *stored_checksum != checksum(key, contents) {
            return None;
        }
        Some(contents.to_vec())
    }

    pub fn put(&self, key: &Digest, contents: &[u8]) {
        let stored = [&checksum(key, contents), contents].concat();
        let _ = files::write(&self.path(key), stored);
        let size = contents.len() as u64;
        let unchecked = self.unchecked.fetch_add(size, Ordering::Relaxed) + size;
        if unchecked > self.bytes_between_trims() {
            self.unchecked.store(0, Ordering::Relaxed);
            self.trim();
        }
    }

    fn bytes_between_trims(&self) -> u64 {
        self.limit / TRIMS_PER_LIMIT
    }

    /// Drops the least recently used entries, leaving room for what is written before the next trim.
    fn trim(&self) {
        let Ok(listing) = std::fs::read_dir(&self.folder) else { return };
        let mut entries: Vec<Entry> = listing.flatten().filter_map(Entry::of).collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.last_used));
        let mut total = 0;
        for entry in entries {
            total += entry.size;
            if total > self.limit - self.bytes_between_trims() {
                let _ = std::fs::remove_file(entry.path);
            }
        }
    }
}

fn checksum(key: &Digest, contents: &[u8]) -> Digest {
    digest::of(&(key, contents))
}

/// Sets the time of modification, since many file systems do not keep the time of access.
fn mark_used(path: &Path) {
    if let Ok(file) = File::options().append(true).open(path) {
        let _ = file.set_modified(SystemTime::now());
    }
}

/// A file of the cache on disk.
struct Entry {
    path: PathBuf,
    size: u64,
    last_used: SystemTime,
}

impl Entry {
    fn of(listed: DirEntry) -> Option<Self> {
        let metadata = listed.metadata().ok()?;
        Some(Self { path: listed.path(), size: metadata.len(), last_used: metadata.modified().ok()? })
    }
}

/// Computes each value once, however many threads ask, and keeps only the recently used ones.
pub struct Memo<K, V> {
    capacity: usize,
    generations: Mutex<Generations<K, V>>,
}

/// When the newer generation is full it becomes the older, and what was still in the older is dropped.
struct Generations<K, V> {
    newer: HashMap<K, Arc<OnceLock<V>>>,
    older: HashMap<K, Arc<OnceLock<V>>>,
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    /// Keeps the last `capacity` values at least, and twice as many at most.
    pub fn new(capacity: usize) -> Self {
        let generations = Generations { newer: HashMap::new(), older: HashMap::new() };
        Self { capacity, generations: Mutex::new(generations) }
    }

    pub fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        self.cell(key).get_or_init(compute).clone()
    }

    /// The place for a key's value. It is filled outside the lock, so that other keys do not wait for it.
    fn cell(&self, key: K) -> Arc<OnceLock<V>> {
        let mut generations = self.generations.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(cell) = generations.newer.get(&key) {
            return cell.clone();
        }
        let cell = generations.older.remove(&key).unwrap_or_default();
        if generations.newer.len() >= self.capacity {
            generations.older = std::mem::take(&mut generations.newer);
        }
        generations.newer.insert(key, cell.clone());
        cell
    }
}

/// The time that making something took. Only its first user reports it; for the others it was a cache hit.
#[derive(Debug, Default)]
pub struct Cost(Mutex<Option<f64>>);

impl Cost {
    pub fn of(milliseconds: Option<f64>) -> Self {
        Self(Mutex::new(milliseconds))
    }

    pub fn take(&self) -> Option<f64> {
        self.0.lock().ok()?.take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_disk_cache_stays_within_its_limit_and_ignores_damage() {
        let folder = tempfile::tempdir().unwrap();
        let cache = DiskCache::new(folder.path().into(), 100_000);
        for number in 0..200u8 {
            cache.put(&[number; 16], &[number; 4000]);
            let size: u64 =
                std::fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().metadata().unwrap().len()).sum();
            assert!(size <= 100_100, "{size} bytes");
        }
        cache.put(&[7; 16], b"whole");
        assert_eq!(cache.get(&[7; 16]).unwrap(), b"whole");
        let mut stored = std::fs::read(cache.path(&[7; 16])).unwrap();
        stored[18] ^= 1;
        std::fs::write(cache.path(&[7; 16]), stored).unwrap();
        assert_eq!(cache.get(&[7; 16]), None);
    }

    #[test]
    fn a_memo_keeps_what_is_used_and_drops_the_rest() {
        let memo = Memo::new(2);
        for key in 0..10 {
            assert_eq!(memo.get(0, || key), 0);
            assert_eq!(memo.get(key, || key), key);
        }
        assert_eq!(memo.get(1, || 100), 100);
    }
}
