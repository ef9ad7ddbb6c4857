//! Reads files of rows back: strictly where they are as the runner wrote them, and else as spreadsheets save them.

mod headings;
mod sanity;
mod spreadsheet;
pub(super) mod strict;

use super::header::Header;
use super::row::Row;
use super::spelling::{BYTE_ORDER_MARK, Preset};
use crate::support::error::Result;
use crate::support::files;
use std::path::Path;

const LARGEST_FILE: u64 = 4 << 30;

/// All that a CSV file holds.
#[derive(Debug)]
pub struct Table {
    pub header: Header,
    pub rows: Vec<Row>,
    /// The preset that writes this file's separators.
    pub preset: Preset,
    /// Whether a last row that stops short, as a killed run can leave it, was left out.
    pub is_torn: bool,
}

impl Table {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&files::read(path, LARGEST_FILE)?).map_err(|error| error.context(path.display()))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let bytes = without_cut_character(bytes);
        if let Some(table) = strict::table(bytes) {
            return Ok(table);
        }
        spreadsheet::table(&files::decode(bytes)?, bytes.starts_with(BYTE_ORDER_MARK.as_bytes()))
    }

    /// Whether a file that starts with these bytes is a CSV of the runner's.
    pub fn is_recognised(start: &[u8]) -> bool {
        let (text, ..) = encoding_rs::UTF_8.decode(start);
        // A report holds the headings too, in its script.
        !text.starts_with('<') && headings::find(&text).is_some()
    }
}

/// A kill can cut the last character in two.
fn without_cut_character(bytes: &[u8]) -> &[u8] {
    match std::str::from_utf8(bytes) {
        Err(cut) if cut.error_len().is_none() => &bytes[..cut.valid_up_to()],
        _ => bytes,
    }
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = csv::StringRecord> {
    let reader =
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    // Reading a string as flexible CSV cannot fail.
    reader.into_records().flatten()
}

fn offset_of(record: &csv::StringRecord) -> usize {
    record.position().map_or(0, |position| position.byte() as usize)
}
