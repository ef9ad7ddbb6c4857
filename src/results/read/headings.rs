//! Finds the header row of a file, below any titles and with any separator.

use super::{offset_of, records};
use crate::results::columns::Column;
use crate::results::spelling::unquoted;
use crate::support::error::{Error, Result};
use indexmap::IndexMap;
use strum::IntoEnumIterator;

const DELIMITERS: [u8; 4] = *b",;\t|";
const MOST_TITLE_ROWS: usize = 50;

/// The header row as it is written.
pub struct HeaderRow {
    pub cells: csv::StringRecord,
    pub delimiter: u8,
    /// Where the rows below it start.
    pub body_start: usize,
}

pub fn find(text: &str) -> Option<HeaderRow> {
    for delimiter in DELIMITERS {
        let mut lines = records(text, delimiter).take(MOST_TITLE_ROWS);
        if let Some(cells) = lines.find(is_header) {
            let body_start = lines.next().as_ref().map_or(text.len(), offset_of);
            return Some(HeaderRow { cells, delimiter, body_start });
        }
    }
    None
}

fn is_header(record: &csv::StringRecord) -> bool {
    let has = |column: Column| record.iter().any(|cell| cell.trim().eq_ignore_ascii_case(column.name()));
    has(Column::Device) && (has(Column::Status) || has(Column::Executions) || has(Column::Sample))
}

impl HeaderRow {
    /// Whether a space follows each separator. Elsewhere a space is part of its cell.
    pub fn is_padded(&self) -> bool {
        self.cells.iter().any(|cell| cell.starts_with(' '))
    }

    /// Each heading with its position in the file. Columns without a heading are left out.
    pub fn positions(&self, body: &str) -> Result<IndexMap<String, usize>> {
        let is_recased = !self.cells.iter().any(|cell| cell.trim() == Column::Device.name());
        let mut positions = IndexMap::new();
        for (position, cell) in self.cells.iter().enumerate() {
            let written = unquoted(cell.trim());
            let heading = if is_recased { true_name(written, body) } else { written.into() };
            if !heading.is_empty() && positions.insert(heading.clone(), position).is_some() {
                return Err(Error::invalid(format!("two columns are called `{heading}`")).help("rename or remove one"));
            }
        }
        Ok(positions)
    }
}

/// Where the headings were capitalised, the `axes` cells still have the axes' true names.
fn true_name(heading: &str, body: &str) -> String {
    let lowered = heading.to_lowercase();
    let is_known = Column::iter().any(|column| column.name() == lowered) || body.contains(&lowered);
    if is_known { lowered } else { heading.into() }
}
