//! Reads a file in any order, and only ever gives the bytes that it held when it was hashed.
//!
//! Times of modification are too coarse to tell that, and a copy might not fit in memory, so each block has a hash.

use crate::support::digest::{self, Digest};
use crate::support::error::{Error, Kind, Result};
use blake3::hazmat::{ChainingValue, HasherExt, Mode, merge_subtrees_non_root, merge_subtrees_root};
use std::fs::File;
use std::io::{self, BufRead, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

/// Fits a core's cache. A power of two, so that a block is a subtree of BLAKE3 and one pass gives every hash.
const BLOCK_BYTES: usize = 1 << 20;

/// A file with the hashes that every read is checked against.
#[derive(Debug)]
pub struct HashedFile {
    path: PathBuf,
    pub bytes: u64,
    /// The BLAKE3 hash of the whole file.
    pub digest: Digest,
    /// The length in its metadata, which on a virtual file system is not `bytes`.
    listed_bytes: u64,
    block_hashes: Vec<ChainingValue>,
    is_stale: AtomicBool,
}

impl HashedFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let listed_bytes = file.metadata()?.len();
        let mut block = Vec::with_capacity(BLOCK_BYTES);
        read_block(&file, &mut block)?;
        // BLAKE3 hashes its root apart from other nodes, and in a short file that is the first block.
        let mut root = blake3::hash(&block);
        let mut bytes = 0;
        let mut block_hashes = Vec::new();
        while !block.is_empty() {
            block_hashes.push(block_hash(bytes, &block));
            bytes += block.len() as u64;
            // Only the last block may be short, even if the file is growing.
            if block.len() < BLOCK_BYTES {
                break;
            }
            read_block(&file, &mut block)?;
        }
        if block_hashes.len() > 1 {
            let [left, right] = children(&block_hashes);
            root = merge_subtrees_root(&left, &right, Mode::Hash);
        }
        let digest = digest::shortened(root);
        Ok(Self { path: path.into(), bytes, digest, listed_bytes, block_hashes, is_stale: AtomicBool::new(false) })
    }

    /// Whether the file has been found to differ from its hashes.
    pub fn is_stale(&self) -> bool {
        self.is_stale.load(Ordering::Relaxed)
    }

    /// Marks the file as stale, and gives the error that says so.
    pub fn changed(&self) -> Error {
        self.is_stale.store(true, Ordering::Relaxed);
        Error::new(Kind::Disturbed, format!("{} changed while it was in use", self.path.display()))
    }

    /// Fails if the path no longer names a file of the same length.
    pub fn check_length(&self) -> Result<()> {
        match self.path.metadata() {
            Ok(found) if found.is_file() && found.len() == self.listed_bytes => Ok(()),
            _ => Err(self.changed()),
        }
    }

    /// Fills `out` from byte `offset` on, with a share of the blocks for each core.
    pub fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        if offset.saturating_add(out.len() as u64) > self.bytes {
            return Err(Error::io("read", &self.path, "it is too short"));
        }
        self.check_length()?;
        let share_bytes = out.len().div_ceil(rayon::current_num_threads()).next_multiple_of(BLOCK_BYTES);
        if out.len() <= share_bytes {
            return self.read_blocks(offset, out);
        }
        // Not rayon's threads: callers hold locks, and while rayon waits it runs other tasks, which may want them.
        std::thread::scope(|scope| {
            let mut readers = Vec::new();
            for (share, start) in out.chunks_mut(share_bytes).zip((offset..).step_by(share_bytes)) {
                readers.push(scope.spawn(move || self.read_blocks(start, share)));
            }
            for reader in readers {
                reader.join().map_err(|_| Error::runtime("a thread that read a data file failed"))??;
            }
            Ok(())
        })
    }

    /// Each block passes through memory of our own, as `out` may be a device's mapping, which is slow to read back.
    fn read_blocks(&self, offset: u64, mut out: &mut [u8]) -> Result<()> {
        let mut unwanted = (offset % BLOCK_BYTES as u64) as usize;
        let mut start = offset - unwanted as u64;
        let mut file = File::open(&self.path).map_err(|cause| self.failed(cause))?;
        file.seek(SeekFrom::Start(start)).map_err(|cause| self.failed(cause))?;
        let mut block = vec![0; self.bytes.min(BLOCK_BYTES as u64) as usize];
        while !out.is_empty() {
            block.truncate((self.bytes - start).min(BLOCK_BYTES as u64) as usize);
            file.read_exact(&mut block).map_err(|cause| self.failed(cause))?;
            if block_hash(start, &block) != self.block_hashes[(start / BLOCK_BYTES as u64) as usize] {
                return Err(self.changed());
            }
            let (filled, rest) = out.split_at_mut(out.len().min(block.len() - unwanted));
            filled.copy_from_slice(&block[unwanted..][..filled.len()]);
            out = rest;
            unwanted = 0;
            start += block.len() as u64;
        }
        Ok(())
    }

    fn failed(&self, cause: io::Error) -> Error {
        match cause.kind() {
            ErrorKind::NotFound | ErrorKind::UnexpectedEof => self.changed(),
            _ => Error::io("read", &self.path, cause),
        }
    }

    /// The checked bytes as a stream, for a decoder.
    pub fn reader(&self) -> Reader<'_> {
        Reader { file: self, position: 0, block: Vec::new(), block_start: 0 }
    }
}

fn read_block(file: &File, block: &mut Vec<u8>) -> io::Result<usize> {
    block.clear();
    file.take(BLOCK_BYTES as u64).read_to_end(block)
}

/// `block` must not be empty, and `start` must be a multiple of [`BLOCK_BYTES`].
fn block_hash(start: u64, block: &[u8]) -> ChainingValue {
    blake3::Hasher::new().set_input_offset(start).update(block).finalize_non_root()
}

/// The two children of the node above two or more blocks. BLAKE3 fills the left one first.
fn children(blocks: &[ChainingValue]) -> [ChainingValue; 2] {
    let (left, right) = blocks.split_at(blocks.len().next_power_of_two() / 2);
    [subtree_hash(left), subtree_hash(right)]
}

fn subtree_hash(blocks: &[ChainingValue]) -> ChainingValue {
    if let [only] = blocks {
        return *only;
    }
    let [left, right] = children(blocks);
    merge_subtrees_non_root(&left, &right, Mode::Hash)
}

/// A position in a [`HashedFile`]. It keeps its block through seeks, as each block that is read is hashed whole.
pub struct Reader<'a> {
    file: &'a HashedFile,
    position: u64,
    block: Vec<u8>,
    block_start: u64,
}

impl BufRead for Reader<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.position >= self.file.bytes {
            return Ok(&[]);
        }
        let start = self.position - self.position % BLOCK_BYTES as u64;
        if self.block.is_empty() || self.block_start != start {
            let mut block = vec![0; (self.file.bytes - start).min(BLOCK_BYTES as u64) as usize];
            self.file.read_at(start, &mut block).map_err(|error| io::Error::other(error.to_string()))?;
            self.block = block;
            self.block_start = start;
        }
        Ok(&self.block[(self.position - start) as usize..])
    }

    fn consume(&mut self, count: usize) {
        self.position += count as u64;
    }
}

impl Read for Reader<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(out)?;
        self.consume(count);
        Ok(count)
    }
}

impl Seek for Reader<'_> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
            SeekFrom::End(distance) => self.file.bytes.checked_add_signed(distance),
        };
        self.position = position.ok_or(ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use tempfile::NamedTempFile;

    /// No two blocks of it are alike.
    fn pattern(length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        blake3::Hasher::new().finalize_xof().fill(&mut bytes);
        bytes
    }

    fn hashed(bytes: &[u8]) -> (NamedTempFile, HashedFile) {
        let stored = NamedTempFile::new().unwrap();
        std::fs::write(&stored, bytes).unwrap();
        let file = HashedFile::open(stored.path()).unwrap();
        (stored, file)
    }

    #[test]
    fn the_digest_is_that_of_the_whole_file() {
        let whole_blocks = (1..=7).map(|count| count * BLOCK_BYTES);
        for length in whole_blocks.flat_map(|length| [length - 1, length, length + 1]).chain([0, 1, 1024, 1025]) {
            let bytes = pattern(length);
            let (_stored, file) = hashed(&bytes);
            assert_eq!((file.bytes, file.digest), (length as u64, digest::of_bytes(&bytes)), "{length} bytes");
        }
    }

    #[test]
    fn any_range_can_be_read() {
        let bytes = pattern(5 * BLOCK_BYTES + 77);
        let (_stored, file) = hashed(&bytes);
        let edges = [0, 1, BLOCK_BYTES - 1, BLOCK_BYTES, 3 * BLOCK_BYTES + 128, 5 * BLOCK_BYTES, bytes.len()];
        for (number, &start) in edges.iter().enumerate() {
            for &end in &edges[number..] {
                let mut out = vec![0; end - start];
                file.read_at(start as u64, &mut out).unwrap();
                assert!(out == bytes[start..end], "{start}..{end}");
            }
        }
        assert!(file.read_at(bytes.len() as u64, &mut [0]).is_err());
        assert!(!file.is_stale());
    }

    #[test]
    fn one_changed_bit_fails_the_reads_that_touch_its_block() {
        let original = pattern(3 * BLOCK_BYTES + 5);
        for changed_block in 0..4 {
            let (stored, file) = hashed(&original);
            let mut bytes = original.clone();
            bytes[changed_block * BLOCK_BYTES + 4] ^= 1;
            std::fs::write(&stored, &bytes).unwrap();
            for block in 0..4 {
                assert_eq!(file.read_at((block * BLOCK_BYTES) as u64, &mut [0]).is_err(), block == changed_block);
            }
            assert_eq!(file.read_at(0, &mut bytes).unwrap_err().kind(), Kind::Disturbed);
            assert!(file.is_stale());
        }
    }

    #[test]
    fn a_decoder_is_given_only_the_hashed_bytes() {
        let (stored, file) = hashed(b"old");
        assert_eq!(io::read_to_string(file.reader()).unwrap(), "old");
        std::fs::write(&stored, b"new").unwrap();
        assert!(io::read_to_string(file.reader()).is_err());
        assert!(file.is_stale());
    }
}
