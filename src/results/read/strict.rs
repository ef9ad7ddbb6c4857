//! The exact inverse of writing, with no guesses.

use super::{Table, headings, records, sanity};
use crate::results::columns::{Column, ColumnKind};
use crate::results::header::Header;
use crate::results::row::Row;
use crate::results::spelling::{BYTE_ORDER_MARK, Preset};
use crate::support::numbers::is_plain_number;

/// The rows below the header line; none for a line that the runner would not have written.
pub fn rows<'a>(text: &'a str, header: &'a Header, preset: Preset) -> impl Iterator<Item = Option<Row>> {
    records(text, preset.delimiter()).skip(1).map(move |record| {
        let cells = record.iter().map(|written| preset.unspell(written)).collect::<Option<Vec<_>>>()?;
        (cells.len() == header.names().len()).then(|| Row { header: header.clone(), cells })
    })
}

/// None unless every line is whole and spelt as the runner spells it.
pub fn table(bytes: &[u8]) -> Option<Table> {
    let text = std::str::from_utf8(bytes).ok()?;
    let found = headings::find(text)?;
    let header = Header::new(&found.cells);
    let preset = Preset::of_file(found.delimiter, text.starts_with(BYTE_ORDER_MARK));
    let is_named = header.has(Column::Device) && !header.names().contains("");
    if !is_named || !bytes.starts_with(&preset.header_line(&header)) || !text.ends_with('\n') || text.contains('\0') {
        return None;
    }
    let mut numeric = Vec::new();
    for (position, heading) in header.names().iter().enumerate() {
        if header.column_under(heading).is_some_and(|column| column.kind() != ColumnKind::Text) {
            numeric.push(position);
        }
    }
    let mut table = Table { header: header.clone(), rows: Vec::new(), preset, is_torn: false };
    for row in rows(text, &header, preset) {
        let row = row?;
        let has_numbers = numeric.iter().all(|at| row.cells[*at].is_empty() || is_plain_number(&row.cells[*at]));
        let has_status = !header.has(Column::Status) || row.text(Column::Status) == row.status().name();
        if !has_numbers || !has_status || sanity::is_remark(&row) || sanity::check(&row).is_err() {
            return None;
        }
        table.rows.push(row);
    }
    Some(table)
}
