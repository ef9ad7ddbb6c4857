//! Caches for compiled code: one on disk that runs share, and one in memory.

use crate::support::digest::{self, Digest};
use crate::support::files;
use std::collections::HashMap;
use std::hash::Hash;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

/// One file for each entry, written whole and led by its checksum. Any failure is a miss.
pub struct DiskCache {
    folder: PathBuf,
    limit: u64,
    /// Bytes written since the last trim; starts full, so that a run's first write trims.
    unchecked: AtomicU64,
}

impl DiskCache {
    pub fn open() -> Self {
        let megabytes = std::env::var("RUNNER_CACHE_MB").ok().and_then(|text| text.parse::<u32>().ok()).unwrap_or(512);
        Self::new(files::cache_folder().join("compiled"), u64::from(megabytes) << 20)
    }

    fn new(folder: PathBuf, limit: u64) -> Self {
        Self { folder, limit, unchecked: AtomicU64::new(limit) }
    }

    fn path(&self, key: &Digest) -> PathBuf {
        self.folder.join(digest::hex(&digest::of(&(env!("CARGO_PKG_VERSION"), key))))
    }

    pub fn get(&self, key: &Digest) -> Option<Vec<u8>> {
        let stored = std::fs::read(self.path(key)).ok()?;
        let (checksum, contents) = stored.split_first_chunk()?;
        let _ = std::fs::File::options()
            .append(true)
            .open(self.path(key))
            .and_then(|file| file.set_modified(SystemTime::now()));
        (*checksum == digest::of(&(key, contents))).then(|| contents.to_vec())
    }

    pub fn put(&self, key: &Digest, contents: &[u8]) {
        let _ = files::write(&self.path(key), [&digest::of(&(key, contents))[..], contents].concat());
        let size = contents.len() as u64;
        if self.unchecked.fetch_add(size, Ordering::Relaxed) + size > self.limit / 8 {
            self.unchecked.store(0, Ordering::Relaxed);
            self.trim();
        }
    }

    /// Drops the least recently used entries, leaving room for what is written before the next trim.
    fn trim(&self) {
        let describe = |entry: std::fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        };
        let mut entries: Vec<_> =
            std::fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(describe).collect();
        entries.sort();
        let mut kept = 0;
        for (_, size, path) in entries.into_iter().rev() {
            kept += size;
            if kept > self.limit - self.limit / 8 {
                let _ = std::fs::remove_file(path);
            }
        }
    }
}

/// Computes each value once, however many threads ask, and keeps only the recently used ones.
pub struct Memo<K, V> {
    capacity: usize,
    /// The newer and the older generation.
    generations: Mutex<[HashMap<K, Arc<OnceLock<V>>>; 2]>,
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, generations: Mutex::default() }
    }

    pub fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let mut generations = self.generations.lock().unwrap_or_else(PoisonError::into_inner);
        let [newer, older] = &mut *generations;
        let cell = newer.get(&key).cloned().unwrap_or_else(|| {
            let cell = older.remove(&key).unwrap_or_default();
            if newer.len() >= self.capacity {
                *older = std::mem::take(newer);
            }
            newer.insert(key, cell.clone());
            cell
        });
        drop(generations);
        cell.get_or_init(compute).clone()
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
}
