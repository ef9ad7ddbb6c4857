//! The chart that shows a whole experiment: lines or bars, once for each facet.

use super::arrangement::{Arrangement, Form, MOST_FACETS, MOST_LINES};
use super::dataset::Dataset;
use super::dimension::{Dimension, bar_axis_title, bar_label, by_label};
use crate::analysis::grouped;
use crate::report::draw::{BarChart, BarGroup, BarLayout, Canvas, Frame, LineChart, NARROW, PlacedMark, Series};
use crate::report::units::Unit;
use crate::results::Row;

// `[plot]` and the devices can ask for more series and facets than the runner would choose. These bound even those.
const MOST_SERIES_DRAWN: usize = 2 * MOST_LINES;
const MOST_FACETS_DRAWN: usize = 2 * MOST_FACETS;
/// About a screenful.
const MOST_BAR_GROUPS: usize = 40;
/// About one for every other pixel across.
const MOST_MARKS_ON_LINE: usize = 300;

/// The rows of one chart, with what it shares with the other facets.
struct Facet<'a> {
    dataset: &'a Dataset<'a>,
    series_headings: &'a [&'a str],
    /// Its legend has a place for the series of all the facets, so that each has one colour throughout.
    frame: Frame,
    unit: Unit,
    rows: Vec<&'a Row>,
}

/// A chart that stands alone is `lone_width` wide.
pub fn main_charts(dataset: &Dataset, lone_width: f64) -> Vec<Canvas> {
    let Arrangement { form, series, facets, hidden } = Arrangement::of(dataset);
    let legend: Vec<String> = by_label(&dataset.rows, &series.headings).into_keys().take(MOST_SERIES_DRAWN).collect();
    let by_facet = by_label(&dataset.rows, &facets.headings);
    let width = if by_facet.len() == 1 { lone_width } else { NARROW };
    let mut charts = Vec::new();
    for (name, rows) in by_facet.into_iter().take(MOST_FACETS_DRAWN) {
        let unit = Unit::of(&dataset.goal, &rows);
        let title = title(dataset.experiment, &name, &hidden);
        let present = by_label(&rows, &series.headings);
        let legend = legend.iter().map(|name| if present.contains_key(name) { name.clone() } else { String::new() });
        let frame = Frame { title, legend: legend.collect(), roof: dataset.roof(&rows, &unit), width };
        let facet = Facet { dataset, series_headings: &series.headings, frame, unit, rows };
        charts.push(match &form {
            Form::Lines { x } => facet.lines(x).draw(),
            Form::Bars { headings } => facet.bars(headings).draw(),
        });
    }
    charts
}

/// Such as `matmul, size=512, the best over unroll`.
fn title(experiment: &str, facet: &str, hidden: &[&str]) -> String {
    let mut parts = vec![experiment.to_owned(), facet.to_owned()];
    parts.retain(|part| !part.is_empty());
    if !hidden.is_empty() {
        parts.push(format!("the best over {}", hidden.join(", ")));
    }
    parts.join(", ")
}

impl Facet<'_> {
    fn lines(&self, x: &Dimension) -> LineChart {
        let mut rows_by_series = by_label(&self.rows, self.series_headings);
        let mut series = Vec::new();
        for name in &self.frame.legend {
            let rows = rows_by_series.swap_remove(name).unwrap_or_default();
            series.push(Series { marks: self.marks_along(x, rows) });
        }
        LineChart {
            frame: self.frame.clone(),
            x_title: x.heading.into(),
            y_title: self.dataset.quantity(&self.unit),
            series,
        }
    }

    fn marks_along(&self, x: &Dimension, rows: Vec<&Row>) -> Vec<PlacedMark> {
        let mut buckets = grouped(rows, |row| x.bucket(row, MOST_MARKS_ON_LINE));
        buckets.sort_keys();
        let mut marks = Vec::new();
        for rows in buckets.values() {
            if let Some(row) = self.dataset.best_of(rows)
                && let Some(x) = row.number_under(x.heading)
                && let Some(mark) = self.dataset.mark(row, &self.unit)
            {
                marks.push(PlacedMark { x, mark });
            }
        }
        marks
    }

    fn bars(&self, headings: &[&str]) -> BarChart {
        let mut frame = self.frame.clone();
        let mut groups = grouped(self.rows.iter().copied(), |row| bar_label(row, headings));
        groups.sort_by(|_, a, _, b| self.least_cost(a).total_cmp(&self.least_cost(b)));
        if groups.len() > MOST_BAR_GROUPS {
            frame.title += &format!(", the best {MOST_BAR_GROUPS} of {}", groups.len());
            groups.truncate(MOST_BAR_GROUPS);
        }
        BarChart {
            frame,
            x_title: bar_axis_title(&self.dataset.quantity(&self.unit), headings),
            unit: self.unit.clone(),
            groups: groups.into_iter().map(|(label, rows)| self.bar_group(label, &rows)).collect(),
            layout: BarLayout::SideBySide,
        }
    }

    fn least_cost(&self, rows: &[&Row]) -> f64 {
        rows.iter().filter_map(|row| self.dataset.goal.cost(row)).fold(f64::MAX, f64::min)
    }

    fn bar_group(&self, label: String, rows: &[&Row]) -> BarGroup {
        let rows_by_series = by_label(rows, self.series_headings);
        let marks = self
            .frame
            .legend
            .iter()
            .map(|name| self.dataset.best_mark(rows_by_series.get(name)?, &self.unit))
            .collect();
        BarGroup { label, marks }
    }
}
