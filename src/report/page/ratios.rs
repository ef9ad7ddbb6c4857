//! What an `ab` or a `compare` found.

use crate::analysis::grouped;
use crate::analysis::ratios::{HEADINGS, cells, remarks, tally};
use crate::report::draw::{Frame, IntervalChart, LabelledRatio, Mark, WIDE, svg};
use crate::report::markup::{escape, list, table};
use crate::results::{Column, Interval, Outputs, Row, Verdict};

/// The table of rows has the rest.
const MOST_SHOWN: usize = 40;

pub fn ratios(rows: &[&Row]) -> String {
    let mut html = String::new();
    for (device, mut rows) in grouped(rows.iter().copied(), |row| row.text(Column::Device)) {
        html += &format!("<p class=\"lead\">On {}: <b>{}</b></p>", escape(device), escape(&tally(&rows)));
        let mut remarks = remarks(&rows);
        remarks.truncate(MOST_SHOWN);
        rows.sort_by(|a, b| concern(b).total_cmp(&concern(a)));
        if rows.len() > MOST_SHOWN {
            remarks.push(format!("These are the worst {MOST_SHOWN} of {}.", rows.len()));
            rows.truncate(MOST_SHOWN);
        }
        html += &table(&HEADINGS, rows.iter().map(|row| cells(row)));
        html += &list("remarks", &remarks);
        html += &chart(&rows);
    }
    html
}

/// Failures come first, and then the slowest.
fn concern(row: &Row) -> f64 {
    if row.status().is_failure() || row.text(Column::Outputs).parse() == Ok(Outputs::Differ) {
        return f64::INFINITY;
    }
    row.number(Column::Ratio).unwrap_or(0.0)
}

fn chart(rows: &[&Row]) -> String {
    let ratios: Vec<LabelledRatio> = rows.iter().filter_map(|row| labelled(row)).collect();
    if ratios.is_empty() {
        return String::new();
    }
    let frame = Frame { width: WIDE, ..Frame::titled("B's time over A's, with its interval") };
    let chart = IntervalChart { frame, x_title: "below 1, B is faster".into(), ratios }.draw();
    format!("<div class=\"charts\">{}</div>", svg(&[chart]))
}

fn labelled(row: &Row) -> Option<LabelledRatio> {
    let value = row.number(Column::Ratio)?;
    let interval = Interval { low: row.number(Column::RatioLow)?, high: row.number(Column::RatioHigh)? };
    let verdict = row.text(Column::RatioVerdict);
    let color = match verdict.parse() {
        Ok(Verdict::Slower) => "#d55e00",
        Ok(Verdict::Faster) => "#009e73",
        _ => "#555555",
    };
    let hover = format!("{}: {value:.3}, {verdict}", row.describe());
    Some(LabelledRatio { label: row.describe(), mark: Mark { value, interval, hover }, color })
}
