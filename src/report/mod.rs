//! One self-contained HTML page of results, or their main chart as SVG.

mod charts;
mod choose;
mod svg;

use crate::results::Column;
use crate::results::Row;
use crate::results::StatusCounts;
use crate::support::error::{Error, Result};
use crate::support::text::{joined, readable};
use choose::Chooser;
use indexmap::{IndexMap, IndexSet};
use svg::{document, escape};

const MOST_REASONS: usize = 20;
const MOST_LISTINGS: usize = 24;

/// The rows of `--lines` have no status.
fn is_line(row: &Row) -> bool {
    !row.header.has(Column::Status)
}

fn by_experiment(rows: &[Row]) -> IndexMap<&str, Vec<&Row>> {
    let mut experiments = IndexMap::<_, Vec<_>>::new();
    rows.iter().for_each(|row| experiments.entry(row.text(Column::Experiment)).or_default().push(row));
    experiments
}

pub fn chart(rows: &[Row]) -> Result<String> {
    let main = by_experiment(rows).values().find_map(|rows| Chooser::new(rows)).map(|chooser| chooser.main());
    main.map(|charts| document(&charts)).ok_or_else(|| Error::runtime("there is no `ok` row to chart"))
}

pub fn page(rows: &[Row]) -> String {
    let experiments = by_experiment(rows);
    let title = escape(&joined(experiments.keys(), ", "));
    let sections: String = experiments.iter().map(|(name, rows)| section(name, rows)).collect();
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
        style = include_str!("page.css"),
        script = include_str!("page.js"),
        data = table_data(rows),
    )
}

fn section(name: &str, rows: &[&Row]) -> String {
    let (lines, results): (Vec<&Row>, Vec<&Row>) = rows.iter().partition(|row| is_line(row));
    let mut devices = IndexMap::<_, StatusCounts>::new();
    for row in &results {
        devices
            .entry((row.text(Column::Device), row.text(Column::DeviceType), row.text(Column::Driver)))
            .or_default()
            .add(row.status());
    }
    let device = |((name, kind, driver), summary): (&(&str, &str, &str), &StatusCounts)| {
        format!("<b>{}</b> ({}, {}): {}", escape(name), escape(kind), escape(driver), summary)
    };
    let charts =
        Chooser::new(&results).map(|chooser| chooser.main().into_iter().chain(chooser.others())).into_iter().flatten();
    let charts: String = charts.map(|chart| document(&[chart])).collect();
    format!(
        "<h1>{}</h1><p>{}</p>{}<div class=\"charts\">{charts}</div>{}\n",
        escape(name),
        joined(devices.iter().map(device), "<br>"),
        problems(&results),
        listings(&lines)
    )
}

/// The rows that are not `ok`, gathered by their reason.
fn problems(rows: &[&Row]) -> String {
    let mut reasons = IndexMap::<_, Vec<&Row>>::new();
    rows.iter()
        .filter(|row| !row.is_ok())
        .for_each(|row| reasons.entry((row.text(Column::Status), row.text(Column::Reason))).or_default().push(row));
    reasons.sort_by_key(|(status, _), _| *status == "skipped");
    let item = |((status, reason), rows): (&(&str, &str), &Vec<&Row>)| {
        let more = if rows.len() > 1 { format!(" and {} more", rows.len() - 1) } else { String::new() };
        format!("<li><b>{status}</b>: {}{more}: {}</li>", escape(&rows[0].describe()), escape(reason))
    };
    let more = (reasons.len() > MOST_REASONS).then(|| "<li>… the table below has the rest</li>".to_owned());
    let items: String = reasons.iter().take(MOST_REASONS).map(item).chain(more).collect();
    if items.is_empty() { items } else { format!("<ul class=\"problems\">{items}</ul>") }
}

/// An audit's source lines, shaded by how many lanes sit idle on them.
fn listings(lines: &[&Row]) -> String {
    let mut points = IndexMap::<_, Vec<&Row>>::new();
    lines.iter().for_each(|row| points.entry(row.key()).or_default().push(row));
    let line = |row: &&Row| {
        let number = |column| row.number(column).unwrap_or(0.0);
        let (idle, file) = (
            1.0 - number(Column::LineLaneUsePct).clamp(0.0, 100.0) / 100.0,
            row.text(Column::File).rsplit(['/', '\\']).next().unwrap_or(""),
        );
        format!(
            "<tr style=\"background:rgba(213,94,0,{:.2})\"><td>{}:{}</td><td>{:.0}%</td><td>{:.0}%</td><td>{}</td><td>{}</td></tr>",
            0.6 * idle,
            escape(file),
            escape(row.text(Column::Line)),
            number(Column::LineLaneUsePct),
            number(Column::WorkPct),
            readable(number(Column::Executions)),
            escape(&row.text(Column::Source).replace('\t', "    ")),
        )
    };
    let listing = |(position, rows): (usize, &Vec<&Row>)| {
        let (open, point) = (
            if position < 2 { " open" } else { "" },
            escape(&format!("{} on {}", rows[0].describe(), rows[0].text(Column::Device))),
        );
        let body: String = rows.iter().map(line).collect();
        format!(
            "<details{open}><summary>Lane use: {point}</summary><table class=\"source\"><tr><th>line<th>lanes<th>work<th>executions<th>source</tr>{body}</table></details>"
        )
    };
    points.values().take(MOST_LISTINGS).enumerate().map(listing).collect()
}

/// The table as JSON, without the columns that are empty throughout.
fn table_data(rows: &[Row]) -> String {
    let rows: Vec<&Row> = rows.iter().filter(|row| !is_line(row)).collect();
    let mut columns = IndexSet::<&str>::new();
    for file in rows.chunk_by(|a, b| a.header.is_shared_with(&b.header)) {
        let names = file[0].header.names().iter().enumerate();
        columns.extend(
            names
                .filter(|(position, _)| file.iter().any(|row| !row.cells[*position].is_empty()))
                .map(|(_, name)| name.as_str()),
        );
    }
    let cells: Vec<Vec<&str>> =
        rows.iter().map(|row| columns.iter().map(|column| row.text_under(column)).collect()).collect();
    let [columns, cells] =
        [serde_json::to_string(&columns), serde_json::to_string(&cells)].map(Result::unwrap_or_default);
    // No `<` may remain, or a cell could end the script element.
    format!(r#"{{"columns":{columns},"rows":{cells}}}"#).replace('<', "\\u003c")
}
