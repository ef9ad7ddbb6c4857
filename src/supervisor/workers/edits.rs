//! Notices a file that is edited during a run. Each new worker reads the files again, and may find another version.

use crate::supervisor::observer::Observer;
use crate::support::digest::Digest;
use crate::support::reads::FileRead;
use indexmap::IndexSet;
use std::collections::HashMap;

/// The files that the workers of one experiment have read, on any device.
#[derive(Default)]
pub struct Edits {
    first_digests: HashMap<String, Digest>,
    edited_paths: IndexSet<String>,
}

impl Edits {
    pub fn take_in(&mut self, reads: Vec<FileRead>, observer: &dyn Observer) {
        for FileRead { path, digest } in reads {
            let first_digest = *self.first_digests.entry(path.clone()).or_insert(digest);
            if digest != first_digest && self.edited_paths.insert(path.clone()) {
                observer.warn(&format!(
                    "{path} changed while it was in use; later rows see it as it is now, \
                     and --resume measures the earlier ones again"
                ));
            }
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.first_digests.keys().map(String::as_str)
    }

    /// The notes of a row that is measured now.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.edited_paths.iter().map(|path| format!("measured after {path} changed during the run"))
    }
}
