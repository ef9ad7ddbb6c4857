//! The rows that `ab` and `compare` write, as text.

use super::best::Style;
use super::group::{SweepName, grouped};
use crate::results::{Column, Outputs, Row, Status, Verdict};
use crate::support::text::{duration, joined};
use strum::IntoEnumIterator;

pub const HEADINGS: [&str; 8] = ["point", "against", "A", "B", "B/A", "interval", "verdict", "outputs"];

/// A cell for each of [`HEADINGS`].
pub fn cells(row: &Row) -> Vec<String> {
    let time = |column| row.number(column).map(duration).unwrap_or_default();
    let ratio = |column| row.number(column).map(|ratio| format!("{ratio:.3}"));
    let interval = match (ratio(Column::RatioLow), ratio(Column::RatioHigh)) {
        (Some(low), Some(high)) => format!("{low} to {high}"),
        _ => String::new(),
    };
    vec![
        row.describe(),
        row.text(Column::Baseline).into(),
        time(Column::BaselineMs),
        time(Column::TimeMs),
        ratio(Column::Ratio).unwrap_or_default(),
        interval,
        if row.is_ok() { row.text(Column::RatioVerdict) } else { row.status().name() }.into(),
        row.text(Column::Outputs).into(),
    ]
}

/// Such as `1 slower, 2 same, 1 with other outputs`.
pub fn tally(rows: &[&Row]) -> String {
    let count = |holds: &dyn Fn(&Row) -> bool| rows.iter().filter(|row| holds(row)).count();
    let mut counts = Vec::new();
    for verdict in Verdict::iter() {
        counts.push((count(&|row| row.text(Column::RatioVerdict).parse() == Ok(verdict)), verdict.to_string()));
    }
    counts.push((count(&|row| row.text(Column::Outputs).parse() == Ok(Outputs::Differ)), "with other outputs".into()));
    counts.push((count(&|row| row.status().is_failure()), "failed".into()));
    let is_suspect = |row: &Row| row.status() == Status::Suspect;
    counts.push((count(&is_suspect), "suspect".into()));
    let is_left =
        |row: &Row| !row.status().is_failure() && !is_suspect(row) && row.text(Column::RatioVerdict).is_empty();
    counts.push((count(&is_left), "not compared".into()));
    joined(counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")), ", ")
}

/// The reasons and notes of the rows, each with the first point that it is about.
pub fn remarks(rows: &[&Row]) -> Vec<String> {
    let mut remarks = Vec::new();
    for column in [Column::Reason, Column::Notes] {
        for (text, about) in grouped(rows.iter().copied(), |row| row.text(column)) {
            let others = if about.len() > 1 { format!(" and {} more", about.len() - 1) } else { String::new() };
            if !text.is_empty() {
                remarks.push(format!("{}{others}: {text}", about[0].describe()));
            }
        }
    }
    remarks
}

/// A table for each device, the `caveats`, and the conclusion.
pub fn render(rows: &[Row], is_regression: bool, caveats: &[String], style: Style) -> String {
    let mut paragraphs = Vec::new();
    for (name, rows) in grouped(rows, SweepName::of) {
        paragraphs.push(style.text(&format!("{name}:")));
        paragraphs.push(style.table(&HEADINGS, rows.iter().map(|row| cells(row))));
        let bullet = if style == Style::Markdown { "- " } else { "" };
        let remarks = remarks(&rows);
        if !remarks.is_empty() {
            paragraphs.push(joined(remarks.iter().map(|remark| format!("{bullet}{}", style.text(remark))), "\n"));
        }
    }
    paragraphs.extend(caveats.iter().map(|caveat| style.text(caveat)));
    let headline = if is_regression {
        "Regression"
    } else if rows.iter().all(|row| row.number(Column::Ratio).is_none()) {
        "No verdict"
    } else {
        "No regression"
    };
    paragraphs.push(format!("{headline}: {}", tally(&rows.iter().collect::<Vec<_>>())));
    paragraphs.join("\n\n")
}
