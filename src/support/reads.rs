//! Which version of each of the user's files was read.

use super::digest::Digest;
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

/// One reading of a shader, an include or a data file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileRead {
    /// As it is shown to the user.
    pub path: String,
    pub digest: Digest,
}

/// The readings that have not been reported yet. Clones share them.
#[derive(Clone, Default)]
pub struct ReadLog(Arc<Mutex<Vec<FileRead>>>);

impl ReadLog {
    pub fn record(&self, path: &Path, digest: Digest) {
        let read = FileRead { path: path.display().to_string(), digest };
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(read);
    }

    pub fn take(&self) -> Vec<FileRead> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
