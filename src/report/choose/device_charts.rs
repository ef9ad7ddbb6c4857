//! The charts that follow the main one, for each device: the passes, a heat map, a roofline, and where the time goes.

use super::arrangement::MOST_FACETS;
use super::dataset::Dataset;
use super::dimension::{Dimension, bar_axis_title, bar_label};
use crate::analysis::grouped;
use crate::report::draw::{BarChart, BarGroup, BarLayout, Canvas, Frame, HeatMap, Mark, PlacedMark, Roof, Roofline};
use crate::report::units::{Unit, with_unit};
use crate::results::{Column, Row};
use crate::support::text::duration;
use indexmap::IndexSet;
use std::cmp::Reverse;

/// Narrower cells are hard to point at.
const MOST_CELLS_ACROSS: usize = 48;
/// More dots only cover each other.
const MOST_ROOFLINE_MARKS: usize = 300;
/// More roofs hide the dots.
const MOST_ROOFS: usize = 4;
/// A sample shows the shares as well as every point would.
const MOST_BREAKDOWN_BARS: usize = 24;

/// One stretch of a run, as the host sees it.
struct Phase {
    column: Column,
    name: &'static str,
}

const PHASES: [Phase; 4] = [
    Phase { column: Column::UploadMs, name: "upload" },
    Phase { column: Column::TimeMs, name: "device" },
    Phase { column: Column::OverheadMs, name: "submission and wait" },
    Phase { column: Column::DownloadMs, name: "download" },
];

/// Each is None where the rows have nothing to show in such a chart.
const KINDS: [fn(&DeviceRows) -> Option<Canvas>; 4] = [passes, heat_map, roofline, breakdown];

/// The part of a dataset that one device measured.
struct DeviceRows<'a> {
    dataset: &'a Dataset<'a>,
    device: &'a str,
    rows: Vec<&'a Row>,
}

/// Charts of one kind stand together, so that devices can be compared.
pub fn device_charts(dataset: &Dataset) -> Vec<Canvas> {
    let by_device = grouped(dataset.rows.iter().copied(), |row| row.text(Column::Device));
    let devices: Vec<DeviceRows> =
        by_device.into_iter().take(MOST_FACETS).map(|(device, rows)| DeviceRows { dataset, device, rows }).collect();
    let mut charts = Vec::new();
    for kind in KINDS {
        charts.extend(devices.iter().filter_map(kind));
    }
    charts
}

#[derive(PartialEq, Eq, Hash)]
struct GridCell {
    column: usize,
    row: usize,
}

/// Over the two axes that have the most values.
fn heat_map(DeviceRows { dataset, device, rows }: &DeviceRows) -> Option<Canvas> {
    let mut axes: Vec<&Dimension> = dataset.axes.iter().collect();
    axes.sort_by_key(|axis| Reverse(axis.value_count()));
    let [x, y, hidden @ ..] = axes.as_slice() else { return None };
    let rows_by_cell = grouped(rows.iter().copied(), |row| GridCell {
        column: x.bucket(row, MOST_CELLS_ACROSS),
        row: y.bucket(row, MOST_CELLS_ACROSS),
    });
    let column_labels = x.bucket_labels(MOST_CELLS_ACROSS);
    let row_labels = y.bucket_labels(MOST_CELLS_ACROSS);
    let mut cells = vec![vec![None; column_labels.len()]; row_labels.len()];
    let unit = Unit::of(&dataset.goal, rows);
    for (cell, rows) in rows_by_cell {
        cells[cell.row][cell.column] = dataset.best_mark(&rows, &unit);
    }
    let best = if hidden.is_empty() { "" } else { "best " };
    let title = format!("{best}{} on {device}", dataset.quantity(&unit));
    let chart =
        HeatMap { title, x_title: x.heading.into(), y_title: y.heading.into(), column_labels, row_labels, cells };
    Some(chart.draw())
}

fn roofline(DeviceRows { device, rows, .. }: &DeviceRows) -> Option<Canvas> {
    let mut roofs = Vec::new();
    let mut marks = Vec::new();
    for row in rows.iter().step_by(stride(rows, MOST_ROOFLINE_MARKS)) {
        if let Some(gflops) = positive(row, Column::RoofGflops)
            && let Some(gb_per_s) = positive(row, Column::RoofGbPerS)
            && let Some(mark) = roofline_mark(row)
        {
            roofs.push(Roof { gflops, gb_per_s });
            marks.push(mark);
        }
    }
    if marks.is_empty() {
        return None;
    }
    roofs.sort_by(|a, b| a.gflops.total_cmp(&b.gflops).then(a.gb_per_s.total_cmp(&b.gb_per_s)));
    roofs.dedup();
    roofs.truncate(MOST_ROOFS);
    Some(Roofline { title: format!("roofline of {device}"), roofs, marks }.draw())
}

fn roofline_mark(row: &Row) -> Option<PlacedMark> {
    let intensity = positive(row, Column::Intensity)?;
    let flops = positive(row, Column::CountedFlops).or(positive(row, Column::Flops))?;
    let gflops = flops / row.number(Column::TimeMs)? / 1e6;
    let share = row.number(Column::RoofPct).unwrap_or(0.0);
    let mut hover = format!("{}: {}, at {share:.0}% of its roof", row.describe(), with_unit(gflops, Column::Gflops));
    if !row.text(Column::Bound).is_empty() {
        hover += &format!(", {}-bound", row.text(Column::Bound));
    }
    Some(PlacedMark { x: intensity, mark: Mark::without_interval(gflops, hover) })
}

fn positive(row: &Row, column: Column) -> Option<f64> {
    row.number(column).filter(|number| *number > 0.0)
}

/// Each point's time, split into its phases.
fn breakdown(on_device @ DeviceRows { rows, .. }: &DeviceRows) -> Option<Canvas> {
    let phases: Vec<&Phase> =
        PHASES.iter().filter(|phase| rows.iter().any(|row| row.number(phase.column).is_some())).collect();
    // Under `groups = "auto"` the runner chose the device time, so its share says nothing.
    if phases.len() < 2 || rows[0].is_sized_automatically() {
        return None;
    }
    let names: Vec<&str> = phases.iter().map(|phase| phase.name).collect();
    Some(stacks(on_device, "where the time goes", &names, |row, part| row.number(phases[part].column)))
}

/// The same, split into its named passes.
fn passes(on_device @ DeviceRows { rows, .. }: &DeviceRows) -> Option<Canvas> {
    let names: IndexSet<&str> = rows.iter().flat_map(|row| row.pass_times().map(|(name, _)| name)).collect();
    if names.len() < 2 || rows[0].is_sized_automatically() {
        return None;
    }
    let names = Vec::from_iter(names);
    let ms_of = |row: &Row, part: usize| row.pass_times().find(|(name, _)| *name == names[part]).map(|(_, ms)| ms);
    Some(stacks(on_device, "the time of each pass", &names, ms_of))
}

/// A bar for each of some points, the shortest first. `ms_of` gives the part that has a position among `names`.
fn stacks(on_device: &DeviceRows, title: &str, names: &[&str], ms_of: impl Fn(&Row, usize) -> Option<f64>) -> Canvas {
    let DeviceRows { dataset, device, rows } = on_device;
    let total_ms = |row: &Row| (0..names.len()).filter_map(|part| ms_of(row, part)).sum::<f64>();
    let stride = stride(rows, MOST_BREAKDOWN_BARS);
    let mut shown: Vec<&Row> = rows.iter().copied().step_by(stride).collect();
    shown.sort_by(|a, b| total_ms(a).total_cmp(&total_ms(b)));
    let unit = Unit::suiting(Column::TimeMs.unit(), shown.last().map_or(0.0, |row| total_ms(row)));
    let headings: Vec<&str> = dataset.axes.iter().map(|axis| axis.heading).collect();
    let mut groups = Vec::new();
    for row in shown {
        let mut marks = Vec::new();
        for (part, name) in names.iter().enumerate() {
            let hover = |ms| format!("{}: {name} {}", row.describe(), duration(ms));
            marks.push(ms_of(row, part).map(|ms| Mark::without_interval(ms * unit.factor, hover(ms))));
        }
        groups.push(BarGroup { label: bar_label(row, &headings), marks });
    }
    let sample = if stride > 1 { format!(", one point in {stride}") } else { String::new() };
    let mut frame = Frame::titled(&format!("{title} on {device}{sample}"));
    frame.legend.extend(names.iter().map(ToString::to_string));
    BarChart { frame, x_title: bar_axis_title(&unit.name, &headings), unit, groups, layout: BarLayout::Stacked }.draw()
}

/// The step through `rows` that takes at most `most` of them.
fn stride(rows: &[&Row], most: usize) -> usize {
    rows.len().div_ceil(most).max(1)
}
