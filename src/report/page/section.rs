//! One experiment's part of the page: its devices, its problems and its charts.

use super::listing::listings;
use crate::analysis::grouped;
use crate::report::choose::{Dataset, device_charts, main_charts};
use crate::report::draw::svg;
use crate::report::markup::escape;
use crate::results::{Column, Row, Status, StatusCounts};

/// More would push the charts off the first screen, and the table has them all.
const MOST_PROBLEMS: usize = 20;

pub fn section(experiment: &str, results: &[&Row], source_lines: &[&Row]) -> String {
    format!(
        "<h1>{}</h1><p>{}</p>{}<div class=\"charts\">{}</div>{}\n",
        escape(experiment),
        devices(results),
        problems(results),
        charts(results),
        listings(source_lines)
    )
}

#[derive(PartialEq, Eq, Hash)]
struct Device<'a> {
    name: &'a str,
    kind: &'a str,
    driver: &'a str,
}

impl<'a> Device<'a> {
    fn of(row: &'a Row) -> Self {
        Self { name: row.text(Column::Device), kind: row.text(Column::DeviceType), driver: row.text(Column::Driver) }
    }
}

/// A line for each device, with how its points ended.
fn devices(results: &[&Row]) -> String {
    let mut lines = Vec::new();
    for (Device { name, kind, driver }, rows) in grouped(results.iter().copied(), Device::of) {
        let mut counts = StatusCounts::default();
        for row in rows {
            counts.add(row.status());
        }
        lines.push(format!("<b>{}</b> ({}, {}): {counts}", escape(name), escape(kind), escape(driver)));
    }
    lines.join("<br>")
}

#[derive(PartialEq, Eq, Hash)]
struct Problem<'a> {
    status: Status,
    reason: &'a str,
}

/// The rows that are not `ok`, gathered by their reason, with the skipped ones last.
fn problems(results: &[&Row]) -> String {
    let not_ok = results.iter().copied().filter(|row| !row.is_ok());
    let mut problems = grouped(not_ok, |row| Problem { status: row.status(), reason: row.text(Column::Reason) });
    if problems.is_empty() {
        return String::new();
    }
    problems.sort_by_key(|problem, _| problem.status == Status::Skipped);
    let mut items = String::new();
    for (problem, rows) in problems.iter().take(MOST_PROBLEMS) {
        let mut points = escape(&rows[0].describe());
        if rows.len() > 1 {
            points += &format!(" and {} more", rows.len() - 1);
        }
        items += &format!("<li><b>{}</b>: {points}: {}</li>", problem.status.name(), escape(problem.reason));
    }
    if problems.len() > MOST_PROBLEMS {
        items += "<li>… the table below has the rest</li>";
    }
    format!("<ul class=\"problems\">{items}</ul>")
}

/// Each chart is an image of its own, so that they wrap to the window.
fn charts(results: &[&Row]) -> String {
    let Some(dataset) = Dataset::of(results) else { return String::new() };
    let charts = main_charts(&dataset).into_iter().chain(device_charts(&dataset));
    charts.map(|chart| svg(&[chart])).collect()
}
