//! Finds the files that a shader includes, and records where it looked.

use super::text::{LARGEST_SOURCE, TOO_LARGE};
use crate::support::cache::Memo;
use crate::support::digest::Digest;
use crate::support::encoding::stable_digest;
use crate::support::error::Result;
use crate::support::files;
use crate::support::reads::ReadLog;
use serde::{Deserialize, Serialize};
use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Deeper than this, a file is surely including itself.
const DEEPEST_INCLUDE: usize = 64;
/// Even an empty file costs this much of the limit on size, which bounds includes that multiply.
const LEAST_BYTES_PER_INCLUDE: usize = 4096;
/// More than the headers of a large engine.
const REMEMBERED_FILES: usize = 1024;

/// A file that a shader includes.
pub struct IncludedFile {
    pub path: PathBuf,
    pub text: String,
    digest: Digest,
}

impl IncludedFile {
    fn read(path: &Path) -> Result<Self> {
        let text = files::read_text(path, LARGEST_SOURCE)?;
        Ok(Self { path: path.into(), digest: stable_digest(&text), text })
    }
}

/// A path that an include tried, with the digest of what it found there.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Lookup {
    path: PathBuf,
    pub found: Option<Digest>,
}

/// The included files, each read once, so that editing one cannot change a sweep half way.
pub struct IncludeCache {
    files: Memo<PathBuf, Result<Arc<IncludedFile>>>,
    reads: ReadLog,
}

impl IncludeCache {
    pub fn new(reads: ReadLog) -> Self {
        Self { files: Memo::new(REMEMBERED_FILES), reads }
    }

    /// Whether the same lookup would find the same now.
    pub fn is_current(&self, lookup: &Lookup) -> bool {
        self.file(&lookup.path).as_ref().map(digest_of) == lookup.found
    }

    /// None where there is no such file.
    fn file(&self, path: &Path) -> Option<Result<Arc<IncludedFile>>> {
        if !files::exists(path) {
            return None;
        }
        Some(self.files.get(path.into(), || {
            let file = IncludedFile::read(path)?;
            self.reads.record(path, file.digest);
            Ok(Arc::new(file))
        }))
    }
}

/// A file that cannot be read is known by its error.
fn digest_of(file: &Result<Arc<IncludedFile>>) -> Digest {
    match file {
        Ok(file) => file.digest,
        Err(error) => stable_digest(&error.to_string()),
    }
}

/// The includes of one compilation. A front end reads no file in another way, or the caches would miss its edits.
pub struct Includes<'a> {
    cache: &'a IncludeCache,
    pub folders: &'a [PathBuf],
    lookups: RefCell<Vec<Lookup>>,
}

impl<'a> Includes<'a> {
    pub fn new(cache: &'a IncludeCache, folders: &'a [PathBuf]) -> Self {
        Self { cache, folders, lookups: RefCell::default() }
    }

    /// Starts one reading of the source, which has the whole limit on size to itself.
    pub fn search(&self) -> Search<'_> {
        Search { includes: self, bytes: Cell::new(0) }
    }

    /// The files that have been read so far.
    pub fn found(&self) -> Vec<Arc<IncludedFile>> {
        self.lookups.borrow().iter().filter_map(|lookup| self.cache.file(&lookup.path)?.ok()).collect()
    }

    /// Every path that was tried, once each and in order.
    pub fn into_lookups(self) -> Vec<Lookup> {
        self.lookups.into_inner()
    }

    fn look_up(&self, path: PathBuf) -> Option<Result<Arc<IncludedFile>>> {
        let file = self.cache.file(&path);
        let lookup = Lookup { path, found: file.as_ref().map(digest_of) };
        let mut lookups = self.lookups.borrow_mut();
        if !lookups.contains(&lookup) {
            lookups.push(lookup);
        }
        file
    }
}

/// Finds the includes of one reading of a source, and holds them to the limits.
pub struct Search<'a> {
    includes: &'a Includes<'a>,
    bytes: Cell<u64>,
}

impl Search<'_> {
    /// Looks for `name` in `first_folder`, and then in the experiment's `include` folders.
    pub fn find(&self, name: &str, first_folder: Option<&Path>, depth: usize) -> Result<Arc<IncludedFile>> {
        let found = self.find_any(name, first_folder, depth)?;
        found.ok_or_else(|| format!("cannot find {name}; add its folder to `include`").into())
    }

    /// The same for a file that may be missing.
    pub fn find_any(&self, name: &str, first_folder: Option<&Path>, depth: usize) -> Result<Option<Arc<IncludedFile>>> {
        if depth > DEEPEST_INCLUDE {
            return Err("includes are nested past the limit of 64 levels; guard a circular include with #ifndef".into());
        }
        for folder in first_folder.into_iter().chain(self.includes.folders.iter().map(PathBuf::as_path)) {
            let Some(file) = self.includes.look_up(files::resolve(folder, name)) else { continue };
            let file = file?;
            self.bytes.set(self.bytes.get() + file.text.len().max(LEAST_BYTES_PER_INCLUDE) as u64);
            if self.bytes.get() > LARGEST_SOURCE {
                return Err(TOO_LARGE.into());
            }
            return Ok(Some(file));
        }
        Ok(None)
    }
}
