//! A compiler's complaints, cut to fit a row.

use crate::support::error::{Error, Kind};
use crate::support::text::joined;

/// Later errors mostly follow from the first, and all must fit in a row's `reason`.
const SHOWN_ERRORS: usize = 3;
/// An error may quote a line that a macro made megabytes long.
const SHOWN_CHARACTERS: usize = 600;

pub const HOW_TO_OVERRIDE: &str = "to replace the source's own definition, list its name in `overrides`";

/// Each of `complaints` starts with its place.
pub fn error(complaints: impl IntoIterator<Item = String>) -> Error {
    let shortened = |complaint: String| complaint.chars().take(SHOWN_CHARACTERS).collect::<String>();
    Error::new(Kind::Compile, joined(complaints.into_iter().take(SHOWN_ERRORS).map(shortened), "; "))
}
