//! The `history/` folder, where a file goes before any of its rows is dropped.

use crate::support::error::{Error, Result};
use crate::support::files;
use jiff::Timestamp;
use std::path::{Path, PathBuf};

/// Moves the file away, to make room for a new run's.
pub fn move_to_history(path: &Path) -> Result<()> {
    std::fs::rename(path, place_in_history(path)?).map_err(|cause| Error::io("keep a copy of", path, cause))
}

/// Keeps a copy, which appears whole or not at all, and returns its path.
pub fn copy_to_history(path: &Path) -> Result<PathBuf> {
    let copy = place_in_history(path)?;
    files::replace(&copy, |out| std::io::copy(&mut std::fs::File::open(path)?, out).map(drop))?;
    Ok(copy)
}

fn place_in_history(path: &Path) -> Result<PathBuf> {
    let folder = files::folder_of(path).join("history");
    files::create_folder(&folder)?;
    Ok(dated_name(path, &folder))
}

/// A free name in `folder` for `path`, with the time of its last change.
pub fn dated_name(path: &Path, folder: &Path) -> PathBuf {
    let modified = path.metadata().and_then(|found| found.modified()).ok();
    let changed = modified.and_then(|time| Timestamp::try_from(time).ok()).unwrap_or_else(Timestamp::now);
    let stem = format!("{}.{}", path.file_stem().unwrap_or_default().display(), changed.strftime("%Y%m%dT%H%M%SZ"));
    let extension = path.extension().unwrap_or("csv".as_ref()).display();
    let mut name = folder.join(format!("{stem}.{extension}"));
    let mut number = 1u64;
    while name.exists() {
        number += 1;
        name = folder.join(format!("{stem}-{number}.{extension}"));
    }
    name
}
