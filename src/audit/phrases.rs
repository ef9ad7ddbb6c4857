//! How a verdict names shares and places.

use super::profile::Fork;
use crate::shader::Location;
use std::fmt;
use std::path::Path;

pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// The file without its folder, and the line.
pub fn short_name(location: &Location) -> String {
    let file = Path::new(&*location.file).file_name().unwrap_or_default();
    format!("{}:{}", file.display(), location.line)
}

impl fmt::Display for Fork {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "the {}", self.construct)?;
        match &self.location {
            Some(location) => write!(out, " at {}", short_name(location)),
            None => Ok(()),
        }
    }
}
