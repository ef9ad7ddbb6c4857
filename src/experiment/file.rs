//! The text of an experiment, with what the command line changes in it.

use crate::support::error::{Error, Result};
use crate::support::files;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// Far above any file that someone writes, so that a data file named by mistake is refused unread.
const LARGEST_FILE: u64 = 4 << 20;

/// All that an experiment is made from. Workers get this, so that a file edited mid-run cannot split a sweep.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ExperimentFile {
    pub path: PathBuf,
    pub text: String,
    /// `NAME=VALUE` from `--set`.
    pub settings: Vec<String>,
    /// Expressions from `--where`.
    pub filters: Vec<String>,
}

impl ExperimentFile {
    pub fn read(path: &Path) -> Result<Self> {
        if path.to_str().is_none() {
            return Err(Error::io("read", path, "the path is not valid Unicode"));
        }
        Ok(Self { path: path.into(), text: files::read_text(path, LARGEST_FILE)?, ..Self::default() })
    }
}
