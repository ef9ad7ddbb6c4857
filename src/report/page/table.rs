//! The table of all the rows, which a script builds from JSON.

use crate::report::choose::Dataset;
use crate::results::{Column, Row};
use indexmap::IndexSet;
use serde::Serialize;

/// What the scripts read.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Table<'a> {
    columns: IndexSet<&'a str>,
    rows: Vec<Vec<&'a str>>,
    heading_of: Headings,
    start: Start,
}

/// Those of the runner's columns that the scripts know.
#[derive(Serialize)]
struct Headings {
    status: &'static str,
    time: &'static str,
    axes: &'static str,
}

/// The columns that the reader's own chart begins with.
#[derive(Default, Serialize)]
struct Start {
    x: String,
    y: String,
    series: String,
}

impl Start {
    fn of(results: &[&Row]) -> Self {
        let Some(dataset) = Dataset::of(results) else { return Self::default() };
        let first = dataset.rows[0];
        let y = match dataset.goal.own {
            _ if first.header.is_of_ratios() => first.header.heading(Column::Ratio),
            Some(Column::TimeMs) if first.is_sized_automatically() => first.header.heading(Column::InvocationNs),
            _ => None,
        };
        let mut free = dataset.axes.iter().map(|axis| axis.heading).filter(|heading| !dataset.plot.places(heading));
        let x = dataset.plot.x.or_else(|| free.next()).unwrap_or_default();
        let series = dataset.plot.series.or_else(|| free.next()).unwrap_or_default();
        Self { x: x.into(), y: y.unwrap_or(&dataset.goal.heading).into(), series: series.into() }
    }
}

pub fn script() -> &'static str {
    concat!(include_str!("table.js"), include_str!("explorer.js"))
}

/// The table as JSON that may stand in a script element.
pub fn data(results: &[&Row]) -> String {
    let heading_of = Headings { status: Column::Status.name(), time: Column::TimeMs.name(), axes: Column::Axes.name() };
    let mut table =
        Table { columns: filled_headings(results), rows: Vec::new(), heading_of, start: Start::of(results) };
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
