//! The table of all the rows, which a script builds from JSON.

use crate::results::{Column, Row};
use indexmap::IndexSet;
use serde::Serialize;

/// What `table.js` reads.
#[derive(Serialize)]
struct Table<'a> {
    columns: IndexSet<&'a str>,
    rows: Vec<Vec<&'a str>>,
}

pub fn script() -> String {
    include_str!("table.js").replace("STATUS_HEADING", Column::Status.name())
}

/// The table as JSON that may stand in a script element.
pub fn data(results: &[&Row]) -> String {
    let mut table = Table { columns: filled_headings(results), rows: Vec::new() };
    for row in results {
        table.rows.push(table.columns.iter().map(|heading| row.text_under(heading)).collect());
    }
    // Lists of strings always serialise.
    let json = serde_json::to_string(&table).unwrap_or_default();
    // No `<` may remain, or a cell could end the script element.
    json.replace('<', "\\u003c")
}

/// The headings of the columns that are not empty throughout.
fn filled_headings<'a>(results: &[&'a Row]) -> IndexSet<&'a str> {
    let mut headings = IndexSet::new();
    for file in results.chunk_by(|a, b| a.header.is_shared_with(&b.header)) {
        for (position, heading) in file[0].header.names().iter().enumerate() {
            if file.iter().any(|row| !row.cells[position].is_empty()) {
                headings.insert(heading.as_str());
            }
        }
    }
    headings
}
