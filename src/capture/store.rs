//! The files of code and data: where they are in the recording, and their way into the output's folder.

use crate::support::digest;
use crate::support::error::{Error, Result};
use crate::support::files;
use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

/// Enough of a hash to tell the files of a capture apart.
const NAME_LENGTH: usize = 16;

/// A file that an experiment names.
#[derive(Clone, Debug, PartialEq)]
pub struct Needed {
    /// In the recording.
    pub name: String,
    /// From the output's folder.
    pub path: String,
}

impl Needed {
    pub fn code(name: &str) -> Self {
        Self::at("shaders", name, "spv")
    }

    pub fn data(name: &str) -> Self {
        Self::at("data", name, "raw")
    }

    fn at(folder: &str, name: &str, extension: &str) -> Self {
        let short: String = name.chars().take(NAME_LENGTH).collect();
        Self { name: name.into(), path: format!("{folder}/{short}.{extension}") }
    }
}

/// Contents by the hash that names them, so that each is kept once.
pub struct Store {
    recording: PathBuf,
    pub output: PathBuf,
    moved: HashMap<String, PathBuf>,
}

impl Store {
    pub fn new(recording: &Path, output: &Path) -> Self {
        Self { recording: recording.into(), output: output.into(), moved: HashMap::new() }
    }

    fn path_of(&self, name: &str) -> PathBuf {
        self.moved.get(name).cloned().unwrap_or_else(|| self.recording.join(name))
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        files::read(&self.path_of(name), u64::MAX - 1)
    }

    pub fn is_all_zeros(&self, name: &str) -> Result<bool> {
        let path = self.path_of(name);
        let failed = |cause| Error::io("read", &path, cause);
        let mut reader = BufReader::new(File::open(&path).map_err(failed)?);
        loop {
            let bytes = reader.fill_buf().map_err(failed)?;
            if bytes.is_empty() || bytes.iter().any(|byte| *byte != 0) {
                return Ok(bytes.is_empty());
            }
            let length = bytes.len();
            reader.consume(length);
        }
    }

    /// Gives the name of these contents, as the layer would.
    pub fn add(&self, contents: &[u8]) -> Result<String> {
        let name = digest::hex(&digest::of_bytes(contents));
        if !self.path_of(&name).exists() {
            files::write(&self.path_of(&name), contents)?;
        }
        Ok(name)
    }

    pub fn keep(&mut self, needed: &Needed) -> Result<()> {
        let (source, target) = (self.path_of(&needed.name), self.output.join(&needed.path));
        files::create_folder(files::folder_of(&target))?;
        std::fs::rename(source, &target).map_err(|cause| Error::io("write", &target, cause))?;
        self.moved.insert(needed.name.clone(), target);
        Ok(())
    }
}
