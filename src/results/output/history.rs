//! The `history/` folder, where a file goes before any of its rows is dropped.

use crate::support::error::{Error, Result};
use crate::support::files;
use jiff::Timestamp;
use std::path::{Path, PathBuf};

/// Moves the file away, to make room for a new run's.
pub fn move_to_history(csv: &Path) -> Result<()> {
    std::fs::rename(csv, place_in_history(csv)?).map_err(|cause| Error::io("keep a copy of", csv, cause))
}

/// Keeps a copy, which appears whole or not at all, and returns its path.
pub fn copy_to_history(csv: &Path) -> Result<PathBuf> {
    let copy = place_in_history(csv)?;
    files::replace(&copy, |out| std::io::copy(&mut std::fs::File::open(csv)?, out).map(drop))?;
    Ok(copy)
}

fn place_in_history(csv: &Path) -> Result<PathBuf> {
    let folder = files::folder_of(csv).join("history");
    files::create_folder(&folder)?;
    Ok(dated_name(csv, &folder))
}

/// A free name in `folder` for `csv`, with the time of its last change.
pub fn dated_name(csv: &Path, folder: &Path) -> PathBuf {
    let modified = csv.metadata().and_then(|found| found.modified()).ok();
    let changed = modified.and_then(|time| Timestamp::try_from(time).ok()).unwrap_or_else(Timestamp::now);
    let stem = format!("{}.{}", csv.file_stem().unwrap_or_default().display(), changed.strftime("%Y%m%dT%H%M%SZ"));
    let mut name = folder.join(format!("{stem}.csv"));
    let mut number = 1u64;
    while name.exists() {
        number += 1;
        name = folder.join(format!("{stem}-{number}.csv"));
    }
    name
}
