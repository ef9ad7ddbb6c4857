//! Keeps two programs from writing one CSV.

use crate::support::error::{Error, Result};
use crate::support::files;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

/// Held by the one run that writes a CSV. It is a file of its own, because the CSV gets replaced.
pub struct Lock {
    path: PathBuf,
    /// Closing it releases the lock.
    _file: File,
}

impl Lock {
    pub fn take(csv: &Path) -> Result<Self> {
        let path = sibling(csv, ".", ".lock");
        files::create_folder(files::folder_of(csv))?;
        loop {
            let file = File::create(&path)
                .map_err(|cause| Error::io("write", csv, cause).help("choose another place with --out"))?;
            // Any other failure is a file system without locks, which is no reason not to measure.
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                let error = Error::invalid(format!("another run is writing {}", csv.display()));
                return Err(error.help("wait for it, or choose another file with --out"));
            }
            // The last holder may have removed the file between the opening and the locking.
            if path.exists() {
                return Ok(Self { path, _file: file });
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

/// LibreOffice and Excel mark a file that they have open; saving it there would undo a run.
pub fn is_open_in_spreadsheet(csv: &Path) -> bool {
    csv.exists() && (sibling(csv, ".~lock.", "#").exists() || sibling(csv, "~$", "").exists())
}

fn sibling(path: &Path, before: &str, after: &str) -> PathBuf {
    path.with_file_name(format!("{before}{}{after}", path.file_name().unwrap_or_default().display()))
}
