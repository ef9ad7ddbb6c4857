//! The HTML page: a section for each experiment, and then a table of all the rows.

mod listing;
mod section;
mod table;

use super::markup::escape;
use crate::analysis::grouped;
use crate::results::{Column, Row};
use crate::support::text::joined;
use section::section;

/// The page for results, and for the source lines of an audit if they are among `rows`.
pub fn page(rows: &[Row]) -> String {
    let experiments = grouped(rows, |row| row.text(Column::Experiment));
    let title = escape(&joined(experiments.keys(), ", "));
    let mut sections = String::new();
    for (name, rows) in &experiments {
        let (results, source_lines): (Vec<&Row>, Vec<&Row>) = rows.iter().partition(|row| is_result(row));
        sections += &section(name, &results, &source_lines);
    }
    let results: Vec<&Row> = rows.iter().filter(|row| is_result(row)).collect();
    format!(
        r#"<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{title}</title><style>{style}</style></head><body>
{sections}
<h2>Rows</h2>
<p><input id="filter" type="search" placeholder="Filter: words, or column=value" aria-label="Filter">
<label><input id="problems" type="checkbox"> not ok</label>
<button id="previous">Previous</button> <button id="next">Next</button> <span id="count"></span></p>
<div class="scroll"><table id="rows"><thead></thead><tbody></tbody></table></div>
<script id="data" type="application/json">{data}</script>
<script>{script}</script>
</body></html>
"#,
        style = include_str!("style.css"),
        script = table::script(),
        data = table::data(&results),
    )
}

/// The rows of `--lines` have no status.
fn is_result(row: &Row) -> bool {
    row.header.has(Column::Status)
}
