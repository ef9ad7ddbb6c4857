//! What there is to chart in one experiment's rows.

use super::dimension::{Dimension, by_label};
use crate::analysis::{Goal, RATES};
use crate::report::draw::{Mark, RoofLine};
use crate::report::units::{Unit, figure, with_unit};
use crate::results::{Column, Interval, Row};

/// Further below, a roof would flatten the chart. Further above, it is that of another level than the one in use.
const NEAR_ITS_ROOF: std::ops::RangeInclusive<f64> = 0.05..=1.05;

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
        let goal = match plot
            .y
            .map(|y| Goal::named(y, &first.header).or_else(|_| Goal::named(&format!("max:{y}"), &first.header)))
        {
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

    /// What the charts measure, such as `TFLOPS`, or `time per invocation, in ps`.
    pub fn quantity(&self, unit: &Unit) -> String {
        let quantity = self.goal.quantity(self.rows[0]);
        match self.goal.own {
            _ if unit.name.is_empty() => quantity,
            Some(column) if RATES.contains(&column) => unit.name.clone(),
            _ if self.rows[0].header.is_of_peaks() => unit.name.clone(),
            _ => format!("{}, in {}", quantity.replacen("_ms", "", 1), unit.name),
        }
    }

    /// Of the rows that share one place in a chart, the one that is shown.
    pub fn best_of(&self, rows: &[&'a Row]) -> Option<&'a Row> {
        rows.iter().copied().min_by(|a, b| self.goal.order(a, b))
    }

    /// The mark of the best of `rows`.
    pub fn best_mark(&self, rows: &[&'a Row], unit: &Unit) -> Option<Mark> {
        self.mark(self.best_of(rows)?, unit)
    }

    pub fn mark(&self, row: &Row, unit: &Unit) -> Option<Mark> {
        let value = self.goal.value(row)? * unit.factor;
        let Interval { low, high } = self.goal.interval(row)?;
        let interval = Interval { low: low * unit.factor, high: high * unit.factor };
        let mut hover = format!("{}: {}", row.describe(), figure(&self.goal, row));
        if low < high {
            hover += &format!(" ({} to {})", unit.label(interval.low), unit.label(interval.high));
        }
        hover += &format!(" on {}", row.text(Column::Device));
        Some(Mark { value, interval, hover })
    }

    /// The ceiling of what `rows` measure, if they are of one device and it is near enough to share their scale.
    pub fn roof(&self, rows: &[&Row], unit: &Unit) -> Option<RoofLine> {
        let column = match self.goal.own? {
            Column::Gflops => Column::RoofGflops,
            Column::GbPerS => Column::RoofGbPerS,
            _ => return None,
        };
        let roof = rows.iter().filter_map(|row| row.number(column)).reduce(f64::max)?;
        let best = rows.iter().filter_map(|row| self.goal.value(row)).reduce(f64::max)?;
        let is_of_one_device = rows.iter().all(|row| row.text(Column::Device) == rows[0].text(Column::Device));
        let label = format!("the device's roof, {}", with_unit(roof, column));
        (is_of_one_device && NEAR_ITS_ROOF.contains(&(best / roof)))
            .then_some(RoofLine { value: roof * unit.factor, label })
    }
}

/// Whether `axis` is a field such as `tile.y`, and tells no rows apart that the `earlier` fields of `tile` do not.
fn follows_from_linked_axes(axis: &Dimension, earlier: &[Dimension], rows: &[&Row]) -> bool {
    let mut linked: Vec<&str> = earlier.iter().map(|other| other.heading).collect();
    linked.retain(|heading| heading.split('.').next() == axis.heading.split('.').next());
    !linked.is_empty() && !by_label(rows, &linked).values().any(|rows| axis.varies_among(rows))
}
