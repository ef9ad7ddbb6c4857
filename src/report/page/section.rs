//! One experiment's part of the page: the answer first, and then the charts.

use super::answer::answer;
use super::listing::listings;
use super::pictures::pictures;
use super::ratios::ratios;
use crate::analysis::{Question, RATES, Standings, grouped};
use crate::report::choose::{Dataset, device_charts, main_charts};
use crate::report::draw::{Canvas, WIDE, svg};
use crate::report::markup::escape;
use crate::results::{Column, Row, Status, StatusCounts};
use std::path::PathBuf;

/// More would push the charts off the first screen, and the table has them all.
const MOST_PROBLEMS: usize = 20;

pub fn section(experiment: &str, rows: &[&Row], dumped: &[PathBuf]) -> String {
    let (with_status, source_lines): (Vec<&Row>, Vec<&Row>) =
        rows.iter().partition(|row| row.header.has(Column::Status));
    let (compared, results): (Vec<&Row>, Vec<&Row>) = with_status.iter().partition(|row| row.header.is_of_ratios());
    let mut html = format!("<h1>{}</h1>", escape(experiment));
    if let Some(description) = rows.iter().rev().map(|row| row.text(Column::Description)).find(|text| !text.is_empty())
    {
        html += &format!("<p class=\"description\">{}</p>", escape(description));
    }
    html += &ratios(&compared);
    // Ceilings are no rivals of each other.
    let rivals = results.iter().copied().filter(|row| !row.header.is_of_peaks());
    let all = Standings::of_each_sweep(rivals, Question { by: plotted_rate(&results).as_deref(), per: &[] })
        .unwrap_or_default();
    html.extend(all.iter().map(answer));
    html += &format!("<p class=\"devices\">{}</p>", devices(&results));
    html += &problems(&results);
    let winners: Vec<&Row> = all.iter().flat_map(|standings| &standings.winners).map(|winner| winner.row).collect();
    html += &listings(&winners, &results, &source_lines);
    html += &pictures(&results, dumped);
    html + &charts(&results) + "\n"
}

/// A kernel that declares both FLOP and bytes is spoken of in the rate that its charts show.
fn plotted_rate(results: &[&Row]) -> Option<String> {
    let goal = Dataset::of(results)?.goal;
    RATES.contains(&goal.own?).then_some(goal.heading)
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
    let grid = |charts: Vec<Canvas>| {
        format!("<div class=\"charts\">{}</div>", charts.into_iter().map(|chart| svg(&[chart])).collect::<String>())
    };
    grid(main_charts(&dataset, WIDE)) + &grid(device_charts(&dataset))
}
