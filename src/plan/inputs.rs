//! The shaders and data files that points share.

use super::evaluate::optional;
use crate::data::{DataFile, Wanted};
use crate::experiment::Point;
use crate::expr::Expr;
use crate::shader::{Compiler, Language, ShaderSource};
use crate::support::cache::Memo;
use crate::support::digest::{self, Digest};
use crate::support::error::{Kind, Result};
use crate::support::files;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

/// Few, as each may be held in memory whole.
const KEPT_DATA_FILES: usize = 16;
/// As many as the compiler keeps modules.
const KEPT_INLINE_SOURCES: usize = 128;

/// What planning reads from files, each only once unless it changes.
pub struct Inputs {
    pub compiler: Compiler,
    data_files: Memo<DataFileKey, Arc<Mutex<Option<Opened>>>>,
    inline_sources: Memo<Digest, Result<Arc<ShaderSource>>>,
}

#[derive(PartialEq, Eq, Hash)]
struct DataFileKey {
    path: PathBuf,
    wanted: Wanted,
}

/// The last attempt to open a data file.
struct Opened {
    file: Result<Arc<DataFile>>,
    stamp: Option<Stamp>,
}

/// A cheap sign that a file has changed. It can miss a change, so it only decides when a failure is tried again.
#[derive(PartialEq)]
struct Stamp {
    bytes: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        Some(Self { bytes: metadata.len(), modified: metadata.modified().ok() })
    }
}

impl Opened {
    fn is_current(&self, path: &Path) -> bool {
        match &self.file {
            Ok(file) => !file.is_stale(),
            Err(error) => error.kind() != Kind::Disturbed && self.stamp == Stamp::of(path),
        }
    }
}

impl Inputs {
    pub fn new(compiler: Compiler) -> Self {
        Self { compiler, data_files: Memo::new(KEPT_DATA_FILES), inline_sources: Memo::new(KEPT_INLINE_SOURCES) }
    }

    /// The file that `path` and `key` name at `point`, opened anew if it was found to have changed.
    ///
    /// Two calls can therefore give two versions. The one that a point's identity names is in its job.
    pub fn data_file(&self, path: &Expr, key: &Option<Expr>, point: &Point, wanted: Wanted) -> Result<Arc<DataFile>> {
        let resolved = files::resolve(point.space.experiment.folder(), &path.text(point)?);
        let key = optional(key, point, |name| Ok(name.to_string()))?;
        self.open(&resolved, Wanted { key, ..wanted }.narrowed_to(&resolved)).map_err(|error| error.at(&path.place))
    }

    fn open(&self, path: &Path, wanted: Wanted) -> Result<Arc<DataFile>> {
        let entry = self.data_files.get(DataFileKey { path: path.into(), wanted: wanted.clone() }, Arc::default);
        let mut last = entry.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(opened) = &*last
            && opened.is_current(path)
        {
            return opened.file.clone();
        }
        let stamp = Stamp::of(path);
        let file = DataFile::open(path, &wanted).map(Arc::new);
        if let Ok(file) = &file {
            self.compiler.reads.record(path, file.stored_digest());
        }
        *last = Some(Opened { file: file.clone(), stamp });
        file
    }

    /// The shader whose `text` starts on `first_line` of the experiment at `path`.
    pub(super) fn inline_source(
        &self,
        text: String,
        path: &Path,
        first_line: usize,
        language: Option<Language>,
    ) -> Result<Arc<ShaderSource>> {
        let key = digest::of(&(&text, path, first_line, language));
        self.inline_sources
            .get(key, || ShaderSource::inline(text, path, first_line).in_language(language).map(Arc::new))
    }
}
