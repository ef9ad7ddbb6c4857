//! What there is to chart in one experiment's rows.

use super::dimension::{Dimension, by_label};
use crate::analysis::Goal;
use crate::report::draw::Mark;
use crate::results::{Column, Interval, Row};
use crate::support::text::readable;

/// The rows of one experiment that can be charted, with what they measure and what they vary.
pub struct Dataset<'a> {
    pub experiment: &'a str,
    /// The `ok` rows that have the measured column. Never empty.
    pub rows: Vec<&'a Row>,
    pub plot: PlotChoices<'a>,
    pub goal: Goal,
    /// The axes that vary; of linked values only those that add something.
    pub axes: Vec<Dimension<'a>>,
}

/// The headings that the experiment's `[plot]` names.
#[derive(Default)]
pub struct PlotChoices<'a> {
    pub x: Option<&'a str>,
    pub y: Option<&'a str>,
    pub series: Option<&'a str>,
    pub facet: Option<&'a str>,
}

impl<'a> PlotChoices<'a> {
    /// Reads a cell such as `x=size series=tile`, and passes over a column that is empty in all of `rows`.
    fn parse(cell: &'a str, rows: &[&Row]) -> Self {
        let mut choices = Self::default();
        for choice in cell.split(' ') {
            let Some((role, heading)) = choice.split_once('=') else { continue };
            if rows.iter().all(|row| row.text_under(heading).is_empty()) {
                continue;
            }
            match role {
                "x" => choices.x = Some(heading),
                "y" => choices.y = Some(heading),
                "series" => choices.series = Some(heading),
                "facet" => choices.facet = Some(heading),
                _ => {}
            }
        }
        choices
    }

    /// Whether the column already has a place in the chart.
    pub fn places(&self, heading: &str) -> bool {
        [self.x, self.series, self.facet].contains(&Some(heading))
    }
}

impl<'a> Dataset<'a> {
    /// None if there is nothing to chart.
    pub fn of(rows: &[&'a Row]) -> Option<Self> {
        let mut rows: Vec<&Row> = rows.iter().copied().filter(|row| row.is_ok()).collect();
        let first = *rows.first()?;
        let plot = PlotChoices::parse(first.text(Column::Plot), &rows);
        let goal = match plot.y.map(|y| Goal::named(y, &first.header)) {
            Some(Ok(chosen)) => chosen,
            _ => Goal::default_for(rows.iter().copied()),
        };
        rows.retain(|row| goal.value(row).is_some());
        if rows.is_empty() {
            return None;
        }
        let mut axes = Vec::new();
        for (heading, _) in first.axes() {
            let axis = Dimension::of(heading, &rows);
            if axis.value_count() > 1 && !follows_from_linked_axes(&axis, &axes, &rows) {
                axes.push(axis);
            }
        }
        Some(Self { experiment: first.text(Column::Experiment), rows, plot, goal, axes })
    }

    /// What the charts measure, such as `gflops`.
    pub fn quantity(&self) -> String {
        self.goal.quantity(self.rows[0])
    }

    /// Of the rows that share one place in a chart, the one that is shown.
    pub fn best_of(&self, rows: &[&'a Row]) -> Option<&'a Row> {
        rows.iter().copied().min_by(|a, b| self.goal.order(a, b))
    }

    /// The mark of the best of `rows`.
    pub fn best_mark(&self, rows: &[&'a Row]) -> Option<Mark> {
        self.mark(self.best_of(rows)?)
    }

    pub fn mark(&self, row: &Row) -> Option<Mark> {
        let value = self.goal.value(row)?;
        let interval = self.goal.interval(row)?;
        let mut hover = format!("{}: {} {}", row.describe(), self.quantity(), readable(value));
        let Interval { low, high } = interval;
        if low < high {
            hover += &format!(" ({} to {})", readable(low), readable(high));
        }
        hover += &format!(" on {}", row.text(Column::Device));
        Some(Mark { value, interval, hover })
    }
}

/// Whether `axis` is a field such as `tile.y`, and tells no rows apart that the `earlier` fields of `tile` do not.
fn follows_from_linked_axes(axis: &Dimension, earlier: &[Dimension], rows: &[&Row]) -> bool {
    let mut linked: Vec<&str> = earlier.iter().map(|other| other.heading).collect();
    linked.retain(|heading| heading.split('.').next() == axis.heading.split('.').next());
    !linked.is_empty() && !by_label(rows, &linked).values().any(|rows| axis.varies_among(rows))
}
