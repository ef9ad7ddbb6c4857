//! The HTML page: a section for each experiment, and then a table of all the rows.

mod answer;
mod listing;
mod pictures;
mod ratios;
mod section;
mod table;

use super::markup::escape;
use crate::analysis::grouped;
use crate::results::{Column, Row};
use crate::support::text::joined;
pub use pictures::pictured;
use section::section;
use std::path::PathBuf;

/// The page for results, and for the source lines of an audit if they are among `rows`.
/// `dumped` are pictures that `--dump` wrote.
pub fn page(rows: &[Row], dumped: &[PathBuf]) -> String {
    let experiments = grouped(rows, |row| row.text(Column::Experiment));
    let title = escape(&joined(experiments.keys(), ", "));
    let mut sections = String::new();
    for (name, rows) in &experiments {
        sections += &section(name, rows, dumped);
    }
    let results: Vec<&Row> = rows.iter().filter(|row| is_result(row)).collect();
    format!(
        r#"<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{title}</title><style>{style}</style></head><body>
{sections}
<h2>Rows</h2>
<p><input id="filter" type="search" placeholder="Filter: words, or column=value" aria-label="Filter">
<label><input id="problems" type="checkbox"> not ok</label>
</p>
<div id="explore"><p>Chart <select id="y" aria-label="y"></select> against <select id="x" aria-label="x"></select>,
coloured by <select id="series" aria-label="Colour"></select></p><div id="legend"></div>
<svg id="explorer" viewBox="0 0 1280 364"></svg></div>
<p><button id="previous">Previous</button> <button id="next">Next</button> <span id="count"></span></p>
<div class="scroll"><table id="rows"><thead></thead><tbody></tbody></table></div>
<details><summary id="folded"></summary><table id="constants"></table></details>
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
