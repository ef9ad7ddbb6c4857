//! Large results that are kept for later points, within a bound on their memory.

use super::digest::Digest;
use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Each look-up passes over all entries.
const MOST_ENTRIES: usize = 256;

/// Values under the digest of all that they depend on. The least recently used go first.
pub struct Kept<V> {
    most_bytes: u64,
    /// The most recently used is last.
    entries: Mutex<VecDeque<Entry<V>>>,
}

struct Entry<V> {
    key: Digest,
    bytes: u64,
    value: V,
}

impl<V: Clone> Kept<V> {
    pub fn new(most_bytes: u64) -> Self {
        Self { most_bytes, entries: Mutex::default() }
    }

    pub fn most_bytes(&self) -> u64 {
        self.most_bytes
    }

    pub fn get(&self, key: &Digest) -> Option<V> {
        let mut entries = self.entries();
        let position = entries.iter().position(|entry| entry.key == *key)?;
        let entry = entries.remove(position)?;
        let value = entry.value.clone();
        entries.push_back(entry);
        Some(value)
    }

    /// A value that is past the bound by itself is not kept.
    pub fn put(&self, key: Digest, value: V, bytes: u64) {
        if bytes > self.most_bytes {
            return;
        }
        let mut entries = self.entries();
        entries.push_back(Entry { key, bytes, value });
        while entries.len() > MOST_ENTRIES || entries.iter().map(|entry| entry.bytes).sum::<u64>() > self.most_bytes {
            entries.pop_front();
        }
    }

    fn entries(&self) -> MutexGuard<'_, VecDeque<Entry<V>>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_make_room() {
        let kept = Kept::new(10);
        kept.put([1; 16], 'a', 4);
        kept.put([2; 16], 'b', 4);
        assert_eq!(kept.get(&[1; 16]), Some('a'));
        kept.put([3; 16], 'c', 4);
        kept.put([4; 16], 'd', 11);
        assert_eq!([1, 2, 3, 4].map(|key| kept.get(&[key; 16])), [Some('a'), None, Some('c'), None]);
    }
}
